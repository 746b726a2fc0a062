"""A folder with the Windows build. `cts-subset/windows` sets Wine up, and runs these tests."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


class Desk:
    def __init__(self, path):
        self.path = path
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HORNITO_", "VK_"))
        }
        self.environment["XDG_CACHE_HOME"] = self.spelt("cache")

    def spelt(self, name):
        """The full path of a file, as Windows spells it."""
        return "Z:" + str(self.path / name).replace("/", "\\")

    def start(self, *words, env=None, **options):
        environment = self.environment | (env or {})
        return subprocess.Popen(
            ["wine", *words], cwd=self.path, env=environment, encoding="utf-8", **options
        )

    def run(self, *words, typed="", env=None):
        # Wine's services would keep a pipe open.
        out, err = self.path / "stdout", self.path / "stderr"
        with out.open("w") as stdout, err.open("w") as stderr:
            process = self.start(
                *words, env=env, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr
            )
            process.communicate(typed, timeout=300)
        texts = [file.read_text(encoding="utf-8") for file in (out, err)]
        return subprocess.CompletedProcess(words, process.returncode, *texts)

    def hornito(self, *words, **options):
        return self.run("hornito.exe", *words, **options)

    def batch(self, name, *lines):
        (self.path / name).write_text("\n".join(["@echo off", *lines, ""]), newline="\r\n")

    def compile(self, source, output, *flags):
        command = [
            "x86_64-w64-mingw32-gcc",
            "-I",
            ROOT / "runtime/include",
            *flags,
            source,
            "-o",
            self.path / output,
        ]
        subprocess.run(command, check=True)


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """What is built once for all the tests."""
    desk = Desk(tmp_path_factory.mktemp("made"))
    desk.compile(Path(__file__).with_name("app.c"), "app.exe")
    desk.compile(ROOT / "cli/tests/scripts/journal.c", "journal.dll", "-shared")
    (desk.path / "shaders").mkdir()
    (desk.path / "shaders/next.comp").write_text(
        "#version 450\n"
        "layout(local_size_x = 4) in;\n"
        "layout(binding = 0) buffer Values { int values[]; };\n"
        "void main() {\n"
        "    uint index = gl_GlobalInvocationID.x;\n"
        "    values[index] = int(index) + 1;\n"
        "}\n"
    )
    # The module names its source as a compiler on Windows would.
    spelt = r"C:\game\shaders\next.comp"
    shutil.copy(desk.path / "shaders/next.comp", desk.path / spelt)
    command = ["glslangValidator", "-g", "-V", spelt, "-o", "next.spv"]
    subprocess.run(command, cwd=desk.path, check=True, stdout=subprocess.DEVNULL)
    for name, groups in [("clean", 1), ("faulty", 2)]:
        script = "MODULE next.spv\nENTRY main\nBUFFER values 16 FILL INT32 0\n"
        script += f"DESCRIPTOR_SET 0 0 0 values\nDISPATCH {groups} 1 1\n"
        (desk.path / f"{name}.tcf").write_text(script + "DUMP INT32 values\n", newline="\r\n")
    (desk.path / spelt).unlink()
    return desk.path


@pytest.fixture
def desk(made, tmp_path):
    path = tmp_path / "a desk é"
    shutil.copytree(made, path)
    build, tools = Path(os.environ["WINDOWS_BUILD"]), Path(os.environ["WINDOWS_TOOLS"])
    for file in [*build.iterdir(), tools / "examples/primes.exe"]:
        shutil.copy(file, path)
    return Desk(path)
