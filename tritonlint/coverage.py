"""What a run reached, and what it did not. docs/reference/json.md explains the fields, which are the JSON keys."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Line:
    """A line of the user's program."""

    path: str
    line: int
    code: str = ""


@dataclass(frozen=True)
class GraphBreak:
    at: Line
    reason: str


@dataclass
class CompiledFunction:
    """A function that was given to `torch.compile`, or that Dynamo met under one."""

    name: str
    path: str
    line: int
    traced: bool = False  # whether Dynamo has seen it, as a frame or inlined into another
    graphs: int = 0
    backends: list[str] = field(default_factory=list)
    backward_needed: int = 0  # how many of the graphs have a backward
    backward_compiled: int = 0
    graph_breaks: list[GraphBreak] = field(default_factory=list)
    fell_back: list[str] = field(default_factory=list)  # why Dynamo left it, or some of its calls, to eager mode
    failed: list[str] = field(default_factory=list)  # the errors that compiling it raised in the program
    # With `--values`: for its "results", its "gradients" and the Python "function", how many calls had each verdict.
    against_eager: dict[str, dict[str, int]] = field(default_factory=dict)
    function_not_run: list[str] = field(default_factory=list)  # why only its graphs were run in eager mode


@dataclass
class UnknownRead:
    """A line at which the program read a value that the mock GPU had not computed."""

    at: Line
    kind: str  # "branch" for a truth value, "size" for that of a result such as `nonzero`'s, and otherwise "value"
    cause: str  # why it is unknown
    count: int = 1


@dataclass
class Coverage:
    functions: list[CompiledFunction] = field(default_factory=list)
    unknown_reads: list[UnknownRead] = field(default_factory=list)
