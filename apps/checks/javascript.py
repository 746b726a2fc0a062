"""Runs the WebGPU cases in `javascript/`, each in a process of its own."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .suite import Cases, Session, Skip, expect, run_tool

MAIN = Path(__file__).resolve().parent.parent / "javascript/main.js"
#: The optional features that compute work can use, of those that lavapipe has under each runtime.
FEATURES = {
    "bgra8unorm-storage",
    "float32-filterable",
    "shader-f16",
    "texture-compression-bc",
    "texture-compression-bc-sliced-3d",
    "timestamp-query",
}


@dataclass(frozen=True)
class Outcome:
    """What `main.js` prints."""

    name: str
    features: list[str]
    cases: list[str]
    skipped: list[str]


@dataclass(frozen=True)
class Runtime:
    #: What stands before a script's path.
    command: Sequence[object]
    #: Those that the adapter must have besides `FEATURES`.
    features: frozenset[str] = frozenset()

    def run(self, *names: str, settings: Sequence[str] = ()) -> Outcome:
        done = run_tool("env", *settings, *self.command, MAIN, *names)
        return Outcome(**json.loads(done.stdout))

    def case(self, name: str) -> None:
        for reason in self.run(name).skipped:
            raise Skip(reason)

    def has_its_features(self, adapter: Outcome) -> None:
        if os.environ.get("HORNITO_DEVICE"):
            raise Skip("another GPU has features of its own")
        missing = (FEATURES | self.features) - set(adapter.features)
        expect(not missing, f"the adapter lacks {sorted(missing)}")

    def starts_quietly(self, adapter: Outcome) -> None:
        if not adapter.name.startswith("Hornito") or os.environ.get("HORNITO_DEVICE"):
            raise Skip("it is about Hornito's own device")
        warnings = run_tool("env", "HORNITO_LOG=warn", *self.command, MAIN).stderr
        expect(not warnings, f"it starts with {warnings}")

    def expect_findings(self, adapter: Outcome, names: Sequence[str], kinds: list[str]) -> None:
        if not adapter.name.startswith("Hornito"):
            raise Skip("it is about Hornito's checker")
        report = Path("findings.jsonl").resolve()
        report.unlink(missing_ok=True)
        self.run(*names, settings=["HORNITO_CHECK=all", f"HORNITO_REPORT={report}"])
        findings = [json.loads(line) for line in report.read_text().splitlines()]
        expect([found["kind"] for found in findings] == kinds, f"the findings are {findings}")

    def main(self) -> None:
        session = Session()
        with session.time_limit():
            adapter = self.run()
        session.require_device(lambda: adapter.name)
        cases = Cases({name: partial(self.case, name) for name in adapter.cases})
        cases["features"] = partial(self.has_its_features, adapter)
        cases["quiet_start"] = partial(self.starts_quietly, adapter)
        cases["finding/none"] = partial(self.expect_findings, adapter, adapter.cases, [])
        cases["finding/race"] = partial(self.expect_findings, adapter, ["data_race"], ["data-race"])
        session.run(cases)
        session.finish()
