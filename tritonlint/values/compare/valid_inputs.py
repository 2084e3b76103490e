"""What is known of a graph's integer inputs before any sample has failed an assert."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.interface import Interface, examples
from tritonlint.values.evaluate.inputs import InputRanges, bit_of
from tritonlint.values.evaluate.tensors import Bindings, tensors_of

_WRAPS = re.compile(r"\b(?:index|index_put|index_fill|take|put)_?\b")
_BLOCK_LIST = re.compile(r"(arg_(?:FULL_)?(?:KV|Q))_IDX")


def known_ranges(interface: Interface, before: Program) -> InputRanges:
    graph, bits = interface.graphs[0], {each.storage: bit_of(at) for at, each in enumerate(interface.tensors(0))}
    launches, bindings = graph.all(Launch), Bindings(graph, examples(graph))
    # For `gather`, `scatter` and the like, torch allows no negative index.
    wrapping = {
        bits.get(tensor.storage, 0)
        for launch in launches
        if any(map(_WRAPS.search, before.provenance(launch.kernel, launch).aten_ops))
        for tensor in tensors_of(launch)
    }
    bounds = {
        bits[storage]: bound
        for launch in launches
        for storage, bound in _block_masks(launch, bindings)
        if storage in bits
    }
    return InputRanges(bounds, natural=sum(bounds), wrapping=sum(wrapping))


def _block_masks(launch: Launch, bindings: Bindings) -> Iterator[tuple[Storage, int]]:
    """Flex attention checks neither its lists of blocks nor their lengths."""
    tensors = {name: each.value for name, each in launch.arguments.items() if isinstance(each.value, Tensor)}
    for name, blocks in tensors.items():
        match = _BLOCK_LIST.fullmatch(name)
        if match and (lengths := tensors.get(f"{match[1]}_NUM_BLKS")) and blocks.shape:
            count = max(int(bindings.number(blocks.shape[-1])), 1)
            yield from ((blocks.storage, count), (lengths.storage, count + 1))
