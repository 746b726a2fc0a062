import sys
import tempfile
import unittest
from pathlib import Path

from checks.journal import Event, Progress
from harness.driver import Driver
from harness.runner import Selection, run_check


def run(selection: Selection, device_name: str = "Mock") -> Progress:
    with tempfile.TemporaryDirectory() as folder:
        driver = Driver(Path(folder, "unused.json"), device_name)
        python = Path(sys.executable)
        return run_check(python, "tests.unruly", driver, selection, Path(folder, "run"), {})


class RunnerTest(unittest.TestCase):
    def test_a_crash_or_a_hang_fails_one_case_and_the_rest_still_run(self) -> None:
        expected = {
            "wrong": (Event.FAILED, "AssertionError: 3 is not 4"),
            "crashes": (Event.FAILED, "killed by SIGABRT"),
            "skipped": (Event.SKIPPED, "no such feature"),
            "hangs": (Event.FAILED, "timed out"),
            "right": (Event.PASSED, ""),
        }
        self.assertEqual(run(Selection(only="|".join(expected), timeout=2)).cases, expected)

    def test_a_crash_at_exit_is_a_failure(self) -> None:
        failures = run(Selection(only="late")).having(Event.FAILED)
        self.assertEqual(failures, {"(shutdown)": "killed by SIGABRT"})

    def test_nothing_runs_on_the_wrong_device(self) -> None:
        progress = run(Selection(only="right"), device_name="Hornito")
        self.assertEqual(list(progress.cases), ["(outside any case)"])
        self.assertIn("Mock device", progress.having(Event.FAILED)["(outside any case)"])

    def test_running_no_case_is_a_failure(self) -> None:
        for only in ("absent", "skipped"):
            self.assertIn("(selection)", run(Selection(only=only)).having(Event.FAILED))

    def test_a_sample_is_the_same_after_a_crash(self) -> None:
        progress = run(Selection(only="crashes|skipped|right", sample=2))
        self.assertEqual(list(progress.cases), ["crashes", "right"])
