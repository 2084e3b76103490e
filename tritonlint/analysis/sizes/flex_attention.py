"""States how the sizes of flex attention's inputs belong together, which torch's guards leave out.

For 2,048 queries in blocks of 128, `create_block_mask` makes tables of 16 rows. torch gives that 16 a symbol of its
own, so the guards also admit 2,049 queries with 16 rows, which no such mask has. A relation is assumed only if the
example has it, since a mask that was made by hand may have other shapes.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import Size

_LENGTH = -2  # the axis of the sequence, in a query, a key or a value


def block_mask_relations(graph: Graph, examples: Mapping[str, int]) -> tuple[Size, ...]:
    """Return the conditions on the sizes that hold for every mask that `create_block_mask` makes."""
    at_example = sizes.Terms(examples)
    relations: dict[Size, None] = {}
    for launch in graph.all(Launch):
        if not (launch.kernel.meta.is_template and "arg_KV_IDX" in launch.arguments):
            continue
        for given, needed in _sizes_that_match(launch):
            # A table that is larger than it has to be is taken to stay large enough.
            choices = (sizes.compute("eq", given, needed), sizes.compute("lt", sizes.compute("sub", needed, 1), given))
            for relation in choices if given != needed else ():
                names = sizes.names_in(relation)
                if names and names <= examples.keys() and at_example(relation) == 1:
                    relations[relation] = None
                    break
    return tuple(relations)


def _sizes_that_match(launch: Launch) -> Iterator[tuple[Size, Size]]:
    """Yield sizes of the template's arguments, each with what it should be."""

    def size(parameter: str, axis: int) -> Size:
        argument = launch.arguments.get(f"arg_{parameter}")
        shape = argument.value.known_shape if argument and isinstance(argument.value, Tensor) else None
        return shape[axis] if shape and len(shape) >= 3 else None

    stated = launch.kernel.meta.stated
    query_blocks = sizes.ceildiv(size("Q", _LENGTH), stated.get("SPARSE_Q_BLOCK_SIZE"))
    key_blocks = sizes.ceildiv(size("K", _LENGTH), stated.get("SPARSE_KV_BLOCK_SIZE"))
    yield size("V", _LENGTH), size("K", _LENGTH)
    yield size("V", 0), size("K", 0)
    # The backward kernel also has the transposed tables, with a row for each block of keys.
    for side, rows, columns in (("KV", query_blocks, key_blocks), ("Q", key_blocks, query_blocks)):
        for table in (side, f"FULL_{side}"):
            yield size(f"{table}_NUM_BLKS", -1), rows
            yield size(f"{table}_IDX", -2), rows
            yield size(f"{table}_IDX", -1), columns
            for axis in (0, 1):  # the batch and the heads
                yield size(f"{table}_NUM_BLKS", axis), size("KV_IDX", axis)
                yield size(f"{table}_IDX", axis), size("KV_IDX", axis)
    for axis in (0, 1):
        yield size("KV_IDX", axis), size("Q", axis)
