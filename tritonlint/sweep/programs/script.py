"""Writes a shipped program as the few lines that a user would write."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

_IMPORTS = {
    r"\bF\.": "import torch.nn.functional as F",
    r"\btl\.": "import triton\nimport triton.language as tl",
    r"\bflex_attention\(": "from torch.nn.attention.flex_attention import flex_attention",
}


def tensor(*shape: int, dtype: str = "half") -> str:
    """Return the expression that makes a random GPU tensor."""
    sizes = ", ".join(f"{size:_}" if size > 99_999 else str(size) for size in shape)
    if "int" in dtype:
        return f'torch.randint(100, [{sizes}], device="cuda", dtype=torch.{dtype})'
    return f'torch.randn([{sizes}], device="cuda", dtype=torch.{dtype})'


@dataclass(frozen=True)
class Snippet:
    """A function of one expression, its inputs, and how to compile it."""

    result: str  # an expression of the inputs
    inputs: Mapping[str, str]  # the expression that makes each; the first gets the gradient
    dynamic: bool = False
    train: bool = False
    options: Mapping[str, object] = field(default_factory=dict)  # Inductor's
    definitions: str = ""

    def text(self) -> str:
        names = ", ".join(self.inputs)
        lines = [self.definitions.strip()] if self.definitions else []
        lines += [f"{name} = {value}" for name, value in self.inputs.items()]
        if self.train:
            lines.append(f"{next(iter(self.inputs))}.requires_grad_()")
        lines.append(f"def f({names}): return {self.result}")
        settings = ["fullgraph=True"]
        if self.dynamic:
            settings.append("dynamic=True")
        if self.options:
            settings.append(f"options={dict(self.options)}")
        lines.append(f"out = torch.compile(f, {', '.join(settings)})({names})")
        if self.train:
            lines.append("out.backward(torch.ones_like(out))")
        body = "\n".join(lines)
        imports = [line for sign, line in _IMPORTS.items() if re.search(sign, body)]
        return "\n".join(["import torch", *imports, body, ""])
