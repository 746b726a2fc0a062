"""Fails each test that has a finding, and puts the finding in its report."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from .log import Log

#: A report has no more findings than this. The command's summary lists them all.
MOST_SHOWN = 10
TITLE = "Hornito's findings"


class Verdicts:
    def __init__(self, log: Log) -> None:
        self._log = log

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Generator[None, object, None]:
        self._log.begin_test()
        yield

    # As the outermost wrapper, this sees a report after `xfail` has had its say.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report: pytest.TestReport = (yield).get_result()
        # What a fixture finds is kept for the call, so that the test still runs.
        if report.when == "setup" and report.passed:
            return
        findings = self._log.take()
        if report.when == "teardown":
            self._log.end_test()
        if findings:
            _fail(item, report, _text(findings))


def _text(findings: list[str]) -> str:
    shown = findings[:MOST_SHOWN]
    if len(findings) > MOST_SHOWN:
        shown.append(f"and {len(findings) - MOST_SHOWN} more")
    return "\n\n".join(shown)


def _fail(item: pytest.Item, report: pytest.TestReport, text: str) -> None:
    if report.failed:
        # The finding may be why the test failed, so both are shown.
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection(TITLE, text)  # type: ignore[union-attr]
        else:
            report.longrepr = f"{report.longrepr}\n\n{text}"
        return
    try:
        pytest.fail(text, pytrace=False)
    except pytest.fail.Exception:
        report.longrepr = item.repr_failure(pytest.ExceptionInfo.from_current())
    report.outcome = "failed"
    if hasattr(report, "wasxfail"):
        del report.wasxfail
