"""Everything about a launch that the kernel's analysis depends on. Equal facts are analysed once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .dtypes import DType
from .sizes import Size, is_size


class Buffer(NamedTuple):
    """A tensor argument. Offsets and extents are in bytes, because workspaces are re-typed."""

    storage: int  # equal for arguments that alias
    offset: Size
    extent: Size  # of the whole storage; None if the wrapper does not say
    dtype: DType | None
    # Shape, strides and block shape, if it is passed as a tensor descriptor.
    descriptor: tuple[tuple[Size, ...], ...] | None = None


class Grid(NamedTuple):
    """`kind` is a class name of recent releases, or "Fixed", which lists the three program counts."""

    kind: str
    sizes: tuple[tuple[str, Size], ...] = ()
    # Of combo kernels: `combo_grid_meta`, with its default configuration flattened in.
    options: tuple[tuple[str, Any], ...] = ()


class LaunchFacts(NamedTuple):
    arguments: tuple[tuple[str, Buffer | Size], ...] = ()
    constants: tuple[tuple[str, Any], ...] = ()
    grid: Grid | None = None
    launched: bool = True

    def sizes(self) -> Iterator[Size]:
        for _, value in (*self.arguments, *self.constants, *(self.grid.sizes if self.grid else ())):
            if isinstance(value, Buffer):
                yield from (value.offset, value.extent, *(size for part in value.descriptor or () for size in part))
            elif is_size(value):
                yield value

    def with_sizes(self, change: Callable[[Size], Size]) -> LaunchFacts:
        def each(pairs: tuple[tuple[str, Any], ...]) -> tuple[tuple[str, Any], ...]:
            return tuple((name, changed(value)) for name, value in pairs)

        def changed(value: Any) -> Any:
            if isinstance(value, Buffer):
                descriptor = value.descriptor and tuple(tuple(map(changed, part)) for part in value.descriptor)
                return value._replace(offset=changed(value.offset), extent=changed(value.extent), descriptor=descriptor)
            return change(value) if is_size(value) else value

        grid = self.grid and self.grid._replace(sizes=each(self.grid.sizes))
        return self._replace(arguments=each(self.arguments), constants=each(self.constants), grid=grid)


class Symbol(NamedTuple):
    name: str
    example: int | None  # None for a size that comes from data, whose printed example is made up
    low: int
    high: int


class Scenario(NamedTuple):
    """The sizes that stay free in one analysis, and what is known of them."""

    symbols: tuple[Symbol, ...] = ()
    conditions: tuple[Size, ...] = ()
    # Symbols that others determine, as (name, size).
    derived: tuple[tuple[str, Size], ...] = ()
    # False when the sizes may be more restricted than is known, so that no witness can be trusted.
    exact: bool = True
    asked: bool = False  # with --size
