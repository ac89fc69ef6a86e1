"""`pytest --clsan` fails each test that causes an error, and shows the finding there."""

import json
import os
from collections.abc import Generator
from typing import Any

import pytest

from clsan import _layer


class Findings:
    def __init__(self, fail_on_warnings: bool) -> None:
        # A file without a name needs no cleaning up, though the layer writes to it until the very end.
        self._descriptor = os.memfd_create("clsan")
        self.path = f"/proc/{os.getpid()}/fd/{self._descriptor}"
        self._offset = 0
        self._failing = {"error", "warning"} if fail_on_warnings else {"error"}
        self._outside_tests: list[dict[str, Any]] = []
        self._warned: list[str] = []
        self._has_run_tests = False

    def _take(self) -> list[dict[str, Any]]:
        _layer.checkpoint()
        written = os.pread(self._descriptor, os.fstat(self._descriptor).st_size - self._offset, self._offset)
        whole_lines = written[: written.rfind(b"\n") + 1]
        self._offset += len(whole_lines)
        return [record for record in map(json.loads, whole_lines.splitlines()) if "rule" in record]

    def _never_loaded(self) -> bool:
        return self._has_run_tests and not _layer.is_running() and self._offset == 0

    def pytest_collection_finish(self) -> None:
        self._outside_tests += self._take()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        self._has_run_tests = True
        findings = self._take()
        text = "".join(finding["text"] for finding in findings)
        fails = any(finding["severity"] in self._failing for finding in findings)
        if fails and not report.failed and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", text
        elif findings:
            report.sections.append(("clsan", text))
            if report.passed:
                self._warned.append(f"{item.nodeid}\n{text}")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._outside_tests += self._take()
        fails = any(finding["severity"] in self._failing for finding in self._outside_tests)
        if (fails or self._never_loaded()) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lines = self._warned + [f"outside any test\n{finding['text']}" for finding in self._outside_tests]
        if self._never_loaded():
            lines.append(_layer.NOT_LOADED)
        if lines:
            terminalreporter.section("clsan")
            terminalreporter.line("\n".join(lines))


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("clsan", "the OpenCL sanitizer; CLSAN_OPTIONS holds its other options")
    group.addoption("--clsan", action="store_true", help="fail the tests in which clsan finds an error")
    group.addoption("--clsan-fail-on-warnings", action="store_true", help="with --clsan, fail on its warnings too")


# Before any conftest.py, which may already use OpenCL.
@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    if not options.clsan:
        return
    if _layer.is_running():
        raise pytest.UsageError("--clsan: clsan was already running when pytest started")
    findings = Findings(options.clsan_fail_on_warnings)
    _layer.prepare_environment({"json": findings.path})
    early_config.pluginmanager.register(findings)
