"""Says which outputs of two runs correspond, and compares all that a caller sees of them besides their values.

That is an output's presence, shape, type and device, the order of its strides, and whose memory it shares. Padding is
no difference: (64, 1) and (96, 1) are strides of one order.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.dtypes import torch_name
from tritonlint.core.graph.memory import Storage
from tritonlint.results import counted
from tritonlint.value_verdicts import Shown
from tritonlint.values.compare.sides import Output, OutputTensor, Pair, Returned, Run
from tritonlint.values.evaluate.strided import Strided

_LISTED_CELLS = 2**18  # larger views are taken to overlap if their spans do
_MOST_NEIGHBOURS = 64  # of the views of one storage, each is held against so many


class Mismatch(NamedTuple):
    output: Output
    before: Shown
    after: Shown
    is_certain: bool = True  # otherwise it rests on something that was only presumed


class Correspondence(NamedTuple):
    tensors: list[Output]  # those whose elements can be compared
    doubts: list[str]
    mismatch: Mismatch | None = None


def correspond(runs: Sequence[Run], pair: Pair) -> Correspondence:
    changed = [given for given in _inputs(pair) if any(run.changes(given) for run in runs)]
    # A C++ wrapper does not mention a last output that is None.
    counts = [max((at + 1 for at, value in enumerate(run.returned) if value is not None), default=0) for run in runs]
    returned = [_returned(number) for number in range(min(len(run.returned) for run in runs))]
    doubts = []
    if max(counts) > len(returned):
        doubts.append(
            f"one graph returns {counted(len(runs[0].returned), 'value')} and the other {len(runs[1].returned)}"
        )
        if not all(run.changes(output) for output in changed for run in runs):
            return Correspondence([], doubts)  # one graph may return an input's new value, for its caller to store
        if pair.has_fixed_count:
            extra = _returned(max(counts) - 1)
            old, new = (described(run.value(extra)) if extra.number < len(run.returned) else "absent" for run in runs)
            return Correspondence([], [], Mismatch(extra, old, new))
        returned = returned[:1]  # the others may have shifted
    shares = [_shared_memory(run, pair) for run in runs]
    comparable: list[Output] = []
    for output in returned:
        values = [run.value(output) for run in runs]
        if _is_one_made_up_result(*values) or (isinstance(values[0], OutputTensor) and values[0].is_opaque):
            continue
        is_fixed = pair.fixed_outputs is None or output.number < pair.fixed_outputs
        may_be_saved = pair.saves and output.number > 0
        # A saved size is as good as the user's own, as long as one release saves both.
        is_fixed |= not pair.may_reorder and all(isinstance(value, int | float) for value in values)
        mismatch = next(_mismatches(output, values), None)
        owners = [found[output.number] for found in shares]
        if not mismatch and owners[0] != owners[1] and not pair.has_reference:
            old, new = (f"in the memory of {owner.name}" if owner else "in memory of its own" for owner in owners)
            # Where the model returns an input that it has changed, AOTAutograd returns that input itself either way.
            mismatch = Mismatch(output, old, new, is_certain=not any(owner in changed for owner in owners))
        if mismatch:
            if is_fixed and mismatch.is_certain:
                return Correspondence([], [], mismatch)
            first, second = pair.side_names
            doubts.append(f"{output.name} is {mismatch.before} {first} and {mismatch.after} {second}")
            if may_be_saved:
                comparable = [earlier for earlier in comparable if earlier.number == 0]
                break
        if all(isinstance(value, OutputTensor) for value in values) and len(set(map(described, values))) == 1:
            comparable.append(output)
    return Correspondence([*comparable, *changed], doubts)


def _returned(number: int) -> Output:
    return Output(f"output {number}", False, number)


def _inputs(pair: Pair) -> list[Output]:
    """Lists the inputs that the caller may look at afterwards."""
    return [Output(f"input {name}", True, at) for at, name in enumerate(pair.input_names) if at not in pair.scratch]


def described(value: Returned | Strided) -> str:
    view = value.view if isinstance(value, OutputTensor) else value
    if not isinstance(view, Strided):
        return str(view)
    if view.is_complex:
        return f"complex{2 * view.dtype.bits}{list(view.shape[:-1])}"
    return f"{torch_name(view.dtype)}{list(view.shape)}"


def _is_one_made_up_result(old: Returned, new: Returned) -> bool:
    """Whether both return the same result of an unknown operator, whose type one of them does not state."""
    if not isinstance(old, OutputTensor) or not isinstance(new, OutputTensor) or old.view.dtype is new.view.dtype:
        return False
    is_same_result = old.made_up_from is not None and old.made_up_from == new.made_up_from
    return is_same_result and not (old.is_type_known and new.is_type_known) and old.view[2:] == new.view[2:]


def _mismatches(output: Output, values: Sequence[Returned]) -> Iterator[Mismatch]:
    old, new = values
    if isinstance(old, int | float) and isinstance(new, int | float):
        if old != new and (old == old or new == new):
            yield Mismatch(output, old, new)
        return
    if not isinstance(old, OutputTensor) or not isinstance(new, OutputTensor):
        if old != new:
            # A C++ wrapper returns a number as a tensor, and one that is only described may be anything.
            yield Mismatch(output, described(old), described(new), is_certain=old is None or new is None)
        return
    are_types_known = old.is_type_known and new.is_type_known
    if described(old) != described(new):
        yield Mismatch(output, described(old), described(new), are_types_known or old.view.shape != new.view.shape)
    if old.device and new.device and not _is_one_device(old, new):
        yield Mismatch(output, f"on {old.device}", f"on {new.device}")
    if old.are_strides_known and new.are_strides_known and _stride_order(old.view) != _stride_order(new.view):
        yield Mismatch(output, f"of strides {list(old.view.strides)}", f"of strides {list(new.view.strides)}")


def _is_one_device(old: OutputTensor, new: OutputTensor) -> bool:
    assert old.device and new.device
    kinds = {"cpu" if device.type == "pinned" else device.type for device in (old.device, new.device)}
    return len(kinds) == 1 and len({old.device.index, new.device.index} - {None}) <= 1


def _stride_order(view: Strided) -> list[bool]:
    """Says of each axis whether it is broadcast, and of each two which is the outer. Those of length 1 are neither."""
    strides = [stride for stride, length in zip(view.strides, view.shape, strict=True) if length > 1 and view.size]
    return [*(stride == 0 for stride in strides), *(a >= b for a, b in combinations(strides, 2))]


def _shared_memory(run: Run, pair: Pair) -> list[Output | None]:
    """Finds for each returned value the input or the earlier output that it overlaps, the first of several."""
    known = defaultdict[Storage, list[Output]](list)
    for given in _inputs(pair):
        known[run.view(given).storage].append(given)
    found: list[Output | None] = []
    for number, value in enumerate(run.returned):
        if not isinstance(value, OutputTensor):
            found.append(None)
            continue
        neighbours = known[value.view.storage]
        overlapping = (other for other in neighbours[:_MOST_NEIGHBOURS] if _overlap(run.view(other), value.view))
        found.append(next(overlapping, None))
        neighbours.append(_returned(number))
    return found


def _overlap(a: Strided, b: Strided) -> bool:
    starts, ends = ([getattr(view, end) * view.dtype.size for view in (a, b)] for end in ("offset", "reach"))
    if not a.size or not b.size or max(starts) >= min(ends):
        return False
    if starts[0] == starts[1] or a.dtype.size != b.dtype.size or a.size + b.size > _LISTED_CELLS:
        return True
    return bool(np.isin(a.cells(np.arange(a.size)), b.cells(np.arange(b.size))).any())
