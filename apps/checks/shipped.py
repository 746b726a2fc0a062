"""Runs the pytest tests that an app's package ships."""

# mypy: disable-error-code="import-not-found, untyped-decorator"

from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any

import pytest

from .journal import Event
from .suite import Session


class Recorder:
    """A pytest plugin that selects and journals tests as cases."""

    def __init__(self, session: Session, wanted: Callable[[str], bool]) -> None:
        self.session = session
        self.wanted = wanted
        self.outcome = (Event.PASSED, "")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        by_name = {item.nodeid: item for item in items if self.wanted(item.nodeid)}
        items[:] = [by_name[name] for name in self.session.select(by_name)]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self.outcome = (Event.PASSED, "")
        with self.session.case(item.nodeid):
            yield
        event, detail = self.outcome
        self.session.journal.append(event, item.nodeid, detail)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if not report.passed:
            event = Event.FAILED if report.failed else Event.SKIPPED
            lines = report.longreprtext.splitlines()
            errors = [line[1:].strip() for line in lines if line.startswith("E ")]
            self.outcome = (event, " ".join(errors or lines))


def run_tests(
    session: Session, root: Path, files: Iterable[Path], wanted: Callable[[str], bool]
) -> None:
    options = ["-qs", "--tb=short", "--noconftest", "-pno:cacheprovider", "-pno:faulthandler"]
    arguments = [*options, f"--rootdir={root}", *map(str, files)]
    status = pytest.main(arguments, plugins=[Recorder(session, wanted)])
    codes = pytest.ExitCode
    if status not in (codes.OK, codes.TESTS_FAILED, codes.NO_TESTS_COLLECTED):
        raise RuntimeError(f"pytest could not run the tests: {status!r}")
