"""One launch at given sizes: its block sizes, its grid, and its programs in batches."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from itertools import islice, product

import numpy as np

from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.dtypes import BY_SIGNATURE
from tritonlint.core.graph.facts import MOST_PROGRAMS, Buffer, GridTerms, LaunchFacts, Scenario
from tritonlint.core.graph.memory import Storage
from tritonlint.core.graph.sizes import Size
from tritonlint.core.language.context import Cursor
from tritonlint.core.language.definition import Definition
from tritonlint.readers.inductor.helpers import ACROSS_PROGRAMS
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.kernel.batch import Batch, Tape
from tritonlint.values.evaluate.kernel.races import WriteLog
from tritonlint.values.evaluate.kernel.run import Arguments, run_batch
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array, distinct
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided

# The style in which a program takes few rows in long strides, so that a sampled element costs little.
SMALLEST_BLOCKS = -1
_BATCH_LANES = 2**16  # their arrays stay in the processor's cache
_LARGEST_TILE = 2**18
_LEAST_WAVES = 4
_SCALES, _REDUCTION_SCALES = (1, 0.25, 2, 0.5), (1, 2, 0.5, 4)  # of the usual block sizes, by style
_MOST_SETTINGS_TRIED = 64
# These spare most kernels a check. One that is missed makes a run stop as not evaluated, and never go wrong.
_MAY_DROP_SETTINGS = re.compile("static_assert|descriptor")
_MAY_MAKE_POINTERS = re.compile(r"pointer_type|\.to\(\w+\.(?:dtype|type)\b(?!\.)")
_WAITS_FOR_OTHERS = re.compile("|".join(ACROSS_PROGRAMS))


class Dispatch:
    """A launch that is ready to run. `facts` has numbers for all its sizes; `given` has its tensors and scalars."""

    def __init__(self, definition: Definition, facts: LaunchFacts, given: Arguments, style: int) -> None:
        self.definition, self.given = definition, given
        text = "\n".join(statement.text for statement in definition.text.statements())
        candidates = _with_block_sizes(definition, _with_arguments(definition, facts, given), style)
        self.facts = next(candidates)
        if (
            self.facts.constants != facts.constants
            and _MAY_DROP_SETTINGS.search(text)
            and not self._compiles(self.facts)
        ):
            self.facts = next(filter(self._compiles, candidates), self.facts)
        self._blocks = {**definition.meta.stated, **dict(self.facts.constants)}
        self.grid = self._grid()
        self.count = math.prod(self.grid)
        self._row = self.grid[0] if _WAITS_FOR_OTHERS.search(text) else 1  # the programs that must run together
        self._may_spin = "while" in text and ("atomic_" in text or "volatile" in text)
        self._may_make_pointers = bool(_MAY_MAKE_POINTERS.search(text))
        self._in_waves = style % 2 == 1
        self.log: WriteLog | None = None  # once it has been rehearsed

    @property
    def storages(self) -> list[Storage]:
        return list(dict.fromkeys(view.storage for view in self.given.values() if isinstance(view, Strided)))

    def _compiles(self, facts: LaunchFacts) -> bool:
        """Tells whether the tuner could launch the kernel with these block sizes."""
        run = run_kernel(self.definition, facts, Scenario())
        return not run.is_pruned and not run.record.refusals

    def _grid(self) -> tuple[int, ...]:
        def number(size: object) -> int:
            if not isinstance(size, int | float):
                raise KeyError(size)
            return int(size)

        def block(name: str) -> int:
            return number({"XBLOCK": 1, **self._blocks}[name])

        grid = self.facts.grid
        try:
            sizes = {name: number(size) for name, size in grid.sizes} if grid else {}
            counts = grid.formula(GridTerms(sizes, dict(grid.options), block)) if grid else []
        except KeyError:
            counts = []
        numbers = tuple(max(count.programs, 0) for count in counts if isinstance(count.programs, int))
        if len(numbers) != len(MOST_PROGRAMS):
            raise Unevaluated("the grid is not known")
        return numbers

    def with_their_rows(self, programs: Array) -> Array:
        """Returns these programs in order, with all that they wait for."""
        return np.ravel(distinct(programs // self._row)[:, None] * self._row + np.arange(self._row))

    def run(
        self,
        heap: Heap,
        options: RunOptions,
        programs: Array | None = None,
        new_tape: Callable[[], Tape] | None = None,
    ) -> Iterator[Batch]:
        """Runs all programs or the given ones, and yields each batch when it has run.

        In waves, there are several batches and the last programs go first, which shows what rests on their order.
        """
        count, work = self.count if programs is None else len(programs), options.work
        most = math.ceil(count / _LEAST_WAVES) if self._in_waves else count
        if (options.picks_an_order and self._may_spin) or (options.addresses and self._may_make_pointers):
            most = 1  # a batch would wait for its own programs, and its pointers must share a storage
        lanes, done, scattered = self._guessed_lanes(), 0, dict[object, Array]()
        while done < count:
            rows = max(min(_BATCH_LANES // lanes, most) // self._row, 1)
            size = min(rows * self._row, count - done)
            work.foresee(size * lanes)
            first, left = count - done - size if self._in_waves else done, work.left
            chosen = np.arange(first, first + size) if programs is None else programs[first : first + size]
            cursor = Cursor(self.definition.text.main)
            batch = Batch(
                heap, options, self.grid, chosen, cursor, scattered, new_tape() if new_tape else None, self.log
            )
            run_batch(self.definition, self.facts, self.given, batch)
            yield batch
            done += size
            if size * batch.widest * 4 > _BATCH_LANES:  # only a full batch tells what the others will cost
                work.foresee((left - work.left) * (count - done) // size // 2)
            lanes = max(lanes if self.definition.meta.tiled else 1, batch.widest)
        heap.settle(self.storages)

    def _guessed_lanes(self) -> int:
        """Returns how many lanes a program is taken to have, until a first batch has shown it."""
        blocks = (size for name, size in self._blocks.items() if name.endswith("BLOCK"))
        sizes = [size for size in blocks if isinstance(size, int) and size > 0]
        return min(math.prod(sizes), _LARGEST_TILE) if sizes and self.definition.meta.tiled else _BATCH_LANES // 4


def _with_arguments(definition: Definition, facts: LaunchFacts, given: Arguments) -> LaunchFacts:
    """Adds the arguments that the facts leave out, as they do where a kernel has no signature."""
    arguments: dict[str, Buffer | Size] = dict(facts.arguments)
    for name, value in given.items():
        if arguments.get(name) is not None:
            continue
        if not isinstance(value, Strided):
            arguments[name] = value
        elif definition.meta.signature.get(name) not in BY_SIGNATURE:
            arguments[name] = Buffer(len(arguments), None, None, value.dtype)
    return facts._replace(arguments=tuple(arguments.items()))


def _with_block_sizes(definition: Definition, facts: LaunchFacts, style: int) -> Iterator[LaunchFacts]:
    """Yields the facts with the block sizes that the style asks for, and then with others, the usual ones first."""
    choices = definition.meta.choices
    others = (dict(zip(choices, sizes, strict=True)) for sizes in product(*choices.values()))
    for blocks in (_block_sizes(definition, style), *islice(others, _MOST_SETTINGS_TRIED)):
        yield facts._replace(constants=tuple({**blocks, **dict(facts.constants)}.items()))


def _block_sizes(definition: Definition, style: int) -> dict[str, int]:
    """Returns the usual block sizes for style 0, and larger and smaller ones by turns for the others."""
    choices = definition.meta.choices
    stated = [size for name, size in definition.meta.stated.items() if name.endswith("BLOCK")]

    def wanted(name: str, usual: int) -> int:
        is_reduced = name[0] == "R"
        if style != SMALLEST_BLOCKS:
            return int(usual * (_REDUCTION_SCALES if is_reduced else _SCALES)[style % len(_SCALES)])
        if is_reduced:
            return 2**14
        return 64 if len(choices) == 1 and not stated else 1

    def nearest(sizes: tuple[int, ...], target: int) -> int:
        return min(sizes, key=lambda size: abs(size - target))

    picked = {name: nearest(sizes, wanted(name, sizes[0])) for name, sizes in choices.items()}
    fits = math.prod([*picked.values(), *stated]) <= _LARGEST_TILE or style == SMALLEST_BLOCKS
    return picked if fits else {name: sizes[0] for name, sizes in choices.items()}
