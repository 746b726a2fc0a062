"""An app under `hornito dap`."""

import os
import select
import shutil
import sys

import pytest


def test_a_wgpu_app_stops_at_a_breakpoint_and_at_its_finding(editor, root, desk):
    for name in "reverse.py", "reverse.wgsl":
        shutil.copy(root / "cts-subset/examples" / name, desk)
    with (desk / "reverse.py").open("a") as app:
        app.write("print(device.adapter.info['device'])\n")
    editor.launch(app=[sys.executable, "reverse.py"])
    editor.break_at(desk / "reverse.wgsl", {"line": 7, "condition": "i == 5"})
    assert editor.start() == ("breakpoint", 7)
    assert editor.frames[0]["source"]["path"] == str(desk / "reverse.wgsl")
    assert editor.value("numbers[i]") == "5"
    assert editor.move("continue") == ("exception", 8)
    assert "reverse.wgsl:7" in editor.ask("exceptionInfo", threadId=editor.thread)["description"]
    assert editor.move("continue") == ("exited", 1)
    assert "[63, 62, 61, 60, 59, 58, 57, 56]\nHornito" in editor.output("stdout")
    assert "1 finding in 1 checked dispatch" in editor.output("stderr")


def test_an_app_gets_its_directory_and_variables_and_none_of_the_protocol(editor, desk):
    (desk / "inner").mkdir()
    script = r'cat; basename "$PWD"; echo $WORD $HORNITO_SEED >&2; printf "\303\244\377"; exit 7'
    options = {"cwd": "inner", "env": {"WORD": "word"}, "settings": {"seed": 5}}
    editor.launch(app=["sh", "-c", script], **options)
    assert editor.start() == ("exited", 7)
    assert editor.output("stdout") == "inner\nä\ufffd"
    assert "word 5\n" in editor.output("stderr")


def test_an_app_that_cannot_start_is_named(editor):
    editor.launch(app=["./absent"])
    assert editor.start() == ("exited", 127)
    assert "absent" in editor.output("stderr")


@pytest.mark.parametrize("says_farewell", [True, False])
def test_an_app_can_be_paused_and_leaving_ends_all_its_processes(editor, desk, says_farewell):
    # The pipe is open for as long as one of the processes lives.
    os.mkfifo(desk / "alive")
    alive = os.open(desk / "alive", os.O_RDONLY | os.O_NONBLOCK)
    editor.launch(app=["sh", "-c", "exec 3>alive; sleep 600 & echo started; sleep 600"])
    editor.ask("configurationDone")
    editor.await_output("stdout", "started")
    [thread] = editor.ask("threads")["threads"]
    editor.ask("pause", threadId=thread["id"])
    assert editor.stop() == ("pause", None)
    if says_farewell:
        editor.ask("continue", threadId=editor.thread)
    assert not select.select([alive], [], [], 0)[0]
    editor.leave(says_farewell)
    assert select.select([alive], [], [], 60)[0]
    os.close(alive)
    assert "error" not in editor.output("stderr")
