"""`python -m hornito` and the `hornito` on `PATH`, which both hand over to the real command."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from . import Error, _cannot_start, command


def _hand_over(program: Path, arguments: list[str]) -> NoReturn:
    if sys.platform == "win32":
        # Windows cannot replace a process. The console gives Ctrl+C to the command as well, which
        # decides what follows. A handler, unlike SIG_IGN, is not inherited.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        sys.exit(subprocess.call([program, *arguments]))
    else:
        # Python ignores these, and the app would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv(program, (program, *arguments))


def main() -> NoReturn:
    try:
        _hand_over(command(), sys.argv[1:])
    except OSError as cause:
        sys.exit(f"hornito: error: {_cannot_start(cause)}")
    except Error as error:
        sys.exit(f"hornito: error: {error}")


if __name__ == "__main__":
    main()
