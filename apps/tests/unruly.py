"""A check with a case for each way that a case can end."""

import atexit
import os
import time

from checks.suite import Cases, Skip, expect


def skip() -> None:
    raise Skip("no such feature")


def abort_at_exit() -> None:
    atexit.register(os.abort)


cases = Cases(
    wrong=lambda: expect(False, "3 is not 4"),
    crashes=os.abort,
    skipped=skip,
    hangs=lambda: time.sleep(600),
    right=lambda: None,
    late=abort_at_exit,
)

if __name__ == "__main__":
    cases.main(lambda: "Mock device")
