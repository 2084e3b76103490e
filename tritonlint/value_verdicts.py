"""What `--values` says of one graph. docs/reference/json.md explains the fields, which are the JSON keys.

Generated code is compared with a **reference**: the ATen graph that Inductor was given, or the function in eager mode.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

RULE = "wrong-result"
UNDEFINED = "undefined"  # a value from memory that is unwritten or out of bounds, or that lanes race to write
Shown = int | float | bool | str  # a float that JSON lacks is spelled out, and so is a type or a shape
Reference = Literal["graph", "eager"]
# In the order of compiling. "inductor" is either of the last two, where they cannot be told apart.
Stage = Literal["dynamo", "aot-autograd", "aot-autograd-cache", "inductor", "post-grad", "codegen"]
# "cast" is a value that depends on a cast which Inductor drops, "interface" a dtype, shape, device or alias, and "run"
# code that stops with an error where the reference does not.
Kind = Literal["value", "cast", "precision", "interface", "run"]


@dataclass(frozen=True)
class Samples:
    """How much was compared to call two sides the same."""

    inputs: int  # how many sets of them
    elements: int  # compared, over all sets
    every_element: bool
    sizes: list[dict[str, int]]  # none if the graphs are static
    kinds: list[str]  # of the inputs, in words


@dataclass(frozen=True)
class WrongResult:
    """An element, or a whole output, that compiled code gets wrong, and all that is known of the cause."""

    output: str  # such as "output 0", "input arg0_1" or "the gradient of x"
    expected: Shown  # by the reference
    actual: Shown
    element: list[int] = field(default_factory=list)
    kind: Kind = "value"
    differing: int = 0  # of the output's elements that were compared
    compared: int = 0
    sizes: dict[str, int] = field(default_factory=dict)  # the dynamic ones, by the wrapper's names
    inputs: str = ""  # in words, such as "floats around zero"
    assumes: str | None = None

    operator: str | None = None  # the first that goes wrong, such as "aten.index_put"
    kernel: str | None = None
    line: int | None = None  # the kernel's statement that goes wrong, counted in the wrapper's own text
    launch_line: int | None = None  # and the line there that launches the kernel or calls the operator
    user_source: str | None = None  # the model's line, as "PATH:LINE: CODE"
    stage: Stage | None = None
    graph_pass: str | None = None  # the post-grad pass at fault, such as "reinplace_inplaceable_ops"
    switch: str | None = None  # the setting of `torch._inductor.config` that avoids it, as "pattern_matcher = False"
    # The nodes that matter, by their names in `graph`. `--emit-repro` writes them and what they are computed from.
    nodes: tuple[str, ...] = ()
    graph: Literal["given", "post-grad"] = "post-grad"
    # All that `--verify` needs to make the same inputs again, as plain data.
    staging: dict[str, Any] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class GraphVerdict:
    """The answer for one graph, or for one compiled function. It has a `wrong` exactly if it differs."""

    verdict: Literal["same", "differs", "unknown"]
    reason: str = ""  # for unknown, why, and what to try
    samples: Samples | None = None
    wrong: WrongResult | None = None
    against: Reference = "graph"
    path: str = ""  # of the wrapper, or of the compiled function's file
    program: str | None = None  # its name in a sweep
    on_gpu: str | None = None  # with `--verify`: "same", "differs", or "unknown: " and the reason
    is_our_fault: bool = False
    is_only_thin: bool = False  # it is unknown though every trial agreed, since some output was mostly NaN
    may_change: bool = False  # it rests on a limit of time or memory, so it is not cached

    @classmethod
    def unknown(cls, reason: str, *, is_our_fault: bool = False, may_change: bool = False) -> GraphVerdict:
        return cls("unknown", reason, is_our_fault=is_our_fault, may_change=may_change)
