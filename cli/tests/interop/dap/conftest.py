"""Shaders and an editor for the tests of `hornito dap`."""

import shutil
import subprocess

import pytest
from editor import Editor


@pytest.fixture
def desk(tmp_path):
    """A directory whose name needs escaping in a URI."""
    directory = tmp_path / "my shäders"
    directory.mkdir()
    return directory


@pytest.fixture
def editor(hornito, desk):
    editor = Editor(hornito, desk)
    yield editor
    try:
        if not editor.process.stdin.closed:
            editor.leave()
    finally:
        editor.process.kill()


@pytest.fixture
def compile_glsl(desk):
    def compile_glsl(name, *flags):
        command = ["glslangValidator", "--target-env", "vulkan1.2", *flags, f"{name}.comp"]
        subprocess.run([*command, "-o", f"{name}.spv"], cwd=desk, check=True, capture_output=True)

    return compile_glsl


@pytest.fixture
def blur(root, desk, compile_glsl):
    """The path of blur.comp, which blur.tcf runs in two workgroups of 8."""
    for name in "blur.comp", "blur.tcf":
        shutil.copy(root / "cli/tests/scripts" / name, desk)
    compile_glsl("blur", "-g")
    return desk / "blur.comp"


@pytest.fixture
def shader(desk, compile_glsl):
    """Writes test.tcf for GLSL that starts on line 3. Its `uint words[]` counts up from 0."""

    def shader(text, commands="DISPATCH 1 1 1", words=1024):
        header = "#version 450\nlayout(binding = 0) buffer B { uint words[]; };\n"
        (desk / "test.comp").write_text(header + text)
        compile_glsl("test", "-g")
        buffer = f"BUFFER words {4 * words} SERIES UINT32 0 1 DESCRIPTOR_SET 0 0 0 words"
        (desk / "test.tcf").write_text(f"MODULE test.spv ENTRY main {buffer}\n{commands}\n")
        return desk / "test.comp"

    return shader
