"""What the rest of a program tells about a launch's arguments. Only a launch with unknown accesses is judged again."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeVar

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
_FROM_VIEWS = "this takes an operator's result to be as large as the wrapper's views of it"
_AT_EXAMPLE = "the range of the integers that it reads is known only at the example sizes"


@dataclass
class Hints:
    changes: dict[str, tuple[Size, DType, Contents | None]] = field(default_factory=dict)  # extent in bytes
    caveats: list[str] = field(default_factory=list)  # why a proof with them is not one for all sizes
    is_exact: bool = True  # otherwise a buffer may be larger, so that no witness counts

    def added_to(self, facts: LaunchFacts) -> LaunchFacts:
        arguments = dict(facts.arguments)
        for name, (extent, dtype, contents) in self.changes.items():
            if isinstance(old := arguments.get(name), Buffer):
                extent = extent if old.extent is None else old.extent
                arguments[name] = old._replace(extent=extent, dtype=dtype, contents=old.contents or contents)
        return facts._replace(arguments=tuple(arguments.items()))

    def news(self, judgement: Judgement) -> list[Issue]:
        """The issues that rest on an extent which is known now."""
        return [each for each in judgement.issues if self._is_believed(each.parameter)]

    def improved(self, old: dict[_Key, Claim], new: dict[_Key, Claim]) -> dict[_Key, Claim]:
        better = dict(old)
        for key, verdict in new.items():
            if key not in old or old[key].verdict is not Verdict.UNKNOWN:
                continue
            if verdict.verdict is Verdict.PROVED and self.caveats:
                better[key] = verdict._replace(verdict=Verdict.PROVED_AT_EXAMPLE, reason=self.caveats[0])
            elif verdict.verdict is not Verdict.VIOLATED or self._is_believed(verdict.pointer):
                better[key] = verdict
        return better

    def _is_believed(self, parameter: str | None) -> bool:
        """Whether a witness on this argument counts."""
        is_sized = parameter in self.changes and self.changes[parameter][0] is not None
        return is_sized and self.is_exact and not self.caveats


class SecondLook:
    def __init__(self, history: History) -> None:
        self._history, self._results = history, Results(history.graph)
        self._integers = Integers(history, self._results)
        self._views: dict[Storage, list[View]] = defaultdict(list)
        for event in history.graph.all(View):
            self._views[event.view.storage].append(event)

    def hints(self, launch: Launch) -> Hints:
        hints = Hints()
        for name, (tensor, _, _) in launch.arguments.items():
            declared = BY_SIGNATURE.get(launch.kernel.meta.signature.get(name, "")[1:])
            if not isinstance(tensor, Tensor) or tensor.storage.spoiled or not (dtype := tensor.dtype or declared):
                continue
            count = self._count(tensor, hints) if tensor.storage.extent is None else None
            held = self._held(launch, name) if dtype.is_integer else None
            if held and (held.low, held.high) == (dtype.low, dtype.high):
                held = None
            if count is not None or held:
                hints.changes[name] = compute("mul", count, dtype.size), dtype, held and Contents(*held[:2])
                hints.caveats += [_AT_EXAMPLE] * (held is not None and not held.at_all_sizes)
        return hints

    def _count(self, tensor: Tensor, hints: Hints) -> Size:
        """Of the elements in its storage."""
        storage = tensor.storage
        if tensor.dtype is not storage.unit or storage.allocated:
            return None
        count, is_exact = self._results.extent(storage)
        if count is None and storage not in self._history.inputs:
            for each in self._views[storage]:
                view = each.view
                if view.shape is not None and view.strides is not None and view.dtype is tensor.dtype:
                    end = compute("add", view.offset, sizes.reach(view.shape, view.strides))
                    count = end if count is None else count if end is None else compute("max", count, end)
            hints.caveats += [_FROM_VIEWS] * (count is not None)
        hints.is_exact &= is_exact or count is None
        return count

    def _held(self, launch: Launch, parameter: str) -> Held | None:
        reads = [use for use in self._history.uses_of(launch) if use.touch and use.touch.parameter == parameter]
        found = {self._integers.read_by(use) if use.reads else None for use in reads}
        return found.pop() if len(found) == 1 else None
