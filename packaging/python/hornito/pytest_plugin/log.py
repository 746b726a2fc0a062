"""The file through which the driver tells this process of findings.

`runtime/tools/src/test_log.rs` is the driver's side, and explains the header.
"""

from __future__ import annotations

import json
import mmap
import os
import struct
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

VARIABLE = "HORNITO_SESSION_TEST_LOG"
VERSION = 1
#: How long queued work may stand still before it is taken to wait for a later test, in seconds.
PATIENCE = 0.5
POLL = 0.001

WORD = struct.Struct("=Q")


class Header(NamedTuple):
    """Each member is a word."""

    version: int
    process: int
    test: int = 0
    submissions_begun: int = 0
    submissions_ended: int = 0
    command_buffers_begun: int = 0
    command_buffers_ended: int = 0


HEADER = struct.Struct(f"={len(Header._fields)}Q")
TEST_OFFSET = Header._fields.index("test") * WORD.size


class Log:
    """Drivers that are loaded from now on write here, in this process and in its children."""

    def __init__(self, session: Path) -> None:
        descriptor, self._path = tempfile.mkstemp(prefix="tests.", dir=session)
        with open(descriptor, "r+b", buffering=0) as file:
            file.write(HEADER.pack(*Header(VERSION, os.getpid())))
            self._header = mmap.mmap(descriptor, HEADER.size)
        self._position = HEADER.size
        self._stuck_at: Header | None = None
        self._outer = os.environ.get(VARIABLE, "")
        os.environ[VARIABLE] = self._path

    def close(self) -> None:
        """The command removes the file, with its session."""
        self.end_test()
        os.environ[VARIABLE] = self._outer
        self._header.close()

    def begin_test(self) -> None:
        # With pytest-forked, the earlier tests' findings were read by other processes.
        self._position = os.path.getsize(self._path)
        self._renumber()

    def end_test(self) -> None:
        WORD.pack_into(self._header, TEST_OFFSET, 0)

    def take(self) -> list[str]:
        """The findings since the last call. One that comes again after this is given again."""
        self._wait_for_queues()
        with open(self._path, "rb") as file:
            file.seek(self._position)
            lines = [line for line in file if line.endswith(b"\n")]
        if lines:
            self._position += sum(map(len, lines))
            self._renumber()
        return list(dict.fromkeys(json.loads(line) for line in lines))

    def _renumber(self) -> None:
        # The file grows with each finding, so the driver has told of none under this number.
        WORD.pack_into(self._header, TEST_OFFSET, self._position)

    def _read_header(self) -> Header:
        return Header(*HEADER.unpack_from(self._header))._replace(test=0)

    def _wait_for_queues(self) -> None:
        """A test that never waits for its dispatch must still get the finding."""
        last = self._read_header()
        deadline = time.monotonic() + PATIENCE
        while last.submissions_ended < last.submissions_begun and last != self._stuck_at:
            time.sleep(POLL)
            now = self._read_header()
            if now != last or now.command_buffers_ended < now.command_buffers_begun:
                deadline = time.monotonic() + PATIENCE
            elif time.monotonic() > deadline:
                self._stuck_at = now
            last = now
