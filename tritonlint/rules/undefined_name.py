"""undefined-name: a wrapper or a kernel uses a name that is not bound."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.core.graph.events import UnboundName
from tritonlint.core.graph.graph import Graph
from tritonlint.core.language.refusals import Refused
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.refusals import reports_refusals
from tritonlint.rules.base.registry import checks_graph
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan

NAME = "undefined-name"
reports_refusals(NAME, Refused.NAME, "Define the name before this line, and outside any loop that ends before it.")


class WrapperName(Evidence, tag="wrapper-name"):
    name: str
    needs_wrapper = True

    def plan(self) -> Plan:
        return run_wrapper(self.scene, "check_name", name=self.name)


@checks_graph
def check(graph: Graph) -> Iterator[Issue]:
    """Report only the first unbound name, since the wrapper raises there."""
    if not (unbound := graph.all(UnboundName)):
        return
    first, *later = unbound
    if first.deleted_at:
        message = f"`{first.name}` is used after it was deleted"
        fix = "The buffer is freed too early; move its `del` after this line."
    else:
        message = f"`{first.name}` is not defined in the wrapper"
        fix = "Bind the name before this line."
    issue = Issue(
        rule=NAME,
        severity="error",
        consequence="crash",
        site=first.site,
        label="used here",
        message=message,
        help=fix,
        evidence=WrapperName(Scene(), first.name),
    )
    if first.deleted_at:
        issue.add_related(first.deleted_at, "deleted here")
    for other in later:
        issue.add_related(other.site, f"`{other.name}` is undefined here too")
    yield issue
