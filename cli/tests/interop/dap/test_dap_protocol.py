"""The course of a session, and messages that are wrong."""

import subprocess
from pathlib import Path

import pytest
from editor import validate
from jsonschema import ValidationError

RACE = """layout(local_size_x = 4) in;
shared uint tile[4];
uint triple(uint x) {
    return 3 * x;
}
void main() {
    uint i = gl_LocalInvocationIndex;
    uint tripled = triple(words[i]);
    tile[i] = tripled;
    words[i] = tile[3 - i];
}
"""
ENDLESS = """void main() {
    uint n = 0;
    while (words[0] == 0) {
        n += 1;
    }
}
"""


def test_the_client_of_vs_codes_authors_drives_a_whole_run(hornito, desk, shader):
    shader(RACE, "DISPATCH 1 1 1 DUMP UINT32 words", words=4)
    command = ["node", Path(__file__).with_name("whole_run.js"), hornito, desk]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stdout) == (0, "the run is complete\n"), result.stderr


def test_the_schema_refuses_a_wrong_message():
    with pytest.raises(ValidationError):
        validate({"seq": 1, "type": "event", "event": "stopped", "body": {"threadId": 1}})


def test_a_finding_is_an_exception_with_both_sites_and_a_step_stops_at_it(editor, shader):
    path = shader(RACE)
    editor.launch(program="test.tcf", settings={"check": ["data-race"]}, stopOnEntry=True)
    assert editor.start() == ("entry", 9)
    assert "not stopped at a finding" in editor.refusal("exceptionInfo", threadId=editor.thread)
    stops = [editor.move("next") for _ in range(4)]
    assert stops == [("step", 10), ("step", 11), ("step", 12), ("exception", 12)]
    details = editor.ask("exceptionInfo", threadId=editor.thread)["details"]
    assert "tile[3 - i]" in details["stackTrace"] and "tile[i] = tripled" in details["stackTrace"]
    links = [it["body"] for it in editor.messages if "source" in it.get("body", {})]
    assert [(it["source"]["path"], it["line"]) for it in links] == [
        (str(path), 12),
        (str(path), 11),
    ]
    assert editor.move("continue") == ("exited", 1)


@pytest.mark.parametrize("is_debugged", [True, False])
def test_findings_that_do_not_stop_are_still_shown(editor, shader, is_debugged):
    path = shader(RACE)
    editor.launch(program="test.tcf", noDebug=not is_debugged)
    if is_debugged:
        editor.ask("setExceptionBreakpoints", filters=[])
    else:
        editor.break_at(path, 10)
    assert editor.start() == ("exited", 0)
    assert "data-race" in editor.output("stderr")


def test_printed_lines_dumps_and_reports_stay_out_of_the_protocol(editor, shader):
    main = 'void main() { debugPrintfEXT("seven is %u", words[7]); words[8] = 0; }'
    shader(
        f"#extension GL_EXT_debug_printf : enable\n{main}", "DISPATCH 1 1 1 DUMP UINT32 words", 8
    )
    editor.launch(program="test.tcf", settings={"report": "/dev/stdout"})
    assert editor.start() == ("exception", 4)
    assert editor.move("continue") == ("exited", 1)
    assert "words[7] = 7" in editor.output("stdout")
    assert "seven is 7" in editor.output("stderr")


def test_an_endless_shader_can_be_paused_given_a_breakpoint_and_left(editor, shader):
    path = shader(ENDLESS)
    editor.launch(program="test.tcf")
    editor.ask("configurationDone")
    [thread] = editor.ask("threads")["threads"]
    assert "not stopped" in editor.refusal("stackTrace", threadId=thread["id"])
    editor.ask("pause", threadId=thread["id"])
    assert editor.stop()[0] == "pause"
    editor.ask("continue", threadId=editor.thread)
    editor.break_at(path, 6)
    assert editor.stop() == ("breakpoint", 6)
    editor.break_at(path)
    editor.ask("continue", threadId=editor.thread)
    editor.leave()


def test_the_time_limit_pauses_and_the_end_of_the_input_ends_the_adapter(editor, shader):
    shader(ENDLESS)
    editor.launch(program="test.tcf", settings={"timeout": 0.1})
    assert editor.start()[0] == "pause"
    assert "time limit" in editor.stopped["description"]
    editor.leave(says_farewell=False)


def test_malformed_messages_get_errors_and_the_session_goes_on(editor):
    contents = [b"{", b"\xff", b"[]", b'{"seq": 1}', b'{"seq": -1, "type": "request"}', b"[" * 9999]
    framed = [b"Content-Length: %d\r\n\r\n%s" % (len(it), it) for it in contents]
    for data in [*framed, b"Hello\r\n\r\n", b"Content-Length: 99999999999\r\n\r\n{}"]:
        editor.write(data)
        assert not editor.take(lambda message: True)["success"]
    assert not editor.respond_to("initialize", "text")["success"]
    assert "not valid" in editor.refusal("initialize", linesStartAt1="yes")
    editor.initialize()


def test_requests_out_of_order_get_errors(editor, blur):
    assert "`initialize`" in editor.refusal("threads")
    editor.initialize()
    assert "once" in editor.refusal("initialize", adapterID="hornito")
    for command in "continue", "next", "stackTrace", "scopes", "variables", "evaluate", "pause":
        assert "Nothing has been launched" in editor.refusal(command, threadId=1)
    assert "does not support" in editor.refusal("setVariable")
    editor.ask("configurationDone")
    editor.ask("launch", program="blur.tcf", stopOnEntry=True)
    assert editor.stop() == ("entry", 15)
    assert "once" in editor.refusal("launch", program="blur.tcf")
    assert "Thread 9 " in editor.refusal("next", threadId=9)
    assert "threadId" in editor.refusal("stepIn")
    assert "no frame 0" in editor.refusal("scopes", frameId=0)
    assert "no variable 5" in editor.refusal("variables", variablesReference=5)
    assert "no source" in editor.refusal("source", sourceReference=5)
    assert "`line`" in editor.refusal("setBreakpoints", source={"path": blur}, breakpoints=[{}])
    assert "At most" in editor.refusal("disassemble", memoryReference="0", instructionCount=2**31)
    assert editor.move("continue") == ("exited", 0)
    assert "has ended" in editor.refusal("continue", threadId=1)


def test_a_wrong_launch_says_what_is_wrong(editor, blur):
    editor.initialize()
    for options, words in [
        ({}, "either `program`"),
        ({"program": "blur.tcf", "app": ["true"]}, "either `program`"),
        ({"program": "python", "args": ["app.py"]}, "no `args`"),
        ({"program": "blur.tcf", "settings": {"chek": "all"}}, "subgroup-size"),
        ({"program": "blur.tcf", "settings": {"subgroup-size": 3}}, "4, 8, 16"),
        ({"program": "blur.tcf", "cwd": "nowhere"}, "nowhere"),
        ({"program": "blur.tcf", "env": {"A=B": "C"}}, "A=B"),
        ({"program": "absent.tcf"}, "absent.tcf"),
    ]:
        assert words in editor.refusal("launch", **options)


def test_a_later_mistake_in_a_script_is_shown_and_fails_the_run(editor, shader):
    shader("void main() {}", "DISPATCH 1 1 1\nDISPACH")
    editor.launch(program="test.tcf", subgroupSize=8)
    assert editor.start() == ("exited", 1)
    assert "test.tcf:3" in editor.output("stderr")
    assert "`subgroupSize` has no effect" in editor.output("stderr")
