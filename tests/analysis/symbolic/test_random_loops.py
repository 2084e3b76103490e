"""Random nests of loops and branches on scalars, against a run of the same text as Python with 32-bit integers."""

import operator
import random
import textwrap
from collections import Counter, defaultdict
from types import SimpleNamespace

from plain_kernels import run, tensor

from tritonlint.core.graph.facts import Contents
from tritonlint.rules import register_all
from tritonlint.rules.base.judge import judge

PROGRAMS, CARRIED, LARGE = 3, ("a", "b", "c"), 2**29
HELPER = "def folded(x, n):\n    if x > n:\n        return x - n\n    if x < 2:\n        return n\n    return x + 1\n"


class Writer(random.Random):
    def value(self, names, depth=2):
        if not depth or self.random() < 0.3:
            return self.choice(names)
        x, y = self.value(names, depth - 1), self.value(names, depth - 1)
        small, test = self.randint(2, 5), self.test(names, 0)
        forms = [f"({x} + {small})", f"({x} + {y})", f"({x} - {y})", f"({x} * {self.choice([2, 3, 3, LARGE])})"]
        forms += [f"({x} // {small})", f"({x} % {small})", f"({x} & -4)", f"tl.minimum({x}, {y})", f"folded({x}, n)"]
        return self.choice([*forms, f"tl.load(table + pid + {small % 2})", f"tl.where({test}, {x}, {y})"])

    def test(self, names, depth=1):
        other = self.choice([self.randint(0, 12), self.value(names, depth)])
        return f"{self.value(names, depth)} {self.choice(['<', '<=', '>', '>=', '==', '!='])} {other}"

    def block(self, names, depth, may_return):
        return [line for _ in range(self.randint(1, 3)) for line in self.statement(names, depth, may_return)]

    def statement(self, names, depth, may_return):
        kind, name = self.choice(["step", "set", "store", *["if", "for", "while"] * bool(depth)]), self.choice(CARRIED)
        if kind == "step":
            return [f"{name} {self.choice('++-')}= {self.choice([1, 3, 'pid', 'n', self.value(names, 1)])}"]
        if kind == "set":
            return [f"{name} = {self.value(names)}"]
        if kind == "store":
            return [f"tl.store(p + {self.value(names, 1)}, {self.random()})"]  # the value names the store
        if kind == "if":
            head, body = f"if {self.test(names)}:", self.block(names, depth - 1, may_return)
            body += ["return"] * (may_return and self.random() < 0.3)
        elif kind == "for":
            head = f"for i{depth} in range({self.choice(names)}, {self.value(names, 1)}, {self.choice([1, 3, -2])}):"
            body = self.block((*names, f"i{depth}"), depth - 1, False)
        else:
            compare, sign = self.choice([("<", "+"), ("<=", "+"), ("+ 2 <", "+"), (">", "-"), (">=", "-")])
            head = f"while {name} {compare} {self.choice(['n', 7, self.value(names, 1)])}:"
            halving = f"{name} = ({name} + {self.choice(CARRIED)}) // 2 {sign} 1"
            body = self.block(names, depth - 1, False)
            body.insert(
                self.choice([0, len(body)]), self.choice([halving, *(f"{name} {sign}= {n}" for n in (1, 2, 4))])
            )
        return [head, *(f"    {line}" for line in body)]


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def wrapping(function):
    return lambda a, b: Int32((function(int(a), int(b)) + 2**31) % 2**32 - 2**31)


class Int32(int):
    __add__ = __radd__ = wrapping(operator.add)
    __mul__ = wrapping(operator.mul)
    __sub__ = wrapping(operator.sub)
    __and__ = wrapping(operator.and_)
    __floordiv__ = wrapping(truncated)
    __mod__ = wrapping(lambda a, b: a - b * truncated(a, b))


def stores_of(body, n, table):
    """Each store's offsets, and whether every program came to its end."""
    offsets, is_whole = defaultdict(set), True
    tl = SimpleNamespace(minimum=min, where=lambda test, a, b: a if test else b, load=lambda at: Int32(table[at]))
    tl.store = lambda offset, name: offsets[name].add(offset)
    scope = {"tl": tl, "range": lambda *bounds: (Int32(i) for i in range(*bounds) if scope["rounds"].pop())}
    text = textwrap.indent(body.replace("while ", "while rounds.pop() and "), "    ")
    exec(f"{HELPER}def kernel(p, n, table):\n{text}", scope)
    for program in range(PROGRAMS):
        tl.program_id, scope["rounds"] = lambda axis, program=program: Int32(program), [True] * 2000
        try:
            scope["kernel"](0, Int32(n), 0)
        except IndexError:
            is_whole = False
    return offsets, is_whole


def check(seed):
    writer = Writer(seed)
    n, table = writer.randint(0, 12), tuple(writer.randint(0, 9) for _ in range(PROGRAMS + 1))
    lines = ["pid = tl.program_id(0)", f"a, b, c = pid, n, pid * 0 + {writer.randint(0, 6)}"]
    body = "\n".join([*lines, *writer.block((*CARRIED, "pid", "n"), 2, True), "tl.store(p + a, 0.5)"])
    offsets, is_whole = stores_of(body, n, table)
    size = min(max(0, 0, *set().union(*offsets.values())), 5000) + writer.choice([0, 1, 1, 9])
    held = tensor(len(table), "i32", Contents(min(table), max(table), True, table))
    judgement = judge(run(body, header=f"@triton.jit\n{HELPER}", grid=(PROGRAMS,), p=tensor(size), n=n, table=held))
    if is_whole and str(LARGE) not in body:
        wraps = [
            issue.message for issue in judgement.issues if (issue.rule, issue.severity) == ("int32-overflow", "error")
        ]
        assert not wraps, f"seed {seed}:\n{body}"
    for site, claim in (entry for entry in judgement.accesses.items() if entry[1].kind != "load"):
        verdict, name = claim.verdict.name, float(site.statement.text.rpartition(" ")[2][:-1])
        is_outside = any(not 0 <= offset < size for offset in offsets[name])
        # A wrap is a fault even where the address stays in the buffer.
        is_excused = not is_whole or str(LARGE) in body
        assert not (verdict.startswith("PROVED") and is_outside), f"seed {seed}: {site.statement.text}\n{body}"
        assert verdict != "VIOLATED" or is_outside or is_excused, f"seed {seed}: {site.statement.text}\n{body}"
        yield verdict


def test_no_verdict_contradicts_a_run():
    register_all()
    verdicts = Counter(verdict for seed in range(250) for verdict in check(seed))
    assert verdicts["PROVED"] > 200 and verdicts["VIOLATED"] > 40, verdicts
