"""A generated program as data, which can be stored and shrunk, and as the script that is run and shown."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

import msgspec

# The functions that a script may call. An input has a seed of its own, so it stays the same when others are removed.
HELPERS = {
    "seeded": "def seeded(seed): return torch.Generator().manual_seed(seed)",
    "normal": "def normal(shape, dtype, seed): return torch.randn(shape, generator=seeded(seed)).to(device, dtype)",
    "integers": "def integers(shape, low, high, seed): "
    "return torch.randint(low, high, shape, generator=seeded(seed)).to(device)",
    "shuffled": "def shuffled(count, seed): return torch.randperm(count, generator=seeded(seed)).to(device)",
    # Arithmetic on these is mostly exact, and they are often equal or zero.
    "coarse": """def coarse(shape, dtype, seed):
    x = torch.randint(-12, 13, shape, generator=seeded(seed))
    return (x / 4 if dtype.is_floating_point else x > 0 if dtype == torch.bool else x).to(device, dtype)""",
    "edges": """def edges(shape, dtype, seed, one_in):
    if dtype.is_floating_point:
        values = [float("nan"), float("inf"), -float("inf"), -0.0, 0.0, -0.0, 1, -1, 0.5, -2.5, 1e-4, 90, -90, 1000]
    else:
        low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
        values = [low, low, low + 1, high, high - 1, high // 2 + 2, 0, 1]
    picks = torch.randint(len(values) * one_in, shape, generator=seeded(seed + 1))
    picked = torch.tensor(values, dtype=dtype)[picks % len(values)]
    return torch.where(picks < len(values), picked, coarse(shape, dtype, seed).cpu()).to(device)""",
    # Inductor cannot see into these, so it must keep apart, and in order, whatever they write and read.
    "overwrite": """@torch.library.custom_op("sweep::overwrite", mutates_args=["x"])
def overwrite(x: torch.Tensor, y: torch.Tensor) -> None: x.fill_(1).add_(y).add_(y)""",
    "overwrite_both": """@torch.library.custom_op("sweep::overwrite_both", mutates_args=["x", "y"])
def overwrite_both(x: torch.Tensor, y: torch.Tensor) -> None: y.add_(x.add_(1))""",
}
_IMPORTS = {r"\bmath\.": "import math", "": "import torch", r"\bF\.": "import torch.nn.functional as F"}
_BACKWARD = """out = [x for x in out if x.requires_grad]
torch.autograd.backward(out, [coarse(x.shape, x.dtype, 0) for x in out])"""
_NAME = re.compile(r"(?<![.\w])[a-z]\d+\b")
_OPERATOR = re.compile(r"\w+(?=\()|(?<= )(?://|%|\*\*|@|<<|>>|/)(?= )")


class Chain(msgspec.Struct, frozen=True):
    """Some inputs and the lines that work on them. Its names are one letter, which is its own, and a number."""

    inputs: dict[str, str]  # the expression that makes each
    lines: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()

    @property
    def letter(self) -> str:
        return next(iter(self.inputs))[0]

    def renamed(self, new_name: Callable[[str], str]) -> Chain:
        inputs = {new_name(name): value for name, value in self.inputs.items()}
        lines = tuple(_NAME.sub(lambda name: new_name(name[0]), line) for line in self.lines)
        return Chain(inputs, lines, tuple(dict.fromkeys(map(new_name, self.outputs))))


class Composed(msgspec.Struct, frozen=True, omit_defaults=True):
    """Chains that are compiled as one function, and how."""

    family: str  # that of the steps which it is about
    chains: tuple[Chain, ...]
    dynamic: bool = False
    train: bool = False
    fullgraph: bool = False
    options: dict[str, object] = {}

    def text(self) -> str:
        inputs = {name: value for chain in self.chains for name, value in chain.inputs.items()}
        settings = ["f", *(f"{name}=True" for name in ("dynamic", "fullgraph") if getattr(self, name))]
        if self.options:
            settings.append(f"options={self.options}")
        lines = [f"{name} = {value}" for name, value in inputs.items()]
        lines.append(f"def f({', '.join(inputs)}):")
        lines += [f"    {line}" for chain in self.chains for line in chain.lines]
        lines.append(f"    return [{', '.join(name for chain in self.chains for name in chain.outputs)}]")
        lines.append(f"out = torch.compile({', '.join(settings)})({', '.join(inputs)})")
        if self.train and any("requires_grad_" in value for value in inputs.values()):
            lines.append(_BACKWARD)
        body = "\n".join(lines)
        for name, definition in reversed(HELPERS.items()):
            if re.search(rf"(?<![.\w]){name}\(", body):
                body = f"{definition}\n{body}"
        imports = [line for sign, line in _IMPORTS.items() if re.search(sign, body)]
        return "\n".join([*imports, 'device = "cuda"', body, ""])


def names_in(lines: Iterable[str]) -> list[str]:
    """Return the names of tensors that the lines mention, in order and with repeats."""
    return [name for line in lines for name in _NAME.findall(line)]


def operators_in(lines: Iterable[str]) -> frozenset[str]:
    """Return the functions that the lines call, and their rarer infix operators."""
    return frozenset(operator for line in lines for operator in _OPERATOR.findall(line))
