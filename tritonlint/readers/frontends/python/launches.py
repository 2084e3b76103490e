"""A call of a kernel, as events."""

from __future__ import annotations

from collections.abc import Mapping

from tritonlint.core.graph.events import Argument, Stream
from tritonlint.core.graph.facts import Grid, fixed_grid
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import is_size
from tritonlint.places import Site
from tritonlint.readers.frontends.python.state import WrapperState
from tritonlint.readers.frontends.python.values import Closure, Launcher, Method, Names, Value
from tritonlint.readers.inductor import grids, launches
from tritonlint.readers.inductor.metadata import Decorator, Setting


class Launches(WrapperState):
    def launch(
        self, target: Launcher, site: Site, args: list[Value], keywords: Names, places: Mapping[int | str, Site]
    ) -> None:
        if not target.kernels:
            self.skip(f"the launch of {target.name}, {target.unread_because}")
        positional = [(value, places.get(at, site)) for at, value in enumerate(args)]
        named = {name: (value, places.get(name, site)) for name, value in keywords.items()}
        grid, stream = keywords.get("grid") if target.grid is None else target.grid, keywords.get("stream")
        for at, each in enumerate(target.kernels):
            given, meta = positional, each.decorator
            if target.slices:
                parts = target.slices.get(at)
                slices = (part for part in (parts if isinstance(parts, list) else ()) if isinstance(part, slice))
                given = [argument for part in slices if part.step != 0 for argument in positional[part]]
            bound, miscount = launches.bind(meta, given, named)
            values = {name: value for name, (value, _) in bound.items()}
            variants = []
            for config in () if miscount else launches.configurations(meta):
                constants = launches.constants(meta, config, values)
                variants.append((constants, self._grid(meta, grid, values, {**config, **dict(constants)})))
            arguments = {name: self._argument(*argument) for name, argument in bound.items()}
            on = stream if isinstance(stream, Stream) else None
            self.builder.launch(site, each.kernel, arguments, variants, on, miscount, at > 0)

    def _grid(self, meta: Decorator, given: Value, values: Names, config: Setting) -> Grid | None:
        if given is None:
            return grids.from_metadata(meta, values, config)
        if isinstance(given, grids.GridCall):
            return grids.from_call(meta, given)
        if isinstance(given, Closure):
            return fixed_grid(self.call_function(given, [{name: config[name] for name in config}], {}))
        return fixed_grid(given)

    def _argument(self, value: Value, site: Site) -> Argument:
        value = self.unknown(value) if isinstance(value, Method) else value
        if isinstance(value, Tensor):
            return Argument(value, site, value.storage.site)
        return Argument(value if is_size(value) else None, site)
