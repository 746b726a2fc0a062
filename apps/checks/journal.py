"""The journal: the file in which a check tells the harness how each case ended.

Each event is appended as one line of JSON, so what has been written survives a crash of the app.
"""

import json
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

VERSION = 1


class Event(Enum):
    DEVICE = "device"
    STARTED = "started"
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    FINISHED = "finished"


@dataclass
class Progress:
    """What a journal says so far."""

    device: str = ""
    finished: bool = False
    #: Each case's latest event and its detail.
    cases: dict[str, tuple[Event, str]] = field(default_factory=dict)

    def having(self, event: Event) -> dict[str, str]:
        return {name: detail for name, (last, detail) in self.cases.items() if last is event}


@dataclass(frozen=True)
class Journal:
    path: Path

    def append(self, event: Event, name: str = "", detail: str = "") -> None:
        entry = {"version": VERSION, "event": event.value, "name": name, "detail": detail}
        with self.path.open("a") as file:
            print(json.dumps(entry), file=file)

    def read(self) -> Progress:
        progress = Progress()
        for line in self.path.read_text().splitlines() if self.path.exists() else []:
            entry = json.loads(line)
            event = Event(entry["event"])
            if event is Event.DEVICE:
                progress.device = entry["name"]
            elif event is Event.FINISHED:
                progress.finished = True
            else:
                progress.cases[entry["name"]] = (event, entry["detail"])
        return progress
