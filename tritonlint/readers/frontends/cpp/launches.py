"""Runs a C++ wrapper's launchers, and turns each call of `launchKernel` into a launch.

    void* kernel_args_[] = {&var_0, &var_1, &var_2, &global_scratch};
    launchKernel(kernels_.triton_poi_fused_0, grid_0, grid_1, grid_2, 4, 0, kernel_args_, stream_);

The driver takes an array of addresses, one *slot* for each argument that is not compiled in, and copies their bytes
unchecked. So the slots are matched with the kernel's parameters by position alone.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tritonlint.core.graph.events import Argument, Slot, Stream
from tritonlint.core.graph.memory import Sizes, Tensor
from tritonlint.core.graph.sizes import is_size, is_symbolic
from tritonlint.core.syntax.literals import as_sequence
from tritonlint.core.syntax.nodes import Node
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp import blocks
from tritonlint.readers.frontends.cpp.example_sizes import Hint
from tritonlint.readers.frontends.cpp.numbers import SCALAR_TYPES, is_pointer_type
from tritonlint.readers.frontends.cpp.parse import CppFunction, CppStatement, parse_function
from tritonlint.readers.frontends.cpp.state import CppState, Frame, Launcher
from tritonlint.readers.frontends.cpp.values import Address, Passed, Value, Variable, tensors_in
from tritonlint.readers.inductor.kernels import GeneratedKernel

_LAUNCH = re.compile(r"(?<!void )\b(?:call_\w+|launchKernel|cuLaunchKernel)\s*\(")
_COUNTS, _SLOTS, _STREAM = slice(1, 4), 6, 7  # where `launchKernel` takes these
_MOST_SCRATCH_BUFFERS = 2


class Launches:
    def __init__(
        self, state: CppState, kernels: Mapping[str, GeneratedKernel], run_block: Callable[[list[CppStatement]], None]
    ) -> None:
        self._state, self._kernels, self._run_block = state, kernels, run_block
        self._parsed: dict[str, tuple[CppFunction, dict[str, int]]] = {}  # each launcher, with its divisors
        self._reached: set[int] = set()  # the offsets of the calls that were run, or counted as skips
        self.hints: list[Hint] = []

    def is_launch(self, name: str) -> bool:
        """Whether a function of this name is `launchKernel`, or a launcher that is called from the entry point."""
        state = self._state
        is_launcher = name.startswith("call_") and name in state.source.functions and state.frame.launcher is None
        return is_launcher or name == "launchKernel"

    def run(self, name: str, call: Node, args: list[Value]) -> None:
        self._reached.add(self._state.reading.statement.offsets[call.mark][0])
        if name == "launchKernel":
            self._launch_kernel(call, args)
        else:
            self._run_launcher(name, call, args)

    def count_lost(self, start: int, end: int) -> None:
        """Gives up on each launch in this stretch of the text that was neither run nor counted."""
        source, reading = self._state.source, self._state.reading
        for found in _LAUNCH.finditer(source.tokens, start, end):
            if found.start() not in self._reached:
                self._reached.add(found.start())
                with reading.at(CppStatement(source, found.start(), found.end())):
                    reading.give_up("a launch in code that is not followed")

    def _run_launcher(self, name: str, call: Node, args: list[Value]) -> None:
        state, region = self._state, self._state.source.functions[name]
        if name not in self._parsed:
            function = parse_function(state.source, region)
            self._parsed[name] = function, blocks.divisors_in(function)
        function, divisors = self._parsed[name]
        # Only the last parameter, the folder of the cubins, has a default.
        if len(function.params) - len(args) not in (0, 1):
            state.give_up(f"{name} is called with {len(args)} arguments, and takes {len(function.params)}", args)
            return
        parameters = {
            parameter.name: Variable(value, parameter.type, Passed(parameter.name, state.reading.site(arg)))
            for parameter, value, arg in zip(function.params, args, call.args[1:], strict=False)
        }
        frame = Frame(ChainMap(dict(parameters)), Launcher(state.reading.site(call.args[0]), parameters, divisors))
        with state.entered(frame):
            self._run_block(function.body)
            self.count_lost(region.start + len("void call_"), region.end)
        if not frame.has_launched:
            state.give_up(f"{name}, in which no launch could be made out", args)

    def _launch_kernel(self, call: Node, args: list[Value]) -> None:
        state = self._state
        state.frame.has_launched = True
        launcher = state.frame.launcher or Launcher(state.reading.site(call.args[0]), {}, {})
        name = call.args[1].name if len(args) > _STREAM else ""
        slots = _variables_in(args[_SLOTS]) if name else None
        if slots is None or name not in self._kernels:
            cause = "whose source is missing" if name and name not in self._kernels else "whose arguments are not known"
            touched = tensors_in([*args, *(parameter.value for parameter in launcher.parameters.values())])
            assert isinstance(launcher.site.statement, CppStatement)
            with state.reading.at(launcher.site.statement):
                state.give_up(f"the launch of {name or 'a kernel'}, {cause}", touched)
            return
        kernel = self._kernels[name]
        counts = tuple(count if is_size(count) else None for count in args[_COUNTS])
        stream = args[_STREAM]
        self._add_launch(kernel, launcher, counts, slots, stream if isinstance(stream, Stream) else None)
        for prefix, hint in kernel.decorator.size_hints.items():
            numel = launcher.parameters.get(f"{prefix}numel")
            if numel and is_symbolic(numel.value):
                self.hints.append((numel.value, hint))

    def _add_launch(
        self, kernel: GeneratedKernel, launcher: Launcher, counts: Sizes, slots: list[Variable], stream: Stream | None
    ) -> None:
        meta, builder = kernel.decorator, self._state.builder
        compiled_in = meta.constexprs | meta.constants.keys()
        widths = {name: _width(meta.signature.get(name, "")) for name in meta.params if name not in compiled_in}
        if launcher.parameters:
            slots = _without_scratch(slots)
        if len(slots) != (expected := sum(widths.values())):
            builder.launch(launcher.site, kernel.kernel, {}, (), stream, miscount=(len(slots), expected))
            return
        given = {name: variable for name, variable in launcher.parameters.items() if name in compiled_in}
        packing, position = {}, 0
        for name, width in widths.items():
            slot = given[name] = slots[position]
            position += width
            if slot.type in SCALAR_TYPES or is_pointer_type(slot.type):
                named = slot.passed.parameter if slot.passed and slot.passed.parameter in meta.params else ""
                packing[name] = Slot(SCALAR_TYPES.get(slot.type), named)
        arguments = {name: _argument(slot, meta.signature.get(name, ""), launcher.site) for name, slot in given.items()}
        # All that the kernel's declared grid may name.
        values: dict[str, object] = {name: value for name, value in meta.constants.items() if is_size(value)}
        values |= {name: parameter.value for name, parameter in launcher.parameters.items()}
        for axis, extra in enumerate(as_sequence(meta.inductor.get("extra_launcher_args"))):
            values.setdefault(str(extra), values.get(f"_grid_{axis}"))  # as a lazily tuned launcher renames them
        values |= {name: argument.value for name, argument in arguments.items()}
        variants = blocks.variants(kernel, values, counts, launcher.divisors, self._state.frame.is_tuned)
        builder.launch(launcher.site, kernel.kernel, arguments, variants, stream, packing=packing)


def _variables_in(array: Value) -> list[Variable] | None:
    """Returns the variables that an array holds the addresses of, or None if it holds anything else."""
    if not isinstance(array, list):
        return None
    variables = [item.variable for item in array if isinstance(item, Address)]
    return variables if len(variables) == len(array) else None


def _without_scratch(slots: Sequence[Variable]) -> list[Variable]:
    """From 3.3 on, Triton takes scratch buffers of its own after the kernel's arguments."""
    kept = list(slots)
    for _ in range(_MOST_SCRATCH_BUFFERS):
        if kept and is_pointer_type(kept[-1].type) and not kept[-1].passed:
            kept.pop()
    return kept


def _width(declared: str) -> int:
    """Counts the slots of a parameter of this type. A descriptor is followed by its shape and its strides."""
    if not declared.startswith("tensordesc<"):
        return 1
    rank = 1 + declared.count(",", 0, declared.find("]"))
    return 1 + 2 * rank


def _argument(variable: Variable, declared: str, launch: Site) -> Argument:
    value: Value = variable.value
    site = variable.passed.site if variable.passed else launch
    if isinstance(value, Tensor) and value.descriptor and None in value.descriptor[2]:  # a tuner gives its block
        shape, strides, _ = value.descriptor
        block = tuple(map(int, re.findall(r"\d{1,9}", declared.partition("[")[2].partition("]")[0])))
        value = replace(value, descriptor=(shape, strides, block) if len(block) == len(shape) else None)
    if isinstance(value, Tensor):
        return Argument(value, site, value.storage.site)
    # A number that is narrowed to its parameter's type stays as it was meant, for the rules to see whether it fits.
    return Argument(value if is_size(value) else None, site)
