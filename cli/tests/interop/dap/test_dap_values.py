"""Threads, variables and the console."""

import pytest


@pytest.fixture
def stopped(editor, blur):
    """Invocation 2 of blur.comp is about to add 40."""
    editor.launch(program="blur.tcf", settings={"subgroup-size": 4})
    editor.break_at(blur, {"line": 25, "condition": "lid == 2"})
    assert editor.start() == ("breakpoint", 25)
    return editor


def values(variables):
    return {name: variable["value"] for name, variable in variables.items()}


def test_variables_expand_and_each_part_can_be_watched(stopped):
    pair = stopped.scope("Locals")["pair"]
    assert (pair["value"], pair["type"]) == ("{weight = 0.5, at = {2, -1}}", "struct Pair")
    at = stopped.children(stopped.children(pair)["at"])
    assert values(at) == {"[0]": "2", "[1]": "-1"}
    assert (at["[1]"]["evaluateName"], at["[1]"]["variablesReference"]) == ("pair.at[1]", 0)
    target = stopped.children(stopped.scope("Globals")["target"])
    second = stopped.children(stopped.children(target["pairs"])["[1]"])
    assert stopped.value(second["weight"]["evaluateName"]) == second["weight"]["value"] == "104"
    hexadecimal = stopped.children(stopped.evaluate("pair.at"), format={"hex": True})
    assert hexadecimal["[1]"]["value"] == "0xffffffff"
    assert list(values(stopped.children(stopped.evaluate("tile[2..4]"))).values()) == ["2", "3"]
    assert "'nothing'" in stopped.refusal("evaluate", expression="nothing", context="hover")


def test_the_built_in_ids_are_there_whether_or_not_the_shader_has_them(stopped):
    stopped.move("continue")
    assert values(stopped.scope("Invocation")) == {
        "GlobalInvocationId": "{10, 0, 0}",
        "LocalInvocationId": "{2, 0, 0}",
        "LocalInvocationIndex": "2",
        "WorkgroupId": "{1, 0, 0}",
        "WorkgroupSize": "{8, 1, 1}",
        "NumWorkgroups": "{2, 1, 1}",
        "SubgroupId": "0",
        "SubgroupLocalInvocationId": "2",
        "SubgroupSize": "4",
        "state": "active",
    }


def test_another_thread_has_its_own_place_and_values_and_steps_to_its_end(stopped):
    other = stopped.thread + 1
    [frame] = stopped.ask("stackTrace", threadId=other)["stackFrames"]
    assert (frame["line"], stopped.value("lid", frame=frame)) == (27, "3")
    assert stopped.move("next", threadId=other) == ("step", 27)
    assert stopped.thread == other
    assert stopped.scope("Invocation")["state"]["value"] == "finished"
    assert stopped.move("next") == ("breakpoint", 25)
    assert stopped.thread_name() == "invocation (10,0,0)"


def test_a_step_out_shows_what_was_returned(editor, blur):
    editor.launch(program="blur.tcf")
    editor.break_at(blur, {"line": 11, "hitCondition": "2"})
    editor.start()
    assert editor.move("stepOut") == ("step", 21)
    assert editor.scope("Locals")["(returned)"]["value"] == "-0.5"


def test_a_large_buffer_and_a_large_grid_cost_what_is_shown(editor, shader):
    text = "layout(local_size_x = 1024) in;\nvoid main() {\n    uint first = words[0];\n}\n"
    shader(text, "DISPATCH 65535 65535 1", words=3_000_000)
    editor.launch(program="test.tcf", stopOnEntry=True)
    editor.start()
    editor.move("next")
    assert len({thread["id"] for thread in editor.ask("threads")["threads"]}) == 1024
    words = editor.evaluate("words")
    assert words["indexedVariables"] == 3_000_000 and len(words["result"]) < 200
    page = editor.children(words, filter="indexed", start=2_999_998, count=100)
    assert values(page) == {"[2999998]": "2999998", "[2999999]": "2999999"}
    assert editor.children(words, filter="named") == {}
    # An editor that does not page gets ranges.
    million = editor.children(words)["[2000000..3000000]"]
    thousand = editor.children(million)["[2005000..2006000]"]
    assert editor.children(thousand)["[2005999]"]["value"] == "2005999"


def test_a_global_that_a_local_hides_keeps_its_own_elements(editor, shader):
    text = (
        "uint a[2];\nvoid main() {\n a = uint[](1, 2);\n uint a[2] = uint[](3, 4);\n a[0]++;\n}\n"
    )
    path = shader(text)
    editor.launch(program="test.tcf")
    editor.break_at(path, 7)
    editor.start()
    for scope, expected in ("Globals", ["1", "2"]), ("Locals", ["3", "4"]):
        assert list(values(editor.children(editor.scope(scope)["a"])).values()) == expected


def test_the_console_takes_expressions_and_commands(stopped):
    assert stopped.value("i", "repl") == "40"
    assert "lanes 1,3: waiting" in stopped.value("lanes", "repl")
    [frame] = stopped.ask("stackTrace", threadId=stopped.thread + 1)["stackFrames"]
    assert stopped.value("print lid", "repl", frame) == "  lid = 3"
    assert "'lanes'" in stopped.refusal("evaluate", expression="lanes", context="watch")
    targets = stopped.ask("completions", text="print pa", column=9)["targets"]
    assert "pair" in [target["label"] for target in targets]

    assert "Switched" in stopped.value("switch 9", "repl")
    stopped.event("continued")
    assert stopped.stop() == ("step", 15)
    assert stopped.thread_name() == "invocation (9,0,0)"
    stopped.value("delete", "repl")
    assert stopped.event("breakpoint")["reason"] == "removed"
    stopped.value("break 27 for 12", "repl")
    assert stopped.move("continue") == ("breakpoint", 27)
    assert stopped.thread_name() == "invocation (12,0,0)"
    stopped.value("quit", "repl")
    assert stopped.stop() == ("exited", 0)
