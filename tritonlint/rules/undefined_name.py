"""undefined-name: a wrapper or a kernel uses a name that is not bound, or has too few or too many values to bind."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.core.graph.events import Miscount, PerhapsUnbound, UnboundName
from tritonlint.core.graph.graph import Graph
from tritonlint.core.language.refusals import Refused
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.refusals import reports_refusals
from tritonlint.rules.base.registry import checks_graph
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan

NAME = "undefined-name"
_FIXES = {
    "deleted": "The buffer is freed too early; move its `del` after this line.",
    "moved from": "`std::move` leaves the handle null. Use the variable that it was moved to.",
    "released": "`release()` leaves the handle null. Release it after this line, or make a new handle to the tensor.",
}
reports_refusals(NAME, Refused.NAME, "Define the name before this line, and outside any loop that ends before it.")


class WrapperName(Evidence, tag="wrapper-name"):
    name: str
    needs_wrapper = True

    def plan(self) -> Plan:
        return run_wrapper(self.scene, "check_name", name=self.name)


class ValueCount(Evidence, tag="value-count"):
    needs_wrapper = True

    def plan(self) -> Plan:
        return run_wrapper(self.scene, "check_value_count")


@checks_graph
def check(graph: Graph) -> Iterator[Issue]:
    """Report only the first fault of each kind, since the wrapper stops there."""
    for miscount in graph.all(Miscount)[:1]:
        yield Issue(
            rule=NAME,
            severity="error",
            consequence="crash",
            site=miscount.site,
            label="this raises",
            message=miscount.what,
            help="Compare what the partition or subgraph is given with what it unpacks, and likewise what it returns.",
            evidence=ValueCount(Scene()),
        )
    for uses in (graph.all(UnboundName), graph.all(PerhapsUnbound)):
        if uses:
            yield _issue(*uses)


def _issue(first: UnboundName | PerhapsUnbound, *later: UnboundName | PerhapsUnbound) -> Issue:
    message, fix = f"`{first.name}` is not defined in the wrapper", "Bind the name before this line."
    if first.deleted_at:
        message, fix = f"`{first.name}` is used after it was {first.how}", _FIXES[first.how]
    is_sure = isinstance(first, UnboundName)
    issue = Issue(
        rule=NAME,
        severity="error" if is_sure else "warning",
        consequence="crash",
        site=first.site,
        label="used here",
        message=message if is_sure else f"{message}, if that branch was taken or the loop has run before",
        help=fix,
        evidence=WrapperName(Scene(), first.name),
    )
    if first.deleted_at:
        issue.add_related(first.deleted_at, f"{first.how} here")
    for other in later:
        issue.add_related(other.site, f"`{other.name}` is undefined here too")
    return issue
