"""The hooks of `pytest --tritonlint`: lint what each test compiled."""

from __future__ import annotations

import tempfile
import traceback
from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from tritonlint.config import Config, ConfigError, load_config, parse_rules
from tritonlint.gate.baseline import BaselineError, new_findings, read_baseline
from tritonlint.gate.occurrences import Counts
from tritonlint.gate.recorder import Recorder, Recording
from tritonlint.report import concise, full
from tritonlint.report.view import View
from tritonlint.report.wording import counted
from tritonlint.results import RULES, Report


class LintingHooks:
    def __init__(self, pytest_config: pytest.Config) -> None:
        try:
            self._config = load_config(start=str(pytest_config.invocation_params.dir))
            baseline = pytest_config.getoption("tritonlint_baseline") or self._config.baseline
            self._known = read_baseline(baseline) if baseline else Counts()
        except (ConfigError, BaselineError) as error:
            raise pytest.UsageError(f"tritonlint: {error}") from None
        self._recorder = Recorder()
        pytest_config.add_cleanup(self._recorder.close)
        self._compiled_on_import: dict[Path, Recording] = {}
        self._totals: Counter[str] = Counter()
        self._remarks: dict[str, list[str]] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        yield
        if (recording := self._recorder.take()).wrappers:
            self._compiled_on_import.setdefault(collector.path, Recording()).add(recording)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        # What fixtures compile waits for the end of the call, or for the teardown if there is no call.
        recording = Recording() if call.when == "setup" else self._take_recording(item)
        failure, outcome = self._judge(item, recording)
        raised = None
        if failure and (call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception)):
            # As an exception of the test, so that xfail, reruns and reporters treat it like any other.
            try:
                pytest.fail(failure, pytrace=False)
            except pytest.fail.Exception:
                call.excinfo = raised = pytest.ExceptionInfo.from_current()
        report = (yield).get_result()
        if failure and call.excinfo is not raised:
            report.sections.append(("tritonlint", failure))
        if outcome:
            report.tritonlint = outcome  # xdist carries a report's attributes to the controller

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if outcome := getattr(report, "tritonlint", None):
            self._totals.update(outcome["totals"])
            if outcome["remarks"]:
                self._remarks.setdefault(report.nodeid, []).extend(outcome["remarks"])

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("tritonlint")
        for test, remarks in sorted(self._remarks.items()):
            terminalreporter.line("\n  ".join([test, *remarks]))
        nouns = ("wrapper", "kernel", "error", "warning")
        terminalreporter.line("Linted " + ", ".join(counted(self._totals[noun], noun) for noun in nouns))

    def _take_recording(self, item: pytest.Item) -> Recording:
        recording = self._recorder.take()
        for path in [path for path in self._compiled_on_import if item.path.is_relative_to(path)]:
            recording.add(self._compiled_on_import.pop(path))
        return recording

    def _judge(self, item: pytest.Item, recording: Recording) -> tuple[str | None, dict[str, Any] | None]:
        """Why the test fails, if it does; and what the summary at the end should say."""
        if self._recorder.torch_is_unsupported:
            return "tritonlint cannot see what this torch release compiles; use `tritonlint run`", None
        if not recording.wrappers:
            return None, None
        try:
            config = _with_markers(self._config, item)
        except ConfigError as error:
            return f"tritonlint_ignore: {error}", None
        try:
            report = _lint(recording, _new_folder(item.config), config)
        except Exception:  # out of a hook, it would end the whole session
            return f"tritonlint could not lint what this test compiled:\n{traceback.format_exc()}", None
        selected = config.selected(report.findings)
        report = replace(report, findings=new_findings(self._known, selected))
        view = View(config.show_unknown, config.strict, baselined=len(selected) - len(report.findings))
        totals = Counter({"wrapper": len(recording.wrappers), "kernel": report.kernels})
        totals.update(finding.severity for finding in report.findings)
        outcome: dict[str, Any] = {"totals": dict(totals), "remarks": []}
        if any(map(config.fails, report.findings)) or (config.strict and report.skipped):
            return full.render(report, view), outcome
        if report.findings or report.skipped:
            outcome["remarks"] = concise.render(report, view).splitlines()[:-1]
        return None, outcome


def _with_markers(config: Config, item: pytest.Item) -> Config:
    for marker in item.iter_markers("tritonlint_ignore"):
        config = replace(config, ignore=config.ignore + (parse_rules(map(str, marker.args)) or RULES))
    return config


def _new_folder(pytest_config: pytest.Config) -> Path:
    """Among pytest's temporary folders, which outlive the run, so that reported paths can be opened."""
    factory: pytest.TempPathFactory | None = getattr(pytest_config, "_tmp_path_factory", None)
    return Path(tempfile.mkdtemp(prefix="tritonlint-", dir=factory.getbasetemp() if factory else None))


def _lint(recording: Recording, folder: Path, config: Config) -> Report:
    from tritonlint.engine.options import Options
    from tritonlint.engine.run import lint

    recording.save(folder)
    return lint([str(folder)], Options(cache_dir=config.cache_dir))
