import contextlib
import io
import select
import sys
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from checks import ggml, ggml_paths
from checks.journal import Event, Journal

MOCK_PROGRAM = """
import os, sys, time
print("  Device description: Mock device")
for name in "ADD(n=1)", "ADD(n=1)", "SUB(n=1)", "DIV(n=0)", "SIN(n=1)", "COS(n=1)", "MUL(n=2)":
    if "GGML_VK_FORCE_MAX_BUFFER_SIZE" in os.environ:
        print(f"  {name}: not supported [Vulkan0] ")
    elif name in sys.argv[-1]:
        if name == "DIV(n=0)":
            os.abort()
        if name == "COS(n=1)":
            os.mkdir(sys.argv[1])
            time.sleep(600)
        if name == "SUB(n=1)":
            print(f"[SUB] ERR = 0.5 > 0.1   {name}: \\033[1;31mFAIL\\033[0m", flush=True)
        elif name == "SIN(n=1)":
            print(f"  {name}: not supported [Vulkan0] ", flush=True)
        else:
            print(f"  {name}: \\033[1;32mOK\\033[0m", flush=True)
"""


def select_until(marker: Path) -> Callable[..., object]:
    """A `select` whose time is up once the program has made `marker`, however slow the machine."""
    real = select.select

    def wait(readers: list[int], writers: list[int], errors: list[int], _timeout: float) -> object:
        while True:
            hangs = marker.exists()
            ready = real(readers, writers, errors, 0.05)
            if ready[0]:
                return ready
            if hangs:
                marker.rmdir()
                return ready

    return wait


class ShardTest(unittest.TestCase):
    def test_every_case_is_counted_once_across_a_crash_and_a_hang(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            journal = Journal(Path(folder, "journal"))
            marker = Path(folder, "hanging")
            options = ["--device-name=Mock", "--only=", "--sample=1", "--timeout=300"]
            with (
                mock.patch.object(
                    ggml, "COMMAND", (sys.executable, "-c", MOCK_PROGRAM, str(marker))
                ),
                mock.patch.object(select, "select", select_until(marker)),
                mock.patch.object(sys, "argv", ["ggml", str(journal.path), *options]),
                contextlib.redirect_stderr(io.StringIO()),
            ):
                ggml.main()
            progress = journal.read()
        self.assertEqual(
            list(progress.having(Event.PASSED)), ["ADD(n=1)", "ADD(n=1) #2", "MUL(n=2)"]
        )
        self.assertEqual(list(progress.having(Event.SKIPPED)), ["SIN(n=1)"])
        failures = progress.having(Event.FAILED)
        self.assertEqual(list(failures), ["SUB(n=1)", "DIV(n=0)", "COS(n=1)"])
        self.assertIn("ERR = 0.5", failures["SUB(n=1)"])
        self.assertIn("no result after 300 seconds", failures["COS(n=1)"])


class PathTest(unittest.TestCase):
    def test_a_run_fails_if_ggml_reports_another_path(self) -> None:
        line = "0 = Mock | fp16: 1 | bf16: 1 | int dot: 1 | matrix cores: KHR_coopmat"
        ggml_paths.expect_banner(ggml_paths.PATHS["bfloat16"], line)
        for name in "integer-dot", "cooperative-matrix-2":
            with self.assertRaisesRegex(AssertionError, "matrix cores: KHR_coopmat"):
                ggml_paths.expect_banner(ggml_paths.PATHS[name], line)
