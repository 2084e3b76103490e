"""Finds the findings, kernels and calls that could be behind a message, the likeliest first."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from tritonlint.core.aten import calls
from tritonlint.core.graph.events import Allocate, AssertLayout, Event, ExternCall, Input, Item, Launch
from tritonlint.core.graph.memory import Tensor
from tritonlint.engine.crashes import asserts
from tritonlint.engine.crashes.code import GeneratedCode, Wrapper, file_name, operator_of
from tritonlint.engine.crashes.origins import Read
from tritonlint.readers.crash_logs.row import Lead, Row
from tritonlint.readers.crash_logs.scanner import LoggedCrash
from tritonlint.results import Finding, Report, Suspect, counted
from tritonlint.verdicts import Verdict

_AT_RUN_TIME = ("crash", "corrupted-memory", "wrong-numbers")  # a read that is slightly outside may crash too


def suspects_of(crash: LoggedCrash, row: Row, report: Report, code: GeneratedCode) -> Iterator[Suspect]:
    if row.lead is Lead.ASSERT:
        yield from asserts.in_kernels(crash, code)
    elif row.lead is Lead.OPERATOR:
        yield from asserts.in_operators(row.operators, code)
    elif row.lead is Lead.LAYOUT:
        yield from _checked_tensors(crash, code)
    elif row.lead is Lead.STATEMENT:
        yield from _in_traceback(crash, code)
    elif row.lead in (Lead.COMPILATION, Lead.LAUNCH):
        yield from _findings(crash, report, ("crash",) if row.lead is Lead.LAUNCH else ("will-not-compile",))
        yield from _in_traceback(crash, code)
    elif row.lead is Lead.MEMORY:
        yield from _findings(crash, report, _AT_RUN_TIME)
        yield from _in_traceback(crash, code)
        yield from _not_proved(report, code)


def _is_named(crash: LoggedCrash, path: str) -> bool:
    return crash.generated is not None and file_name(crash.generated.path) == file_name(path)


def _findings(crash: LoggedCrash, report: Report, consequences: tuple[str, ...]) -> Iterator[Suspect]:
    def unlikeliness(finding: Finding) -> tuple[bool, bool, int, bool]:
        is_in_kernel = finding.kernel is not None and finding.kernel in (crash.details.get("kernel"), _launched(crash))
        rank = consequences.index(finding.consequence or "")
        return not is_in_kernel, not _is_named(crash, finding.path), rank, finding.severity != "error"

    for finding in sorted((found for found in report.findings if found.consequence in consequences), key=unlikeliness):
        reason = f"has the {finding.severity} {finding.rule}"
        yield Suspect(finding.path, finding.line, reason, finding.kernel, user_source=finding.user_source)


def _launched(crash: LoggedCrash) -> str | None:
    """Return the kernel that the traceback's statement launches or defines."""
    found = re.match(r"(\w+)(?:\.run\(| = async_compile\.)", crash.statement)
    return found[1] if found else None


def _in_traceback(crash: LoggedCrash, code: GeneratedCode) -> Iterator[Suspect]:
    """Yield what the traceback's frame in a wrapper does or, failing that, the kernel that the log names."""
    kernel = _launched(crash) or crash.details.get("kernel")
    is_found = False
    for wrapper in code.wrappers(lambda document: _is_named(crash, document.path)):
        assert crash.generated
        events = [event for event in wrapper.graph.events if event.site.statement.line == crash.generated.line]
        events += [launch for launch in wrapper.graph.all(Launch) if launch.kernel.name == kernel]
        for suspect in filter(None, (_at_statement(wrapper, event) for event in events[:1])):
            is_found = True
            yield suspect
    if kernel and not is_found:
        for wrapper in code.wrappers(lambda document: kernel in document.text):
            launches = [launch for launch in wrapper.graph.all(Launch) if launch.kernel.name == kernel]
            yield from (wrapper.suspect(launch, "has the name that the log gives") for launch in launches[:1])


def _at_statement(wrapper: Wrapper, event: Event) -> Suspect | None:
    if isinstance(event, Launch | ExternCall):
        return wrapper.suspect(event, "is where the traceback ends")
    if not isinstance(event, Allocate):
        return None
    tensor, later = event.tensor, wrapper.graph.events[wrapper.graph.events.index(event) :]
    reason = f"gets the new tensor, {tensor.dtype}[{', '.join(map(str, tensor.shape or ()))}]"
    user = next((other for other in later if any(given.storage is tensor.storage for given in _operands(other))), None)
    return wrapper.suspect(user, reason, event.site.statement.line) if user else None


def _operands(event: Event) -> list[Tensor]:
    if isinstance(event, Launch):
        return [argument.value for argument in event.arguments.values() if isinstance(argument.value, Tensor)]
    return [tensor for tensor, _ in calls.roles(event)] if isinstance(event, ExternCall) else []


def _not_proved(report: Report, code: GeneratedCode) -> Iterator[Suspect]:
    for file in report.files:
        unknown = [access for access in file.listed if access.verdict == Verdict.UNKNOWN and access.rule is None]
        first = {access.kernel: access for access in reversed(unknown)}
        for kernel, number in Counter(access.kernel for access in unknown).most_common():
            reason = f"has {counted(number, 'access', 'accesses')} not proved: {first[kernel].reason}"
            yield Suspect(first[kernel].path or file.path, first[kernel].line, reason, kernel)
    with_custom_calls = {file.path for file in report.files if file.custom_calls}
    for wrapper in code.wrappers(lambda document: document.path in with_custom_calls):
        custom = [call for call in wrapper.graph.all(ExternCall) if not calls.is_torchs_own(call)]
        for call in {operator_of(call): call for call in custom[::-1] if not calls.is_cpu_kernel(call)}.values():
            yield wrapper.suspect(call, "is a custom operator, whose kernels are not in the wrapper")
    for file in report.files:
        if number := file.accesses[Verdict.PROVED_AT_EXAMPLE]:
            reason = f"has {counted(number, 'access', 'accesses')} proved only at the example sizes; try --size"
            yield Suspect(file.path, None, reason)


def _checked_tensors(crash: LoggedCrash, code: GeneratedCode) -> Iterator[Suspect]:
    """Yield what made the tensor whose assert failed: known by the traceback, the operator, or the numbers."""
    named = list(code.wrappers(lambda document: _is_named(crash, document.path)))
    operator = ".".join(crash.details.get("operator", "").split(".")[:2])
    for wrapper in named or code.wrappers(lambda document: "assert_" in document.text):
        checks = [check for check in wrapper.graph.all(AssertLayout) if _fits(check, crash)]
        if named and crash.generated:
            checks = [check for check in checks if check.site.statement.line == crash.generated.line]
        elif "dim" not in crash.details:
            checks = []
        suspects = [suspect for check in checks if (suspect := _maker(wrapper, check))]
        if operator:
            made = (call for call in wrapper.graph.all(ExternCall) if operator_of(call) == operator)
            suspects = [suspect for suspect in suspects if suspect.operator == operator]
            suspects = suspects or [wrapper.suspect(call, "makes the tensor") for call in made]
        yield from suspects


def _fits(check: AssertLayout, crash: LoggedCrash) -> bool:
    """Whether an assert may expect the size and the stride that the message gives."""
    if "dim" not in crash.details:
        return True
    dim = int(crash.details["dim"][:9])
    if dim >= min(len(check.shape), len(check.strides)):
        return False
    pairs = (check.shape[dim], crash.details["size"]), (check.strides[dim], crash.details["stride"])
    return all(not isinstance(expected, int) or str(expected) == logged for expected, logged in pairs)


def _maker(wrapper: Wrapper, check: AssertLayout) -> Suspect | None:
    writers = wrapper.origins.writers(Read(check, check.tensor, None))
    while writers and isinstance(item := writers[0][0], Item):
        writers = wrapper.origins.writers(Read(item, item.source, None))
    maker = writers[0][0] if writers else None
    if isinstance(maker, Input):
        return replace(wrapper.suspect(check, "checks an input here"), inputs=(wrapper.described(maker, None),))
    return wrapper.suspect(maker, "makes the tensor") if isinstance(maker, ExternCall) else None
