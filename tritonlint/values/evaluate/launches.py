"""One launch at given sizes: its arguments, its block sizes, its grid, and its programs in batches."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from tritonlint.analysis.symbolic.definition import Definition
from tritonlint.core.graph.dtypes import BY_SIGNATURE, I32, I64
from tritonlint.core.graph.facts import MOST_PROGRAMS, Buffer, Constant, GridTerms, LaunchFacts
from tritonlint.core.graph.memory import Storage
from tritonlint.core.graph.sizes import is_symbolic
from tritonlint.core.syntax.parse import parse_expression
from tritonlint.values.evaluate import accesses, arithmetic, layouts
from tritonlint.values.evaluate.batch import Batch, RunOptions, Tape
from tritonlint.values.evaluate.blocks import Aperture, Block, Pointers, Unusable, Value
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.helpers import ACROSS_PROGRAMS
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array, distinct
from tritonlint.values.evaluate.statements import StatementRunner
from tritonlint.values.evaluate.strided import Strided

_BATCH_LANES = 2**16  # their arrays stay in the processor's cache
_LARGEST_TILE = 2**18
_LEAST_WAVES = 4
_SCALES, _REDUCTION_SCALES = (1, 0.25, 2, 0.5), (1, 2, 0.5, 4)  # of the usual block sizes, by style
SMALLEST_BLOCKS = -1


class Dispatch:
    """`facts` has numbers for all its sizes; `given` has the tensors and the scalars."""

    def __init__(
        self, definition: Definition, facts: LaunchFacts, given: Mapping[str, Strided | int | float], style: int
    ) -> None:
        self.definition, self.given = definition, given
        self.constants: dict[str, Constant] = {**_block_sizes(definition, style), **dict(facts.constants)}
        self.facts = facts._replace(constants=tuple(self.constants.items()))
        self.grid = self._grid()
        self.count = math.prod(self.grid)
        text = "".join(each.text for each in definition.text.main.walk())
        self._row = self.grid[0] if any(name in text for name in ACROSS_PROGRAMS) else 1
        self._in_waves = style % 2 == 1

    @property
    def storages(self) -> list[Storage]:
        return list(dict.fromkeys(each.storage for each in self.given.values() if isinstance(each, Strided)))

    def _grid(self) -> tuple[int, ...]:
        def block(name: str) -> int:
            size = {"XBLOCK": 1, **self.definition.meta.stated, **self.constants}[name]
            if not isinstance(size, int | float):
                raise Unevaluated("the grid is not known")
            return int(size)

        grid = self.facts.grid
        try:
            counts = grid.formula(GridTerms(dict(grid.sizes), dict(grid.options), block)) if grid else []  # type: ignore[arg-type]
        except (KeyError, TypeError):
            counts = []
        numbers = tuple(max(each.programs, 0) for each in counts if isinstance(each.programs, int))
        if len(numbers) != len(MOST_PROGRAMS):
            raise Unevaluated("the grid is not known")
        return numbers

    def with_their_rows(self, programs: Array) -> Array:
        """Programs that wait for each other run together."""
        return np.ravel(distinct(programs // self._row)[:, None] * self._row + np.arange(self._row))

    def run(
        self,
        heap: Heap,
        circumstances: RunOptions,
        programs: Array | None = None,
        new_tape: Callable[[], Tape] | None = None,
    ) -> Iterator[Batch]:
        """Yields each batch when it has run. In waves, the last programs go first, which shows what rests on order."""
        count, work = self.count if programs is None else len(programs), circumstances.work
        most = math.ceil(count / _LEAST_WAVES) if self._in_waves else count
        lanes = self._lanes()
        scattered: dict[object, Array] = {}
        done = 0
        while done < count:
            size = min(max(min(_BATCH_LANES // lanes, most) // self._row, 1) * self._row, count - done)
            work.foresee(size * lanes)
            first, left = count - done - size if self._in_waves else done, work.left
            chosen = np.arange(first, first + size) if programs is None else programs[first : first + size]
            batch = Batch(self.definition, heap, circumstances, self.grid, chosen)
            batch.scattered, batch.tape = scattered, new_tape() if new_tape else None
            runner = StatementRunner(self.definition.text, batch, self._parameters(batch))
            batch.call = runner.call_helper
            runner.run_block(self.definition.text.main.body)
            batch.call = batch.refuse  # so that the arrays go at once, and not with a cycle
            yield batch
            done += size
            if size * batch.widest * 4 > _BATCH_LANES:
                work.foresee((left - work.left) * (count - done) // size // 2)
            lanes = max(lanes if self.definition.meta.tiled else 1, batch.widest)
        heap.settle(self.storages)

    def _lanes(self) -> int:
        """A guess, for the first batch."""
        blocks = {**self.definition.meta.stated, **self.constants}
        sizes = [size for name, size in blocks.items() if name.endswith("BLOCK") and isinstance(size, int) and size > 0]
        return min(math.prod(sizes), _LARGEST_TILE) if sizes and self.definition.meta.tiled else _BATCH_LANES // 4

    def _parameters(self, batch: Batch) -> dict[str, Value]:
        meta, names, buffers = self.definition.meta, dict[str, Value](), dict(self.facts.arguments)
        for name in meta.params:
            declared, value = meta.signature.get(name, ""), self.given.get(name)
            if isinstance(value, Strided):
                names[name] = self._tensor(batch, declared, value, buffers.get(name))
            elif name in self.constants:
                names[name] = _literal(self.constants[name])
            elif value is not None and name not in meta.constexprs:
                usual = arithmetic.type_of(value) if isinstance(value, float) else I64 if value > I32.high else I32
                names[name] = arithmetic.constant(batch, value, BY_SIGNATURE.get(declared, usual))
        for name, pointer in list(names.items()):
            if isinstance(pointer, Pointers) and (made := self.definition.conventions.host_descriptor(name)):
                runner = StatementRunner(self.definition.text, batch, names)
                shape, strides, block = ([runner.evaluate(parse_expression(each)) for each in part] for part in made)
                names[name] = Aperture(pointer, tuple(shape), tuple(strides), layouts.extents(block))
        return names

    def _tensor(self, batch: Batch, declared: str, view: Strided, buffer: object) -> Block | Pointers | Aperture:
        dtype = BY_SIGNATURE.get(declared.removeprefix("*"), view.dtype)
        if view.offset * view.dtype.size % dtype.size:
            raise Unevaluated("a misaligned pointer is not modelled")
        pointer = Pointers(view.storage, dtype, Block(I64, (), np.array([view.offset * view.dtype.size // dtype.size])))
        if declared in BY_SIGNATURE:  # a tensor on the host is passed by value
            return arithmetic.cast(batch, accesses.load(batch, pointer._replace(dtype=view.dtype)), dtype)
        if isinstance(buffer, Buffer) and buffer.descriptor:
            shape, strides, block = (tuple(map(_literal, part)) for part in buffer.descriptor)
            return Aperture(pointer, shape, strides, layouts.extents(block))
        return pointer


def _literal(constant: Constant) -> Value:
    return Unusable() if is_symbolic(constant) else constant


def _block_sizes(definition: Definition, style: int) -> dict[str, int]:
    """The usual ones, or by turns larger and smaller ones. For samples, a program takes few rows in long strides."""
    choices = definition.meta.choices
    stated = [size for name, size in definition.meta.stated.items() if name.endswith("BLOCK")]

    def pick(name: str, sizes: tuple[int, ...]) -> int:
        if style == SMALLEST_BLOCKS:
            wanted = 2**14 if name[0] == "R" else 64 if len(choices) == 1 and not stated else 1
        else:
            wanted = int(sizes[0] * (_REDUCTION_SCALES if name[0] == "R" else _SCALES)[style % len(_SCALES)])
        return min(sizes, key=lambda size: abs(size - wanted))

    picked = {name: pick(name, sizes) for name, sizes in choices.items()}
    fits = math.prod([*picked.values(), *stated]) <= _LARGEST_TILE or style == SMALLEST_BLOCKS
    return picked if fits else {name: sizes[0] for name, sizes in choices.items()}
