"""Turns the call of a kernel into launch events: one for each kernel that a tuner may choose."""

from __future__ import annotations

from collections.abc import Mapping

from tritonlint.core.graph.events import Argument, Stream
from tritonlint.core.graph.facts import Grid, fixed_grid
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import is_size
from tritonlint.places import Site
from tritonlint.readers.frontends.python.state import PythonState
from tritonlint.readers.frontends.python.values import Closure, Launcher, Method, Names, RunFunction, Value
from tritonlint.readers.inductor import grids, launches
from tritonlint.readers.inductor.metadata import Decorator, Setting


class Launches:
    def __init__(self, state: PythonState, run_function: RunFunction) -> None:
        self._state, self._run_function = state, run_function

    def launch(
        self, target: Launcher, site: Site, args: list[Value], keywords: Names, sites: Mapping[int | str, Site]
    ) -> None:
        """`sites` has the place of each argument that stands in the call itself, by position or keyword."""
        if not target.kernels:
            self._state.reading.give_up(f"the launch of {target.name}, {target.unread_because}")
        positional = [(value, sites.get(position, site)) for position, value in enumerate(args)]
        named = {name: (value, sites.get(name, site)) for name, value in keywords.items()}
        grid = keywords.get("grid") if target.grid is None else target.grid
        stream = stream if isinstance(stream := keywords.get("stream"), Stream) else None
        for number, generated in enumerate(target.kernels):
            meta = generated.decorator
            bound, miscount = launches.bind(meta, _arguments_of(target, number, positional), named)
            values = {name: value for name, (value, _) in bound.items()}
            variants = []
            if not miscount:
                for config in launches.configurations(meta):
                    constants = launches.constants(meta, config, values)
                    variants.append((constants, self._grid(meta, grid, values, {**config, **dict(constants)})))
            arguments = {name: self._argument(*argument) for name, argument in bound.items()}
            self._state.builder.launch(site, generated.kernel, arguments, variants, stream, miscount, number > 0)

    def _grid(self, meta: Decorator, given: Value, values: Names, config: Setting) -> Grid | None:
        if given is None:
            return grids.from_metadata(meta, values, config)
        if isinstance(given, grids.GridCall):
            return grids.from_call(meta, given)
        if isinstance(given, Closure):  # a user's kernel, whose grid is a function of its config
            return fixed_grid(self._run_function(given, [{name: config[name] for name in config}], {}))
        return fixed_grid(given)

    def _argument(self, value: Value, site: Site) -> Argument:
        if isinstance(value, Method):
            value = self._state.unknown(value)
        if isinstance(value, Tensor):
            return Argument(value, site, value.storage.site)
        return Argument(value if is_size(value) else None, site)


def _arguments_of(target: Launcher, number: int, given: list[tuple[Value, Site]]) -> list[tuple[Value, Site]]:
    """A multi-kernel may give each of its kernels only some slices of the arguments."""
    if not target.slices:
        return given
    parts = target.slices.get(number)
    if not isinstance(parts, list):
        return []
    return [argument for part in parts if isinstance(part, slice) and part.step != 0 for argument in given[part]]
