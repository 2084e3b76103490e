"""Words the issue for a wrap, and finds the operation to blame for it.

A wrap is only observed at the end of a chain, such as the address `x0 + 768*x1`. The issue points at the first
operation of the chain whose exact result leaves its type, which here may be the product or the sum.
"""

from __future__ import annotations

import math
import re
from functools import partial
from typing import NamedTuple

from tritonlint.analysis.symbolic.record import Flow, MemoryAccess, Origin
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, conditions_of
from tritonlint.core.graph.kernels import Provenance
from tritonlint.core.graph.memory import Storage
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import wrapped
from tritonlint.core.prove.terms import Expr, Kind, Term, limits_of
from tritonlint.places import Site
from tritonlint.rules.base.consequences import elements_outside, of_wrong_arithmetic
from tritonlint.rules.base.hazards import Conditions
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.int32_overflow.shadow import Wrap

NAME = "int32-overflow"
_PASS_A_WRAP_ON = ("add", "sub", "mul", "tile", "within")
_LONGEST_QUOTE = 60
_SLACK = 2  # an offset may pass its buffer's size before a constant is taken off it
WIDEN = "Widen an operand with `.to(tl.int64)` before this operation."
# Each workaround is compiled and linted by benchmarks/reproducers/advice.py.
_IN_THE_MODEL = {
    "data": "In the model, convert the indices with `.long()`. Torch 2.16 still has this fault.",
    "position": "In the model, make the `arange` outside the compiled function and pass it in; `.long()` and "
    "`.clone()` on it change nothing. Torch 2.16 still has this fault.",
    "address": "In the model, slice or split the tensor outside the compiled function, so that no offset reaches 2^31.",
}


class Usage(NamedTuple):
    """Where a value that may have wrapped is used."""

    site: Site
    flow: Flow
    access: MemoryAccess | None  # None for a reduction
    becomes: str = ""  # "int64" or "float" for a value that is converted to that; "" for an address or a mask


def wrap_issue(run: KernelRun, hazard: Term, found: Counterexample, usage: Usage) -> Issue:
    from tritonlint.rules.base.quoted_bounds import quote

    witness, (low, high) = Witness(run, found.point), limits_of(hazard)
    origin = _first_to_leave_its_range(run, hazard, witness) or run.record.origins.get(hazard)
    site = origin.site if origin else usage.site
    term = origin.exact if origin else hazard.args[0]
    exact = witness.value(term)
    reach = quote(witness, term, _conditions_in_lane(run, term, usage, witness), low, high)
    saturates = hazard.args[3]
    on_machine = witness.number(hazard, machine=True) if saturates else wrapped(exact, low, high)

    is_narrowed = origin is not None and origin.narrows
    name = _name_of(run, origin, is_counter=hazard in usage.flow.counters) if origin else None
    fault = f"{name or 'the value'} is {exact} and {'is narrowed' if is_narrowed else 'wraps'} to {on_machine}"
    if origin:
        fault += origin.consequence
    if outside := elements_outside(usage.access, witness):
        fault += f", so the access lands {outside} elements outside its buffer"
    is_one_number = reach.low == reach.high and reach.condition is None
    bounds = f"its bounds are {reach.text}" if reach.text and not is_one_number else ""
    issue = Issue(
        rule=NAME,
        severity=found.severity,
        consequence=of_wrong_arithmetic(usage.access, witness),
        site=site,
        label=f"{exact} does not fit {origin.dtype if origin else 'its type'}",
        message=witness.sentence(fault, found, bound=bounds),
        help=_help(run, hazard, usage, is_offset=_is_about_a_buffers_size(witness, exact)),
        evidence=Wrap(witness.scene(site, witness.instance(usage.site, usage.access)), is_64_bits=high >= 2**32),
        parameter=usage.access.pointer.param if usage.access and usage.access.pointer else None,
        witness=witness.as_json(value=exact, wraps_to=on_machine, elements_outside=outside),
        caveat=partial(_eager_wraps_too, usage.becomes) if usage.becomes and not is_narrowed else None,
        bound=reach.condition,
    )
    issue.add_related(usage.site, f"it reaches this {usage.access.kind if usage.access else 'operation'}")
    return issue


def _first_to_leave_its_range(run: KernelRun, hazard: Term, witness: Witness) -> Origin | None:
    """Follow the operands that are out of range in the witness's lane, down to the innermost operation."""
    low, high = limits_of(hazard)
    innermost = None
    expr: Expr | None = hazard.args[0]
    while expr is not None:
        origin = run.record.origins.get(expr)
        if origin and (origin.dtype.low, origin.dtype.high) == (low, high):
            innermost = origin
        operands: tuple[Expr, ...] = ()
        if isinstance(expr, Term) and expr.op == "where":
            test, then, otherwise = expr.args
            operands = (then if witness.number(test) else otherwise,)
        elif isinstance(expr, Term) and expr.op in _PASS_A_WRAP_ON:
            operands = expr.args[:2]
        expr = next((operand for operand in operands if not low <= (witness.number(operand) or 0) <= high), None)
    return innermost


def _conditions_in_lane(run: KernelRun, term: Expr, usage: Usage, witness: Witness) -> Conditions:
    """Return those of the usage's conditions that hold in the witness's lane, which a wrapped mask may let through."""
    mask = usage.access.mask if usage.access else 1
    is_no_padding = (axis.live for axis in usage.flow.active_axes())
    conditions = build.conjuncts((*conditions_of(run, usage.flow, mask, term), *is_no_padding))
    return tuple(condition for condition in conditions if witness.number(condition))


def _name_of(run: KernelRun, origin: Origin, *, is_counter: bool) -> str | None:
    """Name a value by its variable, or by its own text if a person may have written that and it is short."""
    name = run.record.names.get(origin.exact)
    if name or run.meta.is_generated or origin.narrows:
        return name
    if is_counter:
        return "the loop's counter"
    statement, span = origin.site.statement, origin.site.span
    whole = statement.span(-1)
    if span == whole or span.line != span.end_line or span.end_column - span.column > _LONGEST_QUOTE:
        return None
    first_column = whole.column if span.line == whole.line else 1
    line = statement.text.split("\n")[span.line - whole.line]
    return f"`{line[span.column - first_column : span.end_column - first_column]}`"


def _is_about_a_buffers_size(witness: Witness, value: int) -> bool:
    """Whether a value may be an offset or a count of elements. A hash of positions is far larger than any tensor."""
    run = witness.run
    counts = [witness.number(count) for count in (*run.scalars.values(), *run.meta.stated.values())]
    extents = [witness.number(buffer.extent) for buffer in run.buffers.values()]
    return None in extents or any(abs(value) <= _SLACK * size for size in (*counts, *extents) if size)


def _help(run: KernelRun, hazard: Term, usage: Usage, *, is_offset: bool) -> str:
    if not run.meta.is_generated:
        return WIDEN
    if not usage.becomes and run.space.mentions(hazard, Kind.DATA):
        cause = "data"
    else:
        cause = "address" if is_offset and not usage.becomes else "position"
    return f"{_IN_THE_MODEL[cause]} In the kernel: {WIDEN.lower()}"


def _eager_wraps_too(becomes: str, origin: Provenance, _: Storage | None) -> str:
    surely_int64 = origin.index_types and not origin.casts_to_int32
    asked_for_int32 = "int32" in origin.index_types or (becomes == "float" and not surely_int64)
    return "if the program itself computes this in int32, it wraps in eager mode too" if asked_for_int32 else ""


def is_clearer(issue: Issue, other: Issue) -> bool:
    """Whether an issue of the same severity as another should take its place.

    It should if it comes at smaller sizes. And where two accesses share one offset, the one to name is the one whose
    pointer stands on the blamed line.
    """
    if issue.severity != other.severity:
        return False
    if _product_of_sizes(issue) != _product_of_sizes(other):
        return _product_of_sizes(issue) < _product_of_sizes(other)
    words = re.findall(r"\w+", issue.site.statement.text) if issue.site and issue.site == other.site else []
    return issue.parameter in words and other.parameter not in words


def _product_of_sizes(issue: Issue) -> float:
    sizes = (issue.witness or {}).get("sizes")
    return math.prod(sizes.values()) if isinstance(sizes, dict) else 1
