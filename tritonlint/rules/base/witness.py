"""A counterexample in plain numbers: for the message, for the JSON report, and for `--verify`.

The prover gives a point, which is a value for each variable. A witness reads it as a user would: "at s0=4097,
XBLOCK=1024, program 4, lane 1".
"""

from __future__ import annotations

from functools import cached_property

from tritonlint.analysis.symbolic.record import Loaded, MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.evaluate import Evaluator, Point
from tritonlint.core.prove.terms import Expr, Kind, Term, Var
from tritonlint.places import Site
from tritonlint.rules.base.source import KernelSource
from tritonlint.rules.repro.evidence import LoadedValue, Scene, StagedBuffer, StagedLaunch, WitnessLane

UNGUARDED = "no guard stops it"
_SIZE_WITHOUT_EXAMPLE = 16
_MOST_SIZES = 4


class Witness:
    def __init__(self, run: KernelRun, point: Point | None = None) -> None:
        """Sizes, block sizes and program ids that the point leaves open take their usual values."""
        self.run = run
        self.point = dict(point or {})
        examples = {symbol.name: symbol.example for symbol in run.scenario.symbols}
        for var in run.space.variables:
            if var in self.point:
                continue
            if var.kind is Kind.SIZE:
                self.point[var] = min(max(examples.get(var.name) or _SIZE_WITHOUT_EXAMPLE, var.range[0]), var.range[1])
            elif var.kind in (Kind.BLOCK, Kind.PROGRAM):
                self.point[var] = var.choices[0] if var.choices else 0
        # A load that can find only one recorded value is in no point, since terms fold it.
        loads = (var for var in run.space.variables if isinstance(var.source, Loaded) and var not in self.point)
        self._folded = {var: var.range[0] for var in loads if var.range[0] == var.range[1]}
        self.exact = Evaluator(self._folded | self.point)
        self.machine = Evaluator(self._folded | self.point, machine=True)

    def value(self, expr: Expr) -> int:
        """Return a term's exact value in this lane. Raises Undefined."""
        return int(self.exact(expr))

    def number(self, expr: Expr | None, machine: bool = False) -> int | None:
        """Return a term's exact value in this lane, or the machine's. Return None if it has none."""
        try:
            return None if expr is None else int((self.machine if machine else self.exact)(expr))
        except Undefined:
            return None

    def _of_kind(self, kind: Kind) -> list[Var]:
        return [var for var in self.point if var.kind is kind]

    @property
    def sizes(self) -> dict[str, int]:
        return {name: size for name, term in self.run.symbols.items() if (size := self.number(term)) is not None}

    @property
    def constants(self) -> dict[str, int | float | str | None]:
        """The value of each constexpr parameter."""
        chosen = {name: self.number(term) if isinstance(term, Term) else term for name, term in self.run.blocks.items()}
        return {name: value for name, value in chosen.items() if isinstance(value, int | float | str | None)}

    @property
    def blocks(self) -> dict[str, int]:
        """Those constants that a heuristic or a tuner picks."""
        whole = ((name, size) for name, size in self.constants.items() if isinstance(size, int))
        return {name: size for name, size in whole if "BLOCK" in name or name in ("RSPLIT", *self.run.meta.choices)}

    @property
    def program(self) -> list[int]:
        return [self.value(program) for program in self.run.programs]

    @property
    def iteration(self) -> list[int]:
        return [self.point[var] for var in self._of_kind(Kind.STEP)]

    @property
    def lane(self) -> list[int]:
        axes = self.run.record.lane_axes
        return [self.point[var] for var in sorted(self._of_kind(Kind.LANE), key=lambda var: -axes.get(var, 0))]

    @property
    def data(self) -> list[LoadedValue]:
        """The values that the lane must find in memory."""
        return self._as_loaded(self.point)

    def _as_loaded(self, point: Point) -> list[LoadedValue]:
        read = [(var.source, value) for var, value in point.items() if isinstance(var.source, Loaded)]
        return [LoadedValue(self._source.span(at.site), at.param, self.number(at.offset), value) for at, value in read]

    @cached_property
    def _source(self) -> KernelSource:
        return KernelSource(self.run.definition)

    def setting(self) -> str:
        """Name the sizes and block sizes. Of many sizes, those that stand at their examples are left out."""
        sizes = self.sizes
        if len(sizes) > _MOST_SIZES:
            examples = {symbol.name: symbol.example for symbol in self.run.scenario.symbols}
            sizes = {name: size for name, size in sizes.items() if size != examples.get(name, size)}
        return ", ".join(f"{name}={value}" for name, value in {**sizes, **self.blocks}.items())

    def place(self) -> str:
        """Name the lane and the data that it reads, as in "program 3, element 5, in_ptr0[17]=99"."""
        program = self.program
        while len(program) > 1 and self.run.programs[len(program) - 1] == 0:  # an axis that the grid lacks
            program.pop()
        named = (("program", program), ("iteration", self.iteration), ("element", self.lane))
        parts = [f"{name} {values[0] if len(values) == 1 else tuple(values)}" for name, values in named if values]
        return ", ".join([*parts, *(f"{loaded.pointer}[{loaded.offset}]={loaded.value}" for loaded in self.data)])

    def sentence(self, fault: str, found: Counterexample, *, with_place: bool = True, bound: str = "") -> str:
        """Write a finding's message: the fault, where it happens, and what it rests on."""
        where = ", ".join(filter(None, [self.setting(), self.place() if with_place else ""]))
        remarks = [bound, self._size_remark() if found.severity == "warning" else "", found.assumption]
        return "; ".join([f"{fault} (at {where})" if where else fault, *filter(None, remarks)])

    def _size_remark(self) -> str:
        scenario, sizes = self.run.scenario, self.sizes
        if not scenario.symbols:
            return ""
        if scenario.asked:
            return "these sizes were asked for with --size"
        changed = [symbol for symbol in scenario.symbols if sizes[symbol.name] != symbol.example]
        grown = [symbol for symbol in changed if sizes[symbol.name] > (symbol.example or 0)]
        values = ", ".join(f"{symbol.name} = {sizes[symbol.name]}" for symbol in grown or changed or scenario.symbols)
        return f"breaks {'from' if grown else 'at'} {values}; {UNGUARDED}"

    def as_json(self, **values: object) -> dict[str, object]:
        """Return the `witness` of the JSON report, with the rule's own values added."""
        data = [{"pointer": loaded.pointer, "offset": loaded.offset, "value": loaded.value} for loaded in self.data]
        where = {"program": self.program, "iteration": self.iteration, "lane": self.lane}
        return {"sizes": self.sizes, "blocks": self.blocks, **where, "data": data, **values}

    def instance(self, site: Site, access: MemoryAccess | None = None) -> WitnessLane:
        """Describe this lane at one site, for `--verify`."""
        pointer = access.pointer if access else None
        name, offset = (pointer.param, self.number(pointer.offset, machine=True)) if pointer else (None, None)
        return WitnessLane(
            self._source.span(site), self.program, name, offset, self.data + self._as_loaded(self._folded)
        )

    def scene(self, fault: Site | None = None, *instances: WitnessLane) -> Scene:
        """Describe the kernel, its launch and the faulty expression, for `--verify`."""
        run, number = self.run, self.number
        launch = StagedLaunch(
            {name: "constexpr" if name in run.blocks else run.types.get(name, "") for name in run.meta.params},
            self.constants,
            {name: number(value) for name, value in run.scalars.items()},
            {
                name: StagedBuffer(storage, number(offset), number(extent), dtype.name if dtype else None)
                for name, (storage, offset, extent, dtype) in run.buffers.items()
            },
            list(map(number, run.grid)) if run.grid else None,
            sorted(run.meta.divisible_by_16),
        )
        return Scene(self._source.staged, launch, self._source.span(fault), list(instances))


def differs_on_machine(point: Point, expr: Expr) -> bool:
    """Whether the machine gets another value than exact arithmetic does, whichever way it rounds."""
    exact = Evaluator(point)(expr)
    return all(Evaluator(point, machine=True, lean=lean)(expr) != exact for lean in (0, 1, -1))
