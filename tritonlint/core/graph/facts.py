"""Everything about a launch that the kernel's analysis depends on. Equal facts are analysed once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.sizes import Size, is_size
from tritonlint.core.prove.terms import Expr, Var

MOST_PROGRAMS = (2**31 - 1, 65535, 65535)  # CUDA's limits on a grid's x, y and z
Constant = Size | str  # a constexpr's value; None stands for itself here
Descriptor = tuple[tuple[Size, ...], ...]  # shape, strides and block shape


class Contents(NamedTuple):
    """The integers that a tensor holds when a launch starts."""

    low: Size
    high: Size  # inclusive
    seen: bool = False  # read from a real tensor, so that both ends occur
    values: tuple[int, ...] = ()  # all of its storage, if that is small
    packed: bytes = b""  # the bytes of a larger storage, compressed with zlib
    targets: tuple[Target, ...] = ()  # the storages that the launch's integers point into
    unwritten: int | None = None  # the packed elements that hold this are not known


class Target(NamedTuple):
    """A storage that a kernel can reach by casting an integer to a pointer."""

    address: int
    extent: int  # in bytes
    parameter: str | None  # one that is a view of it, if there is one
    dtype: DType | None = None  # of its contents
    contents: Contents | None = None


class Buffer(NamedTuple):
    """A tensor argument. Offsets and extents are in bytes, because workspaces are re-typed."""

    storage: int  # equal for arguments that alias
    offset: Size
    extent: Size  # of the whole storage; None if the program does not say
    dtype: DType | None
    descriptor: Descriptor | None = None
    contents: Contents | None = None

    def with_sizes(self, change: Callable[[Size], Size]) -> Buffer:
        descriptor = self.descriptor and tuple(tuple(map(change, part)) for part in self.descriptor)
        held = self.contents and self.contents._replace(low=change(self.contents.low), high=change(self.contents.high))
        return self._replace(
            offset=change(self.offset), extent=change(self.extent), descriptor=descriptor, contents=held
        )


class Count(NamedTuple):
    """How many programs a grid has on one axis."""

    programs: Expr
    covers: tuple[Expr, Var] | None = None  # (elements, block size), if each program takes one block of them


class GridTerms(NamedTuple):
    """The values that a grid's formula may read. A name that is missing raises KeyError."""

    sizes: Mapping[str, Expr]
    options: Mapping[str, int]
    block: Callable[[str], Expr]


Formula = Callable[[GridTerms], list[Count]]


class Grid(NamedTuple):
    """The programs on each axis, as a formula in some sizes and the block sizes."""

    formula: Formula
    sizes: tuple[tuple[str, Size], ...] = ()
    options: tuple[tuple[str, int], ...] = ()


def _as_given(terms: GridTerms) -> list[Count]:
    return [Count(terms.sizes[axis]) for axis in "xyz"]


def fixed_grid(counts: object) -> Grid | None:
    """Makes a grid from one to three counts of programs, and None from anything else."""
    if not isinstance(counts, tuple | list) or not 1 <= len(counts) <= 3 or not all(map(is_size, counts)):
        return None
    return Grid(_as_given, tuple(zip("xyz", (*counts, 1, 1), strict=False)))


class LaunchFacts(NamedTuple):
    """What one variant of a launch gives its kernel. An argument that is not known is left out."""

    arguments: tuple[tuple[str, Buffer | Size], ...] = ()
    constants: tuple[tuple[str, Constant], ...] = ()
    grid: Grid | None = None
    launched: bool = True  # False for a kernel that is checked without a launch

    def sizes(self) -> Iterator[Size]:
        for _, value in (*self.arguments, *self.constants, *(self.grid.sizes if self.grid else ())):
            if isinstance(value, Buffer):
                yield from (value.offset, value.extent, *(size for part in value.descriptor or () for size in part))
                yield from value.contents[:2] if value.contents else ()
            elif is_size(value):
                yield value

    def with_sizes(self, change: Callable[[Size], Size]) -> LaunchFacts:
        """Returns a copy with `change` applied to every size in it."""
        return LaunchFacts(
            tuple(
                (name, value.with_sizes(change) if isinstance(value, Buffer) else change(value))
                for name, value in self.arguments
            ),
            tuple((name, change(value) if is_size(value) else value) for name, value in self.constants),
            self.grid and self.grid._replace(sizes=tuple((name, change(size)) for name, size in self.grid.sizes)),
            self.launched,
        )


class Symbol(NamedTuple):
    """A dynamic size, with its value in the compilation's example and the range that its kind allows."""

    name: str
    example: int | None  # None for a size that comes from data, whose printed example is made up
    low: int
    high: int


class Guards(NamedTuple):
    """The sizes for which a program may be run."""

    conditions: tuple[Size, ...]
    covered: frozenset[str]  # the symbols that the conditions speak of
    exact: bool  # False if a part could not be read, so that fewer sizes are admitted than it seems


class Scenario(NamedTuple):
    """The sizes that stay free in one analysis, and what is known of them."""

    symbols: tuple[Symbol, ...] = ()
    conditions: tuple[Size, ...] = ()
    # Symbols that others determine, as (name, size).
    derived: tuple[tuple[str, Size], ...] = ()
    # False when the sizes may be more restricted than is known, so that no witness can be trusted.
    exact: bool = True
    asked: bool = False  # with --size
