import contextlib
import io
import tempfile
import unittest
from pathlib import Path

from harness.driver import Driver
from measure.trial import Trial, or_verdict


def outcome(script: str, patience: int = 60) -> str:
    with tempfile.TemporaryDirectory() as name, contextlib.redirect_stderr(io.StringIO()):
        folder = Path(name)
        return or_verdict(
            Driver(folder / "unused.json", "Mock"),
            lambda peer: Trial(peer, folder, folder, patience).measure("sh", "-c", script)[0],
        )


class Verdicts(unittest.TestCase):
    def test_each_way_that_a_program_ends_has_its_verdict(self) -> None:
        self.assertEqual(outcome("echo 1.5"), "1.5\n")
        self.assertEqual(outcome("echo 1.5; exit 1"), "failed")
        self.assertEqual(outcome("exit 77"), "unsupported")
        self.assertEqual(outcome("kill -SEGV $$"), "crashed")
        self.assertEqual(outcome("exec sleep 600", patience=1), "timed out")
