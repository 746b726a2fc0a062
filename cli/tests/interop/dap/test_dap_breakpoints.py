"""Breakpoints, and the sources that they are set in."""

import shutil
import subprocess

import pytest


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
def test_a_breakpoint_waits_for_its_module_and_moves_to_code(editor, blur, compile_glsl, flag):
    compile_glsl("blur", flag)
    editor.initialize()
    early, beyond = editor.break_at(blur, 26, 99)
    assert not early["verified"]
    editor.ask("launch", program="blur.tcf")
    assert editor.event("breakpoint")["breakpoint"] == {
        "id": early["id"],
        "verified": True,
        "line": 27,
    }
    assert not editor.break_at(blur, 26, 99)[1]["verified"]
    assert editor.start() == ("breakpoint", 27)
    assert editor.stopped["hitBreakpointIds"] == [early["id"]] != [beyond["id"]]
    assert editor.frames[0]["source"]["path"] == str(blur)


def test_every_invocation_stops_as_a_thread_of_its_own(editor, blur):
    editor.launch(program="blur.tcf")
    editor.break_at(blur, 25)
    stop = editor.start()
    threads = {}
    while stop == ("breakpoint", 25):
        threads[editor.thread] = editor.thread_name()
        stop = editor.move("continue")
    assert list(threads.values()) == [f"invocation ({x},0,0)" for x in range(0, 16, 2)]


def test_conditions_hit_conditions_and_log_points(editor, blur):
    editor.launch(program="blur.tcf")
    breakpoints = [
        {"line": 21, "condition": "lid == 3 && i == 1", "hitCondition": "2"},
        {"line": 25, "logMessage": "{lid} has {i}, {nothing}"},
        {"line": 27, "hitCondition": "often"},
    ]
    assert "hit condition" in editor.break_at(blur, *breakpoints)[2]["message"]
    assert editor.start() == ("breakpoint", 21)
    assert (editor.thread_name(), editor.value("i")) == ("invocation (11,0,0)", "1")
    assert editor.move("continue") == ("exited", 0)
    logged = editor.output("console").splitlines()
    assert [line.split(",")[0] for line in logged] == [f"{lid} has 40" for lid in (0, 2, 4, 6)] * 2
    assert "'nothing'" in logged[0]


def test_a_step_logs_once_and_a_broken_condition_stops(editor, blur):
    editor.launch(program="blur.tcf", stopOnEntry=True)
    log = {"line": 16, "logMessage": "at {lid}", "condition": "lid == 0"}
    editor.break_at(blur, log, {"line": 18, "condition": "nothing == 1"})
    editor.start()
    assert editor.move("next") == ("step", 16)
    assert editor.move("continue") == ("breakpoint", 18)
    assert editor.output("console").count("at 0") == 1
    assert "condition cannot be tested" in editor.output("console")


def test_a_condition_with_a_slip_is_refused_and_one_on_an_id_finds_a_late_workgroup(editor, shader):
    path = shader(
        "layout(local_size_x = 4) in;\nvoid main() {\n    uint x = 1;\n}\n", "DISPATCH 999 1 1"
    )
    editor.launch(program="test.tcf")
    assert editor.break_at(path, {"line": 5, "condition": "x == (1"})[0]["reason"] == "failed"
    editor.break_at(path, {"line": 5, "condition": "gl_GlobalInvocationID.x == 3000 + 1"})
    assert editor.start() == ("breakpoint", 5)
    assert editor.thread_name() == "invocation (3001,0,0)"
    sum_ = editor.evaluate("gl_GlobalInvocationID + gl_LocalInvocationID")
    assert [it["value"] for it in editor.children(sum_).values()] == ["3002", "0", "0"]
    assert editor.move("continue") == ("exited", 0)


def test_a_breakpoint_outlasts_a_dispatch_of_another_shader(editor, desk, blur, shader):
    shader("void main() {}")
    dispatches = [
        "MODULE test.spv ENTRY main DISPATCH 1 1 1",
        "MODULE blur.spv ENTRY main DISPATCH 1 1 1",
    ]
    with (desk / "blur.tcf").open("a") as script:
        script.write("\n".join(dispatches))
    editor.launch(program="blur.tcf")
    editor.break_at(blur, {"line": 27, "condition": "gl_GlobalInvocationID.x == 3"})
    assert editor.start() == ("breakpoint", 27)
    first = editor.thread
    assert editor.move("continue") == ("breakpoint", 27)
    assert editor.thread == first
    assert editor.move("continue") == ("exited", 0)


def test_function_breakpoints_and_going_back_to_one(editor, blur):
    editor.launch(program="blur.tcf")
    given = [{"name": "scale"}, {"name": "absent"}]
    answers = editor.ask("setFunctionBreakpoints", breakpoints=given)["breakpoints"]
    assert [it["verified"] for it in answers] == [True, False]
    assert editor.start()[0] == "function breakpoint"
    editor.move("continue")
    assert editor.value("i", frame=editor.frames[1]) == "1"
    assert editor.move("reverseContinue")[0] == "function breakpoint"
    assert editor.value("i", frame=editor.frames[1]) == "0"
    assert editor.move("reverseContinue") == ("step", 15)


def test_lines_from_zero_and_uris(editor, blur):
    editor.initialize(linesStartAt1=False, columnsStartAt1=False, pathFormat="uri")
    editor.ask("launch", program=blur.with_suffix(".tcf").as_uri())
    assert editor.break_at(blur.as_uri(), 24)[0]["line"] == 24
    assert editor.start() == ("breakpoint", 24)
    assert editor.value("i") == "40"
    assert (editor.frames[0]["column"], editor.frames[0]["source"]["path"]) == (0, blur.as_uri())


def test_a_source_that_only_the_module_has(editor, blur):
    lines = blur.read_text().splitlines()
    blur.unlink()
    editor.launch(program="blur.tcf", stopOnEntry=True)
    editor.start()
    assert editor.source_lines() == lines
    assert editor.break_at(editor.frames[0]["source"], 25)[0]["verified"]
    assert editor.move("continue") == ("breakpoint", 25)


def test_a_file_is_known_by_its_text_and_not_by_its_name(editor, desk, blur):
    moved = desk / "src/renamed.comp"
    moved.parent.mkdir()
    moved.write_bytes(b"\xef\xbb\xbf" + blur.read_bytes().replace(b"\n", b" \r\n"))
    blur.write_text("// Another shader.\n" * 30)
    editor.launch(program="blur.tcf")
    assert "another text" in editor.break_at(blur, 16)[0]["message"]
    editor.break_at(moved, 25)
    assert editor.start() == ("breakpoint", 25)
    assert editor.frames[0]["source"]["path"] == str(moved)


def test_an_edited_file_stops_where_it_agrees_and_the_modules_text_is_shown(editor, blur):
    blur.write_text(blur.read_text().replace("i = 40", "i = 41"))
    editor.launch(program="blur.tcf")
    assert [it["verified"] for it in editor.break_at(blur, 24, 25)] == [False, True]
    assert editor.start() == ("breakpoint", 25)
    assert "i = 40" in editor.source_lines()[23]


def test_a_module_with_lines_and_no_text_is_matched_by_the_end_of_the_path(editor, desk):
    (desk / "a.spvasm").write_text("""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %file = OpString "C:\\\\build\\\\near\\\\a.comp"
        %void = OpTypeVoid
        %type = OpTypeFunction %void
        %main = OpFunction %void None %type
        %start = OpLabel
        OpLine %file 2 0
        OpReturn
        OpFunctionEnd""")
    (desk / "a.tcf").write_text("MODULE a.spvasm ENTRY main DISPATCH 1 1 1")
    editor.launch(program="a.tcf")
    for name in "near", "far":
        (desk / name).mkdir()
        (desk / name / "a.comp").write_text("void main() {\n}\n")
        assert editor.break_at(desk / name / "a.comp", 2)[0]["verified"] == (name == "near")
    assert editor.start() == ("breakpoint", 2)
    assert editor.frames[0]["source"]["path"] == str(desk / "near/a.comp")


def test_a_breakpoint_does_not_move_out_of_a_function_that_is_never_called(editor, desk, shader):
    path = shader("void unused() {\n    words[0] = 1;\n}\nvoid main() {\n    words[1] = 2;\n}\n")
    keep = ["glslangValidator", "-V", "-g", "--keep-uncalled", "test.comp", "-o", "test.spv"]
    subprocess.run(keep, cwd=desk, check=True, capture_output=True)
    editor.launch(program="test.tcf")
    assert not editor.break_at(path, 4)[0]["verified"]
    assert editor.start() == ("exited", 0)


def test_assembly_is_its_own_source(editor, root, desk):
    for name in "double.spvasm", "double.tcf":
        shutil.copy(root / "cli/tests/scripts" / name, desk)
    lines = (desk / "double.spvasm").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "%value = OpLoad" in text)
    editor.launch(program="double.tcf")
    editor.break_at(desk / "double.spvasm", line)
    assert editor.start() == ("breakpoint", line)
    assert "%value" not in editor.scope("Results")
    assert editor.move("next") == ("step", line + 1)
    assert "%value" in editor.scope("Results")


def test_a_module_without_lines_is_shown_as_disassembly(editor, blur, compile_glsl):
    compile_glsl("blur", "-g0")
    editor.launch(program="blur.tcf", stopOnEntry=True)
    editor.start()
    lines = editor.source_lines()
    line = next(number for number, text in enumerate(lines, 1) if "OpFMul" in text)
    editor.break_at(editor.frames[0]["source"], line)
    assert editor.move("continue") == ("breakpoint", line)
    assert "OpFunctionCall" in lines[editor.frames[1]["line"] - 1]
    assert editor.move("next") == ("step", line + 1)


def test_instructions_are_listed_stepped_and_broken_at(editor, blur):
    editor.launch(program="blur.tcf", stopOnEntry=True)
    editor.start()
    here = editor.frames[0]["instructionPointerReference"]
    request = {"memoryReference": here, "instructionOffset": -500, "instructionCount": 1000}
    listed = editor.ask("disassemble", **request)["instructions"]
    assert (len(listed), listed[500]["address"], listed[500]["line"]) == (1000, here, 15)
    assert listed[0]["presentationHint"] == "invalid"
    editor.move("stepIn", granularity="instruction")
    assert editor.frames[0]["instructionPointerReference"] == listed[501]["address"]
    product = next(it["address"] for it in listed if "OpFMul" in it["instruction"])
    editor.ask("setInstructionBreakpoints", breakpoints=[{"instructionReference": product}])
    assert editor.move("continue") == ("instruction breakpoint", 10)
    assert editor.frames[0]["instructionPointerReference"] == product
