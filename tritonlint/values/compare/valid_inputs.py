"""Says what is known of a graph's integer inputs before any sample has failed an assert."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tritonlint.analysis.sizes.conditions import examples_of
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.interface import Interface
from tritonlint.values.evaluate.tensors import Bindings, tensors_of
from tritonlint.values.evaluate.valid_values import InputRanges, bit_of

_WRAPS = re.compile(r"\b(?:index|index_put|index_fill|take|put)_?\b")
_BLOCK_LIST = re.compile(r"(arg_(?:FULL_)?(?:KV|Q))_IDX")


def known_ranges(interface: Interface, before: Program) -> InputRanges:
    graph = interface.graphs[0]
    bits = {tensor.storage: bit_of(number) for number, tensor in enumerate(interface.tensors(0))}
    launches, bindings = graph.all(Launch), Bindings(graph, examples_of(graph))
    # Only these operators count a negative index from the end. For `gather` and the like, torch allows none.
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
    """Yield flex attention's lists of blocks and their lengths, each with its bound. The kernel checks neither."""
    tensors = {name: given.value for name, given in launch.arguments.items() if isinstance(given.value, Tensor)}
    for name, blocks in tensors.items():
        match = _BLOCK_LIST.fullmatch(name)
        if match and (lengths := tensors.get(f"{match[1]}_NUM_BLKS")) and blocks.shape:
            count = max(int(bindings.number(blocks.shape[-1])), 1)
            yield from ((blocks.storage, count), (lengths.storage, count + 1))
