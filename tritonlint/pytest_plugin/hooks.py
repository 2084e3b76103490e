"""The hooks of `pytest --tritonlint`, which lint what each test compiled."""

from __future__ import annotations

import shutil
import tempfile
import traceback
from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from tritonlint.capture import inbox, mirror, settings, startup
from tritonlint.capture.no_gpu import NOTICE
from tritonlint.config import Config, ConfigError, load_config, parse_rules
from tritonlint.coverage import Coverage
from tritonlint.gate.baseline import BaselineError, new_findings, read_baseline
from tritonlint.gate.decision import decide
from tritonlint.gate.occurrences import Counts
from tritonlint.processes.workers import IsolatedWorkers
from tritonlint.report import concise, full
from tritonlint.report.coverage import totals_line, totals_of
from tritonlint.report.presentation import Presentation
from tritonlint.report.wording import against_eager, values_summary
from tritonlint.results import RULES, InputError, Report, counted

_NOTHING_SEEN = "No generated code was seen, so nothing was checked. Do these tests compile for a GPU?"


class LintingHooks:
    """The plugin's state in one process. Under xdist the workers lint, and the controller only adds up."""

    def __init__(self, pytest_config: pytest.Config) -> None:
        try:
            config = load_config(start=str(pytest_config.invocation_params.dir))
            baseline = pytest_config.getoption("tritonlint_baseline") or config.baseline
            self._known = read_baseline(baseline) if baseline else Counts()
        except (ConfigError, BaselineError) as error:
            raise pytest.UsageError(f"tritonlint: {error}") from None
        self._config = replace(
            config,
            fail_on=pytest_config.getoption("tritonlint_fail_on") or config.fail_on,
            values=pytest_config.getoption("tritonlint_values") or config.values,
        )
        self._pytest_config = pytest_config
        self._workers = _workers_for_values(pytest_config) if self._config.values else None
        self._inbox = Path(tempfile.mkdtemp(prefix="tritonlint-"))
        pytest_config.add_cleanup(lambda: shutil.rmtree(self._inbox, ignore_errors=True))
        self._compiled_on_import: list[tuple[Path, Path]] = []  # what was being collected, and the code's folder
        self._totals: Counter[str] = Counter()
        self._remarks: dict[str, list[str]] = {}  # by test: the findings and skips that did not fail it

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if not self._pytest_config.pluginmanager.has_plugin("dsession"):  # xdist's workers have inboxes of their own
            outer = settings.current()
            folders, values = (*outer.folders, str(self._inbox)), outer.values or self._config.values
            startup.start(outer._replace(folders=folders, coverage=True, values=values))
            self._pytest_config.add_cleanup(lambda: startup.start(outer))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        yield
        self._compiled_on_import += [(collector.path, folder) for folder in self._take_inbox()]

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        # What fixtures compile waits for the end of the call, or for the teardown if there is no call.
        folders = [] if call.when == "setup" else self._take_folders(item)
        failure, outcome = self._check(item, folders)
        raised = None
        if failure and (call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception)):
            # As an exception of the test, so that xfail, reruns and reporters treat it like any other.
            try:
                pytest.fail(failure, pytrace=False)
            except pytest.fail.Exception:
                call.excinfo = raised = pytest.ExceptionInfo.from_current()
        report = (yield).get_result()
        if failure and call.excinfo is not raised:  # the test failed by itself, and keeps its own exception
            report.sections.append(("tritonlint", failure))
        if outcome:
            report.tritonlint = outcome  # xdist carries a report's attributes to the controller

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if outcome := getattr(report, "tritonlint", None):
            self._totals.update(outcome["totals"])
            if outcome["remarks"]:
                self._remarks.setdefault(report.nodeid, []).extend(outcome["remarks"])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_worker = hasattr(session.config, "workerinput")
        if self._saw_nothing() and not is_worker and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = decide(Report(), self._config).status

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("tritonlint")
        if settings.current().gpu:
            terminalreporter.line(NOTICE)
        for test, remarks in sorted(self._remarks.items()):
            terminalreporter.line("\n  ".join([test, *remarks]))
        nouns = ("wrapper", "kernel", "error", "warning")
        terminalreporter.line("Linted " + ", ".join(counted(self._totals[noun], noun) for noun in nouns))
        if reached := totals_line(self._totals):
            terminalreporter.line(reached)
        if self._config.values:
            terminalreporter.line(values_summary(self._totals, self._totals["against eager"]).capitalize())
        if self._saw_nothing():
            terminalreporter.line(_NOTHING_SEEN, yellow=True, bold=True)

    def _saw_nothing(self) -> bool:
        return not self._totals["kernel"] and not self._pytest_config.getoption("collectonly")

    def _take_inbox(self) -> list[Path]:
        """Move what has arrived to a new folder, and return that as a list of one. Return no folder for nothing."""
        if not (arrived := inbox.arrived(self._inbox)):
            return []
        # Among pytest's temporary folders, which outlive the run, so that reported paths can be opened.
        factory: pytest.TempPathFactory | None = getattr(self._pytest_config, "_tmp_path_factory", None)
        folder = Path(tempfile.mkdtemp(prefix="tritonlint-", dir=factory.getbasetemp() if factory else None))
        inbox.take(arrived, folder)
        return [folder]

    def _take_folders(self, item: pytest.Item) -> list[Path]:
        """Return the folders of a test's code: what importing its file compiled, and what has arrived since."""
        own, others = [], []
        for collected, folder in self._compiled_on_import:
            if item.path.is_relative_to(collected):
                own.append(folder)
            else:
                others.append((collected, folder))
        self._compiled_on_import = others
        return own + self._take_inbox()

    def _check(self, item: pytest.Item, folders: list[Path]) -> tuple[str | None, dict[str, Any] | None]:
        """Lint a test's code. Return why the test fails, if it does, and what the final summary should say."""
        if mirror.torch_is_unsupported:
            return "tritonlint cannot see what this torch release compiles; use `tritonlint run`", None
        if not folders:
            return None, None
        try:
            config = _with_markers(self._config, item)
        except ConfigError as error:
            return f"tritonlint_ignore: {error}", None
        try:
            report = _lint(folders, config, self._workers)
        except Exception:  # out of a hook, it would end the whole session
            return f"tritonlint could not lint what this test compiled:\n{traceback.format_exc()}", None
        coverage = report.coverage or Coverage()
        # A test file may compile many functions that any one test does not call.
        coverage.functions = [function for function in coverage.functions if function.traced]
        reached = totals_of(coverage)
        if not (report.kernels or report.skipped or report.findings or report.values or coverage.unknown_reads):
            return None, {"totals": {"wrapper": len(report.files), **reached}, "remarks": []}  # a CPU graph, say
        selected = report.findings
        report = replace(report, findings=new_findings(self._known, selected))
        show_unknown = config.show_unknown or config.fail_on == "unknown"
        presentation = Presentation(show_unknown, config.fails_on_skips, baselined=len(selected) - len(report.findings))
        totals = Counter({"wrapper": len(report.files), "kernel": report.kernels})
        totals.update(finding.severity for finding in report.findings)
        totals.update({**report.value_counts, "against eager": against_eager(report)})
        totals.update(reached)
        outcome: dict[str, Any] = {"totals": dict(totals), "remarks": []}
        if (decision := decide(report, config)).status:
            return "\n".join([full.render(report, presentation), *decision.reasons]), outcome
        has_gaps = coverage.unknown_reads or any(function.fell_back for function in coverage.functions)
        if report.findings or report.skipped or report.value_counts["unknown"] or has_gaps:
            outcome["remarks"] = concise.render(report, presentation).splitlines()[:-1]  # all but the totals
        return None, outcome


def _workers_for_values(pytest_config: pytest.Config) -> IsolatedWorkers:
    """Return the process that runs graphs, for the whole session. It starts with the first graph."""
    from tritonlint.values.lint.run import torch_version
    from tritonlint.values.reference.checking import reference_workers

    try:
        torch_version()
    except InputError as error:
        raise pytest.UsageError(f"tritonlint: {error}") from None
    workers = reference_workers(1)
    pytest_config.add_cleanup(workers.__exit__)
    return workers


def _with_markers(config: Config, item: pytest.Item) -> Config:
    """Apply a test's `tritonlint_ignore` markers. One that names no rule ignores them all."""
    for marker in item.iter_markers("tritonlint_ignore"):
        config = replace(config, ignore=config.ignore + (parse_rules(map(str, marker.args)) or RULES))
    return config


def _lint(folders: list[Path], config: Config, workers: IsolatedWorkers | None) -> Report:
    from tritonlint.engine.options import Options
    from tritonlint.engine.run import lint

    options = Options(cache_dir=config.cache_dir, ignore_guards=config.ignore_guards)
    paths = [str(folder) for folder in folders]
    report = lint(paths, options)
    if config.values:
        from tritonlint.values.lint.run import with_values

        report = with_values(report, paths, options, workers=workers)
    return config.narrowed(report)
