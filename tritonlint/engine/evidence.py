"""What a finding hands to `--verify`: plain JSON data, with every size concrete.

kind        compile | wrap | bounds | zero-division | padding | race | grid | alignment | mutation | position
            | scalar | pointer-type | argument-count | wrapper-name | device
kernel      name         the def to launch
            source       its constants, helpers and def, each function under a bare `@triton.jit`; no imports
            triton       the oldest Triton that it may have been written for, such as "2.0"
            capability   of the recorded GPU, such as 90; or None
            mutated      its `mutated_arg_names`
launch      signature    {parameter: "*fp32" | "i32" | "constexpr" ...}, complete and in order
            constants    {parameter: value} for each constexpr, block sizes included
            scalars      {parameter: number}; those that the wrapper does not determine are left out
            buffers      {parameter: {storage, offset, extent, dtype}}: arguments with one `storage` number alias;
                         `offset` and `extent` are bytes, `dtype` is the tensor's own. Any may be None, and a kernel
                         without a launch has no buffers
            grid         [x, y, z], or None
            divisible_by_16   the parameters with that hint
span        [line, column, end line, end column] in kernel.source of the faulty expression (columns count from 1,
            ends are exclusive): the refused operation, the first operation that wraps, the division, the access, the
            reduction call, or the accumulating assignment
instances   the lanes of the witness (two for a race, the store first), each with
            span         the access at which the fault is seen; for a wrapped value, the store or reduction it reaches
            program      [x, y, z]
            lane         positions within the block, outermost axis first, for the axes that matter
            pointer      the parameter that is accessed, or None
            offset       in elements from that parameter as the machine computes it, or None
            data         [{span, pointer, offset, value}]: what the load at each span must read
detail      by kind. wrap: exact, machine, dtype. bounds: first and end, the valid offsets. padding: axis (such as "x"
            or "r0_": its lanes past `{axis}numel` are padding), sink (store | atomic | reduction | accumulator),
            neutral. alignment, mutation, scalar, pointer-type: parameter; alignment also what (pointer |
            integer | descriptor). wrapper-name: name.
            device: problem (no-guard | no-set-device | mismatch), guard, stream, kernel, buffers
wrapper     for pointer-type, argument-count, wrapper-name and device: text, the module; line, in that text
"""

from __future__ import annotations

from typing import Any

from ..checks.witness import Witness
from ..kernel.run import run_kernel
from ..sources.document import Document
from ..sources.read import read_path
from ..syntax.kernels import find_kernels
from ..syntax.outline import Site, Statement, outline
from ..syntax.positions import span_of
from ..wrapper.facts import LaunchFacts, Scenario
from ..wrapper.interpreter import entry_point, interpret
from ..wrapper.launches import facts_without_launch
from ..wrapper.metadata import read_metadata
from ..wrapper.values import Kernel
from .scenarios import Planner

_NEED_THE_WRAPPER = ("pointer-type", "argument-count", "wrapper-name", "device")


class _Source:
    """A kernel's definitions as a module of their own."""

    def __init__(self, kernel: Kernel) -> None:
        self.lines: list[str] = []
        self._shifts: dict[Statement, tuple[int, int]] = {}
        for top in sorted(
            kernel.text.definitions, key=lambda each: (each is kernel.text.main, each.word == "def", each.line)
        ):
            self.lines += ["@triton.jit"] * (top.word == "def")
            self._add(top, 0)
            self.lines.append("")
        capability = kernel.meta.device_properties.get("cc")
        mutated = kernel.meta.inductor.get("mutated_arg_names")
        self.description = {
            "name": kernel.text.main.name,
            "source": "\n".join(self.lines),
            "triton": kernel.meta.dialect.triton,
            "capability": capability if isinstance(capability, int) else None,
            "mutated": [name for name in mutated if isinstance(name, str)] if type(mutated) is tuple else [],
        }

    def _add(self, statement: Statement, indent: int) -> None:
        self._shifts[statement] = (len(self.lines) + 1 - statement.line, indent - statement.indent)
        self.lines += (" " * indent + statement.text).split("\n")
        for each in statement.body:
            self._add(each, indent + 4)

    def plain(self, value: Any) -> Any:
        if isinstance(value, Site):
            if value.statement not in self._shifts:
                return None
            (down, right), span = self._shifts[value.statement], span_of(value)
            first = value.statement.line
            return [
                span.line + down,
                span.column + right * (span.line == first),
                span.end_line + down,
                span.end_column + right * (span.end_line == first),
            ]
        if isinstance(value, dict):
            return {key: self.plain(each) for key, each in value.items()}
        return [self.plain(each) for each in value] if isinstance(value, list | tuple) else value


def _launch_at(kernel: Kernel, facts: LaunchFacts, scenario: Scenario, constants: dict[str, Any]) -> dict[str, Any]:
    run = run_kernel(kernel, facts, scenario)
    return Witness(
        run, {var: constants[var.name] for var in run.space.variables if var.choices and var.name in constants}
    ).launch()


def completed(evidence: dict[str, Any], kernel: Kernel | None, document: Document, wrapper_line: int) -> dict[str, Any]:
    """A check's evidence with the kernel's and the wrapper's text, and spans for Sites."""
    result: dict[str, Any] = {"kernel": None, "launch": None, "span": None, "instances": [], **evidence}
    if kernel:
        source = _Source(kernel)
        result = {**source.plain(result), "kernel": source.description}
        result["launch"] = result["launch"] or _launch_at(kernel, facts_without_launch(kernel.meta)[0], Scenario(), {})
    if evidence["kind"] in _NEED_THE_WRAPPER:
        result["wrapper"] = {"text": document.text, "line": wrapper_line}
    return result


def describe_launches(path: str, constants: dict[str, Any]) -> list[dict[str, Any]]:
    """Each launch of a file at its example sizes and the given block sizes, whether or not it has a finding."""
    described = []
    for document in read_path(path):
        if not isinstance(document, Document):
            continue
        block = outline(document.text.split("\n"))
        if entry := entry_point(block):
            trace = interpret(
                block, entry, [Kernel(text, read_metadata(text)) for text in find_kernels(block)[0]], False
            )
            planner = Planner(trace, (), ())
            for launch in trace.launches:
                for facts in launch.variants[:1]:
                    concrete = _launch_at(launch.kernel, *planner.plan(launch, facts).example, constants)
                    described.append({"kernel": _Source(launch.kernel).description, "launch": concrete})
    return described
