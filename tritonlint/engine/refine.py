"""Collects what the rest of a graph tells about a launch's arguments, so that the launch can be judged again.

A kernel alone cannot know that its indices come from `topk` over 50 elements, and so lie in 0..49. Nor does it know how
large an operator's result is. Finding that out is slow, so it is done only for a launch with unknown accesses.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from tritonlint.analysis.dataflow.contents import Held, Integers
from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.dataflow.results import Results
from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import BY_SIGNATURE, DType
from tritonlint.core.graph.events import Launch, View
from tritonlint.core.graph.facts import Buffer, Contents, LaunchFacts
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.core.graph.sizes import Size, compute
from tritonlint.rules.base.claims import Claim
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.judge import Judgement
from tritonlint.verdicts import Verdict

_Key = TypeVar("_Key")
_FROM_VIEWS = "assuming that an operator's result is as large as the wrapper's views of it"
_AT_EXAMPLE = "the range of the integers that it reads is known only at the example sizes"


class KnownBuffer(NamedTuple):
    extent: Size  # in bytes; None if only its contents are known
    dtype: DType
    contents: Contents | None


@dataclass
class Refinement:
    """What is known of one launch's buffers beyond its facts."""

    buffers: dict[str, KnownBuffer] = field(default_factory=dict)  # by parameter
    caveats: list[str] = field(default_factory=list)  # why a proof with them is not one for all sizes
    is_exact: bool = True  # otherwise a buffer may be larger, so that no witness counts

    def applied_to(self, facts: LaunchFacts) -> LaunchFacts:
        arguments = dict(facts.arguments)
        for name, known in self.buffers.items():
            if isinstance(old := arguments.get(name), Buffer):
                extent = known.extent if old.extent is None else old.extent
                arguments[name] = old._replace(
                    extent=extent, dtype=known.dtype, contents=old.contents or known.contents
                )
        return facts._replace(arguments=tuple(arguments.items()))

    def new_issues(self, again: Judgement) -> list[Issue]:
        """Return the issues of the second judgement that rest on an extent which is known now."""
        return [issue for issue in again.issues if self._is_believed(issue.parameter)]

    def improved(self, first: Judgement, again: Judgement) -> Judgement:
        """Return the first judgement, with its unknown verdicts replaced by those of the second."""
        accesses = self._improved(first.accesses, again.accesses)
        return replace(first, accesses=accesses, claims=self._improved(first.claims, again.claims))

    def _improved(self, old: dict[_Key, Claim], new: dict[_Key, Claim]) -> dict[_Key, Claim]:
        better = dict(old)
        for key, claim in new.items():
            if key not in old or old[key].verdict is not Verdict.UNKNOWN:
                continue
            if claim.verdict is Verdict.PROVED and self.caveats:
                better[key] = claim.only_at_example(self.caveats[0])
            elif claim.verdict is not Verdict.VIOLATED or self._is_believed(claim.pointer):
                better[key] = claim
        return better

    def _is_believed(self, parameter: str | None) -> bool:
        """Whether a witness on this argument counts."""
        is_sized = parameter in self.buffers and self.buffers[parameter].extent is not None
        return is_sized and self.is_exact and not self.caveats


class Refiner:
    """Makes the refinements for the launches of one graph."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._results = Results(history.graph)
        self._integers = Integers(history, self._results)
        self._views: dict[Storage, list[Tensor]] = defaultdict(list)
        for event in history.graph.all(View):
            self._views[event.view.storage].append(event.view)

    def refinement_of(self, launch: Launch) -> Refinement:
        refinement = Refinement()
        for name, argument in launch.arguments.items():
            tensor, declared = argument.value, BY_SIGNATURE.get(launch.kernel.meta.signature.get(name, "")[1:])
            if not isinstance(tensor, Tensor) or tensor.storage.spoiled or not (dtype := tensor.dtype or declared):
                continue
            count = self._elements_in_storage(tensor, refinement) if tensor.storage.extent is None else None
            held = self._integers_in(launch, name, dtype)
            if count is not None or held:
                contents = Contents(held.low, held.high) if held else None
                refinement.buffers[name] = KnownBuffer(compute("mul", count, dtype.size), dtype, contents)
            if held and not held.at_all_sizes:
                refinement.caveats.append(_AT_EXAMPLE)
        return refinement

    def _elements_in_storage(self, tensor: Tensor, refinement: Refinement) -> Size:
        """Return the size of an operator's result, and note in the refinement how sure that is."""
        storage = tensor.storage
        if tensor.dtype is not storage.unit or storage.allocated:
            return None
        count, is_exact = self._results.extent(storage)
        if count is None and storage not in self._history.inputs:
            count = self._end_of_views(tensor)
            if count is not None:
                refinement.caveats.append(_FROM_VIEWS)
        if count is not None and not is_exact:
            refinement.is_exact = False
        return count

    def _end_of_views(self, tensor: Tensor) -> Size:
        """Return how far the wrapper's views of a tensor's storage reach."""
        furthest: Size = None
        for view in self._views[tensor.storage]:
            if view.shape is not None and view.strides is not None and view.dtype is tensor.dtype:
                end = compute("add", view.offset, sizes.reach(view.shape, view.strides))
                if end is not None:
                    furthest = end if furthest is None else compute("max", furthest, end)
        return furthest

    def _integers_in(self, launch: Launch, parameter: str, dtype: DType) -> Held | None:
        """Return the range that every access through this parameter finds, if that says more than its type."""
        if not dtype.is_integer:
            return None
        uses = [use for use in self._history.uses_of(launch) if use.touch and use.touch.parameter == parameter]
        ranges = {self._integers.read_by(use) if use.reads else None for use in uses}
        held = ranges.pop() if len(ranges) == 1 else None
        return held if held and (held.low, held.high) != (dtype.low, dtype.high) else None
