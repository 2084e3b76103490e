"""What a run finds. Lines and columns count from 1 in the file as it was given; end columns are exclusive."""

from __future__ import annotations

import os
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tritonlint.coverage import Coverage
from tritonlint.value_verdicts import GraphVerdict
from tritonlint.verdicts import Verdict

Severity = Literal["error", "warning"]
# From the worst down: what nobody notices does more harm than what stops the program.
Consequence = Literal["corrupted-memory", "wrong-numbers", "crash", "will-not-compile"]
_RULE_MODULES = pkgutil.iter_modules([os.path.join(os.path.dirname(__file__), "rules")])
_NOT_RULES = ("base", "repro")
RULES = tuple(sorted(module.name.replace("_", "-") for module in _RULE_MODULES if module.name not in _NOT_RULES))


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a count as messages spell it, such as "1 launch" or "1,368 launches"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


class InputError(ValueError):
    """A setting, an option or a file that cannot be used. The message is meant for the user."""


@dataclass(frozen=True)
class Place:
    """A stretch of a file that a finding points at."""

    line: int
    column: int
    end_line: int
    end_column: int
    label: str
    source: str  # the code on `line`, without any log prefix
    source_column: int = 1  # the column at which `source` starts in the file
    path: str | None = None  # only for a related place in another file than the finding's


@dataclass(frozen=True)
class Verification:
    """What `--verify` saw when it tried a finding."""

    status: Literal["confirmed", "not-reproduced", "not-run"]
    detail: str


@dataclass(frozen=True)
class Finding:
    """One fault, at its root cause. docs/reference/json.md explains the fields."""

    rule: str
    severity: Severity
    path: str
    place: Place
    kernel: str | None
    message: str
    help: str
    related: tuple[Place, ...] = ()
    witness: dict[str, Any] | None = None
    aten_ops: tuple[str, ...] = ()
    user_source: str | None = None
    verification: Verification | None = None
    consequence: Consequence | None = None
    fused_with: tuple[str, ...] = ()  # other lines of the model in the same kernel, spelled like `user_source`
    program: str | None = None  # in a sweep, the program that was compiled
    reproducer: str | None = None  # and its few lines of PyTorch
    count: int = 1  # how often the fault shows: once for each wrong place, at each launch
    # If an earlier launch of the kernel has a like fault with other numbers, the line and column of that finding.
    follows: tuple[int, int] | None = field(default=None, repr=False)
    # What tells the fault from others in its kernel, where its line would not. The fingerprint takes it instead.
    identity: tuple[str, ...] = field(default=(), repr=False)
    # What `--verify` needs to stage the fault; rules/repro/evidence.py describes it. Not part of the public API.
    evidence: dict[str, Any] | None = field(default=None, repr=False, compare=False)

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def column(self) -> int:
        return self.place.column


@dataclass(frozen=True)
class Access:
    """One load, store or atomic in the text, at one launch; or, with a `rule`, that rule's claim about it."""

    kernel: str
    line: int
    kind: str
    pointer: str | None  # the kernel's parameter
    source: str
    verdict: str  # the value of a `Verdict`
    reason: str  # why it is unknown, or proved only at the example sizes
    aten_ops: tuple[str, ...] = ()
    rule: str | None = None
    path: str | None = None  # only if `line` is in another file than the one that was linted


@dataclass(frozen=True)
class Skip:
    """Generated code that could not be read or analysed, or a file that could not be opened."""

    path: str
    reason: str
    internal: bool = False  # the fault is tritonlint's own
    program: str | None = None  # in a sweep, the program that could not be compiled


@dataclass(frozen=True)
class SuspectInput:
    """An input of a graph, under the wrapper's name for it."""

    name: str
    dtype: str | None
    shape: tuple[str, ...] | None
    first_use: str | None  # the first line of the model that uses it


@dataclass(frozen=True)
class Suspect:
    """A kernel, a call or a wrapper that could be behind a crash."""

    path: str
    line: int | None
    reason: str  # a predicate, such as "has this assert"
    kernel: str | None = None
    operator: str | None = None
    user_source: str | None = None
    limit: str | None = None  # that an index must stay below
    inputs: tuple[SuspectInput, ...] = ()  # that the tested values come from
    computed_by: tuple[str, ...] = ()  # the kernels and operators between those inputs and the test


@dataclass(frozen=True)
class Crash:
    """A known message in a log, explained. docs/reference/json.md explains the fields."""

    kind: str
    path: str
    line: int
    logged: str
    headline: str
    meaning: str
    details: dict[str, str]
    suspects: tuple[Suspect, ...]
    steps: tuple[str, ...]
    fails: bool  # whether it fails the run


@dataclass(frozen=True)
class AccessBounds:
    """The lowest and highest offset of one access, and the extent of its buffer.

    They count elements from the start of the buffer, as text that `sympy.sympify` reads, or are None where unknown.
    """

    path: str | None  # only if it is another than the report's
    line: int
    kernel: str
    launch_line: int
    kind: str
    pointer: str | None
    low: str | None
    high: str | None
    extent: str | None
    exact: bool  # at the example sizes, some lane is at `low` and some at `high`


@dataclass(frozen=True)
class SizeFault:
    """The value of a size at which a rule finds a fault."""

    value: int
    finding: Finding
    bound: str | None = None  # the inequality in all the sizes that it breaks


@dataclass(frozen=True)
class SizeBounds:
    """How large one dynamic size may grow. The sizes that are tied to it move along, and the others stay put."""

    name: str
    meaning: str
    spelling: str  # for `--size`
    is_users_name: bool  # whether `spelling` is the user's own, and not the wrapper's
    example: int | None  # None for a size that comes from data, which has nothing of what follows
    is_used: bool = True  # whether any launch or buffer depends on it
    follows: str | None = None  # an earlier size that moves it, and whose search gave its values
    held: dict[str, int] = field(default_factory=dict)  # the sizes that stay put meanwhile
    admitted: tuple[int, int | None] | None = None  # the least, and the most if any; None if no guards are known
    safe_from: int | None = None  # the example, if the next two values do not hold for the sizes below it
    no_fault_up_to: int | None = None
    proved_up_to: int | None = None
    unproved: str | None = None  # why the rest is not proved
    # What keeps it from growing further: "fault", "guards", "export", "check", "32-bit", "memory" or "nothing".
    ends_with: str | None = None
    fault: SizeFault | None = None  # just above `no_fault_up_to`
    fault_below: SizeFault | None = None  # below `safe_from`


@dataclass(frozen=True)
class GraphBounds:
    """What `tritonlint bounds` says of one graph."""

    guards: list[list[str]]  # for each cache entry
    sizes: list[SizeBounds]
    accesses: list[AccessBounds]  # with `Options.list_accesses`
    undecided: str | None = None  # something that was skipped, or is unknown even at the example
    findings: int = 0  # those of the lint
    is_recorded: bool = False  # it is the record of one launch
    is_exported: bool = False
    lacks_guards: bool = False  # none were read, though they were not to be ignored
    model: str | None = None  # the user's file

    def with_faults(self, change: Callable[[Finding], Finding]) -> GraphBounds:
        """Return a copy in which the finding of each size's fault has been changed."""

        def changed(fault: SizeFault | None) -> SizeFault | None:
            return replace(fault, finding=change(fault.finding)) if fault else None

        sizes = [replace(size, fault=changed(size.fault), fault_below=changed(size.fault_below)) for size in self.sizes]
        return replace(self, sizes=sizes)


_VERDICTS = [verdict.value for verdict in Verdict]


def _no_verdicts() -> dict[str, int]:
    return dict.fromkeys(_VERDICTS, 0)


@dataclass
class FileReport:
    """What was checked in one file, and with which verdicts."""

    path: str
    kernels: int = 0
    kernels_without_launch: int = 0
    launches: int = 0
    accesses: dict[str, int] = field(default_factory=_no_verdicts)
    # The unknown accesses and claims; with `Options.list_accesses`, all of them.
    listed: list[Access] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # neither findings nor skips
    claims: dict[str, dict[str, int]] = field(default_factory=dict)  # by rule, then by verdict
    example_only: dict[str, int] = field(default_factory=dict)  # the accesses proved at the example, by reason
    unanswered: list[str] = field(default_factory=list)  # asked for and not judged, as a size that guards rule out
    extern_calls: int = 0  # of torch's own operators, whose insides are not judged
    custom_calls: int = 0  # of any other operator
    cpu_kernels: int = 0  # calls of kernels in C++, which are not analysed
    bounds: list[GraphBounds] = field(default_factory=list)  # with `Options.bounds`
    program: str | None = None

    def count(self, verdict: Verdict, reason: str = "", *, rule: str | None = None) -> None:
        """Count one access or, with `rule`, one claim of that rule."""
        if rule:
            if rule not in self.claims:
                self.claims[rule] = _no_verdicts()
            self.claims[rule][verdict] += 1
            return
        self.accesses[verdict] += 1
        if verdict == Verdict.PROVED_AT_EXAMPLE:
            self.example_only[reason] = self.example_only.get(reason, 0) + 1


@dataclass
class Report:
    """The result of a run. Its properties add up the files."""

    findings: list[Finding] = field(default_factory=list)
    files: list[FileReport] = field(default_factory=list)  # those that hold generated code
    skipped: list[Skip] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # about the run as a whole
    crashes: list[Crash] = field(default_factory=list)  # that the logs among the input show
    values: list[GraphVerdict] | None = None  # None unless they were compared
    coverage: Coverage | None = None  # None unless the input is the folder of a run

    @property
    def accesses(self) -> dict[str, int]:
        return {verdict: sum(file.accesses[verdict] for file in self.files) for verdict in _no_verdicts()}

    @property
    def claims(self) -> dict[str, dict[str, int]]:
        totals: dict[str, dict[str, int]] = {}
        for file in self.files:
            for rule, counts in file.claims.items():
                total = totals.setdefault(rule, _no_verdicts())
                for verdict in total:
                    total[verdict] += counts[verdict]
        return dict(sorted(totals.items()))

    @property
    def value_counts(self) -> dict[str, int]:
        verdicts = [graph.verdict for graph in self.values or ()]
        return {verdict: verdicts.count(verdict) for verdict in ("same", "differs", "unknown")}

    @property
    def kernels_without_launch(self) -> int:
        return sum(file.kernels_without_launch for file in self.files)

    @property
    def kernels(self) -> int:
        return sum(file.kernels for file in self.files)

    @property
    def launches(self) -> int:
        return sum(file.launches for file in self.files)
