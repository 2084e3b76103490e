"""A counterexample in plain numbers: for the message, for the JSON, and for `--verify`."""

from __future__ import annotations

from typing import Any

from ..kernel.record import Access, Loaded
from ..kernel.run import KernelRun
from ..prove.arithmetic import Undefined
from ..prove.evaluate import Evaluator, Point
from ..prove.terms import Expr, Kind, Term, Var
from ..syntax.outline import Site
from .search import Outcome


class Witness:
    def __init__(self, run: KernelRun, point: Point | None = None) -> None:
        """Variables that the point leaves open take their usual values."""
        self.run = run
        self.point = dict(point or {})
        examples = {symbol.name: symbol.example for symbol in run.scenario.symbols}
        for var in run.space.variables:
            if var.kind in (Kind.SIZE, Kind.BLOCK, Kind.PROGRAM) and var not in self.point:
                usual = var.choices[0] if var.choices else examples.get(var.name) or 0
                self.point[var] = (
                    usual if var.kind is not Kind.SIZE else min(max(usual or 16, var.range[0]), var.range[1])
                )
        self.exact = Evaluator(self.point)
        self.machine = Evaluator(self.point, machine=True)

    def number(self, expr: Any, machine: bool = False) -> Any:
        try:
            return (self.machine if machine else self.exact)(expr) if isinstance(expr, Term) else expr
        except Undefined:
            return None

    def _of_kind(self, kind: Kind) -> list[Var]:
        return [var for var in self.point if var.kind is kind]

    @property
    def sizes(self) -> dict[str, int]:
        return {name: self.number(term) for name, term in self.run.symbols.items()}

    @property
    def blocks(self) -> dict[str, int]:
        chosen = {name: self.number(value) for name, value in self.run.blocks.items()}
        return {
            name: size
            for name, size in chosen.items()
            if isinstance(size, int) and ("BLOCK" in name or name == "RSPLIT")
        }

    @property
    def program(self) -> list[int]:
        return [self.number(program) for program in self.run.programs]

    @property
    def lane(self) -> list[int]:
        axes = self.run.record.lane_axes
        return [self.point[var] for var in sorted(self._of_kind(Kind.LANE), key=lambda var: -axes.get(var, 0))]

    @property
    def data(self) -> list[dict[str, Any]]:
        read = [(var.source, self.point[var]) for var in self._of_kind(Kind.DATA) if isinstance(var.source, Loaded)]
        return [
            {"span": at.site, "pointer": at.param, "offset": self.number(at.offset), "value": value}
            for at, value in read
        ]

    def setting(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in {**self.sizes, **self.blocks}.items())

    def place(self) -> str:
        """Such as "program 3, lane 5"."""
        program = self.program
        while len(program) > 1 and not program[-1] and self.run.programs[len(program) - 1] == 0:
            program.pop()
        steps = [self.point[var] for var in self._of_kind(Kind.STEP)]
        named = (("program", program), ("iteration", steps), ("lane", self.lane))
        parts = [f"{name} {values[0] if len(values) == 1 else tuple(values)}" for name, values in named if values]
        return ", ".join([*parts, *(f"{each['pointer']}[{each['offset']}]={each['value']}" for each in self.data)])

    def sentence(self, fault: str, outcome: Outcome, with_place: bool = True) -> str:
        where = ", ".join(filter(None, [self.setting(), self.place() if with_place else ""]))
        remarks = filter(None, [self._size_remark() if outcome.severity == "warning" else "", outcome.assumption])
        return "; ".join([f"{where}: {fault}" if where else fault, *remarks])

    def _size_remark(self) -> str:
        scenario, sizes = self.run.scenario, self.sizes
        if not scenario.symbols:
            return ""
        if scenario.asked:
            return "these sizes were asked for with --size"
        changed = [symbol for symbol in scenario.symbols if sizes[symbol.name] != symbol.example]
        grown = [symbol for symbol in changed if sizes[symbol.name] > (symbol.example or 0)]
        values = ", ".join(f"{symbol.name} = {sizes[symbol.name]}" for symbol in grown or changed or scenario.symbols)
        return f"breaks {'from' if grown else 'at'} {values}; no guard stops it"

    def as_json(self, **values: Any) -> dict[str, Any]:
        data = [{key: value for key, value in each.items() if key != "span"} for each in self.data]
        steps = [self.point[var] for var in self._of_kind(Kind.STEP)]
        return {
            "sizes": self.sizes,
            "blocks": self.blocks,
            "program": self.program,
            "iteration": steps,
            "lane": self.lane,
            "data": data,
            **values,
        }

    def instance(self, site: Site, access: Access | None = None) -> dict[str, Any]:
        pointer = access.pointer if access else None
        offset = self.number(pointer.offset, machine=True) if pointer else None
        name = pointer.param if pointer else None
        return {
            "span": site,
            "program": self.program,
            "lane": self.lane,
            "pointer": name,
            "offset": offset,
            "data": self.data,
        }

    def launch(self) -> dict[str, Any]:
        run = self.run
        constants = {name: self.number(value) for name, value in run.blocks.items()}
        constants = {
            name: value for name, value in constants.items() if value is None or isinstance(value, int | float | str)
        }
        return {
            "signature": {name: "constexpr" if name in run.blocks else run.types.get(name) for name in run.meta.params},
            "constants": constants,
            "scalars": {name: self.number(value) for name, value in run.scalars.items()},
            "buffers": {
                name: {
                    "storage": buffer.storage,
                    "offset": self.number(buffer.offset),
                    "extent": self.number(buffer.extent),
                    "dtype": buffer.dtype.name if buffer.dtype else None,
                }
                for name, buffer in run.buffers.items()
            },
            "grid": run.grid and [self.number(count) for count in run.grid],
            "divisible_by_16": sorted(run.meta.divisible_by_16),
        }

    def evidence(
        self, kind: str, span: Site | None, instances: list[dict[str, Any]] | None = None, **detail: Any
    ) -> dict[str, Any]:
        return {"kind": kind, "launch": self.launch(), "span": span, "instances": instances or [], "detail": detail}


def differs_on_machine(point: Point, expr: Expr) -> bool:
    exact = Evaluator(point)(expr)
    return all(Evaluator(point, machine=True, lean=lean)(expr) != exact for lean in (0, 1, -1))
