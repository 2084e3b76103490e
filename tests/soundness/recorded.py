"""Holds the verdicts on random recorded launches against running them in Python, in several orders and on any floats.

python -m soundness.recorded COUNT [FIRST_SEED]      from tests/
"""

import base64
import itertools
import json
import random
import sys
import zlib
from collections import Counter, defaultdict
from types import SimpleNamespace

import numpy as np

from tritonlint.engine.options import Options
from tritonlint.engine.run import lint_text

TABLES = ("t0", "t1", "scratch", "counter")  # int32, with recorded values; the last two are written
ROWS, COLUMNS = 4, 8


class Kernel:
    """A random kernel. Its integers stay far below 2^31, and only what is not negative is divided."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.names, self.count = [], defaultdict(list, scalar=["x", "y"]), itertools.count()
        self.names["rows"], self.names["columns"] = ["r"], ["c"]
        self.outputs = []
        self.add(1, "x = tl.program_id(0)")
        self.add(1, "y = tl.program_id(1)")
        self.add(1, f"r = tl.arange(0, {ROWS})")
        self.add(1, f"c = tl.arange(0, {COLUMNS})")
        self.block(1, self.random.randint(4, 9))
        self.access(1)

    def add(self, depth, line):
        self.lines.append("    " * depth + line)

    def pick(self, *choices):
        return self.random.choice(choices)

    def number(self, form, depth=2):
        """Return an integer of this form, and never of a narrower one."""
        if form == "tile":
            rows, columns = self.number("rows", depth), self.number("columns", depth)
            tile = f"(({rows})[:, None] * {self.pick(1, 3, 8)} {self.pick('+', '+', '-')} ({columns})[None, :])"
            return self.pick(
                tile, tile, tile, f"(tl.abs({tile}) % 7)", f"tl.maximum({tile}, x)", f"tl.cumsum({tile}, 0)"
            )
        if depth == 0:
            return self.random.choice(self.names[form][-4:])
        a = self.number(form, self.random.randrange(depth))
        b = self.pick(self.number(self.pick(form, "scalar"), self.random.randrange(depth)), self.random.randint(1, 5))
        choices = [
            f"({a} + {b})", f"({a} + {b})", f"({a} - {b})", f"({a} * {self.pick(2, 4, 8)} + {b})",
            f"tl.minimum({a}, {b})",
            f"(tl.abs({a}) % (tl.abs({b}) + 1))", f"(tl.abs({a}) // 2)", f"({a} & 7)", f"({a} ^ {b})", f"({a} >> 1)",
            f"tl.where({self.test(form)}, {a}, {b})", f"({self.test(form)}).to(tl.int32)",
        ]  # fmt: skip
        if form == "scalar":
            choices.append(f"tl.{self.pick('sum', 'max', 'min')}({self.number(self.pick('rows', 'columns'), 0)}, 0)")
        else:
            kept = f"({self.test(form)}).to(tl.int32)"
            choices += [f"tl.cumsum({kept}, 0)", f"tl.cumsum({a}, 0)", f"tl.sort({a})", f"tl.flip({a}, 0)"]
        return self.random.choice(choices)

    def test(self, form, depth=1):
        if form == "tile":
            return f"({self.test('rows')})[:, None] {self.pick('&', '&', '|')} ({self.test('columns')})[None, :]"
        if depth and self.random.random() < 0.3:
            a, b = self.test(form, 0), self.test(self.pick(form, "scalar"), 0)
            return self.pick(f"(({a}) & ({b}))", f"(({a}) | ({b}))", f"(~({a}))")
        if self.names[f"float {form}"] and self.random.random() < 0.4:
            return f"{self.random.choice(self.names[f'float {form}'])} > 0"
        other = self.pick(self.number("scalar", 0), self.random.randint(0, 6))
        return f"{self.number(form, 0)} {self.pick('<', '<', '>=', '==', '!=')} {other}"

    def assign(self, depth, form, expression):
        name = f"v{next(self.count)}"
        self.add(depth, f"{name} = {expression}")
        self.names[form].append(name)
        return name

    def access(self, depth):
        form = self.pick("scalar", "rows", "columns", "columns", "tile")
        mask = self.pick("", f", mask={self.test(form)}")
        offset = self.pick("", "x * 64 + ", "(x * 2 + y) * 64 + ", "(x * 2 + y) * 64 + ") + self.number(
            form, self.pick(0, 1, 2)
        )
        if not self.outputs or self.random.random() < 0.7:
            self.outputs.append(f"out{len(self.outputs)}")
        pointer = f"{self.outputs[-1]} + 32 + {offset}"
        value = self.pick(1, self.number("scalar", 0), self.number(form, 0))
        self.add(depth, self.pick(*[f"tl.store({pointer}, {value}{mask})"] * 2, f"tl.load({pointer}{mask})"))

    def statement(self, depth):
        form, kind = self.pick("scalar", "scalar", "rows", "columns"), self.random.random()
        place = self.pick(
            f"tl.abs({self.number(form, 1)}) % 16", f"({self.number(form, 1)} & 15)", self.number(form, 0)
        )
        if kind < 0.3:
            mask = self.pick("", "", f", mask={self.test(form)}", f", mask={self.test(form)}, other=2")
            self.assign(depth, form, f"tl.load({self.pick('t0', 't0', 't1', 'scratch')} + {place}{mask})")
        elif kind < 0.38:
            self.assign(depth, f"float {form}", f"tl.load(floats + ({self.number(form, 1)} & 15))")
        elif kind < 0.48:
            self.assign(depth, form, self.number(form))
        elif kind < 0.54:
            own = self.pick(f"({self.number(form, 0)} & 15)", "x * 2 + y")
            self.add(depth, f"tl.store(scratch + {own}, {self.number('scalar', 1)})")
        elif kind < 0.58:
            self.assign(depth, "scalar", f"tl.atomic_add(counter + (x & 1), {self.pick(1, 2)})")
        elif kind < 0.78 or depth > 2:
            self.access(depth)
        else:
            self.control(depth)

    def control(self, depth):
        form = self.pick("scalar", "scalar", "columns")
        carried, kind = (
            self.assign(depth, form, f"{self.number(form, 1)} + x * 0"),
            self.pick("if", "if", "for", "while", "return"),
        )
        if kind == "return" and depth == 1:
            self.add(depth, f"if {self.test('scalar')}:")
            self.add(depth + 1, "return")
            return
        left = self.assign(depth, "scalar", f"tl.abs({self.number('scalar', 1)}) % 9") if kind == "while" else ""
        before = defaultdict(list, {form: list(names) for form, names in self.names.items()})
        if kind == "for":
            counter = f"v{next(self.count)}"
            self.add(
                depth,
                f"for {counter} in range({self.pick(0, 'x')}, {self.number('scalar', 1)} & 7, {self.pick(1, 2)}):",
            )
            self.names["scalar"].append(counter)
        else:
            self.add(depth, f"while {left} > 0:" if left else f"if {self.test('scalar')}:")
        self.block(depth + 1, self.random.randint(1, 3))
        self.add(depth + 1, f"{carried} = {self.pick(f'{carried} + 1', f'({self.number(form, 1)} & 15)')}")
        if left:
            self.add(depth + 1, f"{left} = {left} // 2")
        self.names = before

    def block(self, depth, count):
        for _ in range(count):
            self.statement(depth)


class Lanes(np.ndarray):
    def to(self, dtype):
        return self.astype(np.int64)


def lanes(value):
    return np.asarray(value).view(Lanes)


class Pointer:
    __array_ufunc__ = None

    def __init__(self, name, offset=0):
        self.name, self.offset = name, offset

    def __add__(self, step):
        return Pointer(self.name, self.offset + step)


class Machine:
    """Runs the programs one after another, and notes each access by its line."""

    def __init__(self, launch, seed):
        self.random = np.random.default_rng(seed)
        self.memory = {name: np.array(launch.values.get(name, [0] * size)) for name, size in launch.sizes.items()}
        self.memory["floats"] = self.random.choice([-1, 1], 16, p=[(0.5, 0.5), (0, 1), (1, 0)][seed % 3])
        self.overruns, self.touched, self.program = set(), defaultdict(set), None
        wrap = lambda function: lambda *args: lanes(function(*args))  # noqa: E731
        names = ("abs", "minimum", "maximum", "where", "sum", "max", "min", "cumsum", "sort", "flip", "arange")
        tl = SimpleNamespace(**{name: wrap(getattr(np, name)) for name in names}, int32=None)
        tl.load, tl.store, tl.atomic_add = self.load, self.store, self.atomic_add
        tl.program_id = lambda axis: lanes(self.program[axis])
        scope = {"tl": tl, "range": lambda *bounds: map(lanes, range(*bounds))}
        exec(launch.source, scope)
        programs = list(itertools.product(*map(range, launch.grid)))
        for self.program in (programs, programs[::-1])[seed % 2]:
            scope["kernel"](*map(Pointer, launch.sizes))

    def reach(self, kind, pointer, mask):
        offsets, live = np.broadcast_arrays(np.asarray(pointer.offset), np.asarray(mask))
        inside, line = (offsets >= 0) & (offsets < len(self.memory[pointer.name])), sys._getframe(2).f_lineno
        if (live & ~inside).any():
            self.overruns.add(line)
        for offset, count in Counter(offsets[live].tolist()).items():
            self.touched[pointer.name, offset].add((line, kind, self.program, count > 1))
        return offsets, live, live & inside

    def load(self, pointer, mask=True, other=None):
        offsets, live, valid = self.reach("load", pointer, mask)
        junk = self.random.integers(-40, 40, offsets.shape)
        # A proof takes the loads before it to be in bounds, since they have verdicts of their own.
        values = np.where(live, self.memory[pointer.name][np.where(valid, offsets, 0)], junk)
        return lanes(values if other is None else np.where(live, values, other))

    def store(self, pointer, value, mask=True):
        offsets, _, valid = self.reach("store", pointer, mask)
        self.memory[pointer.name][offsets[valid]] = np.broadcast_to(value, offsets.shape)[valid]

    def atomic_add(self, pointer, value):
        offsets, _, _ = self.reach("atomic", pointer, True)
        self.memory[pointer.name][offsets] += value
        return lanes(self.memory[pointer.name][offsets] - value)

    def meetings(self):
        """Return the lines of the writes that another program touches too, and of those that meet anything else."""
        across, within = set(), set()
        for (name, offset), touches in self.touched.items():
            is_inside = 0 <= offset < len(self.memory[name])  # a race outside a buffer is left to the overrun's finding
            for (line, kind, program, repeats), (_, other_kind, other, _) in itertools.product(touches, touches):
                if (
                    kind != "load"
                    and not kind == other_kind == "atomic"
                    and (program != other or repeats or len(touches) > 1)
                ):
                    (across if program != other and is_inside else within).add(line)
        return across, within


class Launch:
    def __init__(self, seed):
        kernel = Kernel(seed)
        chance = kernel.random
        self.grid = chance.randint(1, 5), chance.randint(1, 2)
        self.values = {name: [chance.randint(chance.choice([0, 0, -1]), 9) for _ in range(16)] for name in TABLES}
        self.values["t1"] = chance.sample(range(16), 16)
        self.sizes = dict.fromkeys((*TABLES, "floats"), 16)
        self.sizes.update({name: chance.choice([48, 300, 700, 700, 2000]) for name in kernel.outputs})
        self.source = "\n".join([f"def kernel({', '.join(self.sizes)}):", *kernel.lines])
        self.is_packed = seed % 2 == 0

    def record(self):
        storages, arguments = [], {}
        for name, size in self.sizes.items():
            dtype = "int32" if name in TABLES else "float32"
            arguments[name] = {
                "kind": "tensor",
                "dtype": dtype,
                "storage": len(storages),
                "shape": [size],
                "strides": [1],
            }
            storages.append({"bytes": 4 * size})
            if values := self.values.get(name):
                packed = base64.b64encode(zlib.compress(np.array(values, "<i4").tobytes())).decode()
                held = {"packed": packed} if self.is_packed else {"values": values}
                storages[-1]["contents"] = {"dtype": dtype, "low": min(values), "high": max(values), **held}
        function = {"path": "kernel.py", "line": 1, "source": self.source}
        configs = [{"grid": self.grid, "arguments": arguments}]
        return json.dumps(
            {
                "tritonlint_launch": 1,
                "triton": "3.8.0",
                "configs": configs,
                "storages": storages,
                "functions": [function],
            }
        )


def check(seed):
    """Return the counts of the verdicts on one random launch, and each way in which running it contradicts them."""
    launch = Launch(seed)
    report = lint_text(launch.record(), "kernel.launch.json", Options(list_accesses=True))
    runs = [Machine(launch, run) for run in range(6)]
    overruns = set().union(*(run.overruns for run in runs))
    across, within = (set().union(*lines) for lines in zip(*(run.meetings() for run in runs), strict=True))
    counts, complaints = Counter(), [skip.reason for skip in report.skipped]
    complaints += [finding.message for finding in report.findings if finding.consequence == "will-not-compile"]
    for listed in report.files[0].listed:
        counts[f"{listed.rule or 'access'} {listed.verdict}"] += 1
        is_wrong = listed.line in (across if listed.rule else overruns)
        if listed.verdict.startswith("proved") and is_wrong:
            complaints.append(f"line {listed.line}: {listed.rule or 'the access'} is called {listed.verdict}")
        # Where programs share what they compute addresses from, a fault may need an order that was not tried.
        is_orderly = not any(
            touches
            for (name, _), touches in runs[0].touched.items()
            if name in ("scratch", "counter") and any(kind != "load" for _, kind, _, _ in touches)
        )
        if listed.verdict == "violated" and is_orderly and not is_wrong and not (listed.rule and listed.line in within):
            complaints.append(f"line {listed.line}: {listed.rule or 'the access'} is called violated")
    return counts, complaints


def main(count, first=0):
    total = Counter()
    for seed in range(first, first + count):
        counts, complaints = check(seed)
        total.update(counts, complaints=len(complaints))
        for complaint in complaints:
            print(f"seed {seed}: {complaint}", flush=True)
    print(dict(sorted(total.items())))
    return bool(total["complaints"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
