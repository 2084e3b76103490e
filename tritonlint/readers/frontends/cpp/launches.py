"""Turns a call of `launchKernel` into a launch: the driver takes an array of addresses, one for each argument."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tritonlint.core.graph.builder import Builder
from tritonlint.core.graph.events import Argument, Slot, Stream
from tritonlint.core.graph.memory import Sizes, Tensor
from tritonlint.core.graph.sizes import is_size
from tritonlint.core.syntax.literals import as_sequence
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp import blocks
from tritonlint.readers.frontends.cpp.numbers import SCALAR_TYPES, is_pointer_type
from tritonlint.readers.frontends.cpp.values import Value, Variable
from tritonlint.readers.inductor.kernels import GeneratedKernel

_MOST_SCRATCH_BUFFERS = 2


class LaunchFunction(NamedTuple):
    """The `call_NAME` function around a launch. torch 2.6 has none."""

    site: Site  # of its call
    parameters: Mapping[str, Variable]
    divisors: Mapping[str, int]
    is_tuned: bool = False


def add_launch(
    builder: Builder,
    kernel: GeneratedKernel,
    launcher: LaunchFunction,
    counts: Sizes,
    slots: Sequence[Variable],
    stream: Stream | None,
) -> None:
    meta = kernel.decorator
    compiled_in = meta.constexprs | meta.constants.keys()
    widths = {name: _width(meta.signature.get(name, "")) for name in meta.params if name not in compiled_in}
    slots = list(slots)
    for _ in range(_MOST_SCRATCH_BUFFERS if launcher.parameters else 0):  # Triton's own, from 3.3 on
        if slots and is_pointer_type(slots[-1].type) and not slots[-1].passed:
            slots.pop()
    if len(slots) != (expected := sum(widths.values())):
        builder.launch(launcher.site, kernel.kernel, {}, (), stream, (len(slots), expected))
        return
    given = {name: each for name, each in launcher.parameters.items() if name in compiled_in}
    packing, at = {}, 0
    for name, width in widths.items():
        slot = given[name] = slots[at]
        at += width
        if slot.type in SCALAR_TYPES or is_pointer_type(slot.type):
            named = slot.passed.parameter if slot.passed and slot.passed.parameter in meta.params else ""
            packing[name] = Slot(SCALAR_TYPES.get(slot.type), named)
    arguments = {name: _argument(each, meta.signature.get(name, ""), launcher.site) for name, each in given.items()}
    values: dict[str, object] = {name: value for name, value in meta.constants.items() if is_size(value)}
    values |= {name: each.value for name, each in launcher.parameters.items()}
    for at, extra in enumerate(as_sequence(meta.inductor.get("extra_launcher_args"))):
        values.setdefault(str(extra), values.get(f"_grid_{at}"))  # as a lazily tuned launcher renames them
    values |= {name: each.value for name, each in arguments.items()}
    variants = blocks.variants(kernel, values, counts, launcher.divisors, launcher.is_tuned)
    builder.launch(launcher.site, kernel.kernel, arguments, variants, stream, packing=packing)


def _width(declared: str) -> int:
    """A descriptor is followed by its shape and its strides."""
    return 3 + 2 * declared.count(",", 0, declared.find("]")) if declared.startswith("tensordesc<") else 1


def _argument(variable: Variable, declared: str, launch: Site) -> Argument:
    value: Value = variable.value
    site = variable.passed.site if variable.passed else launch
    if isinstance(value, Tensor) and value.descriptor and None in value.descriptor[2]:  # a tuner gives its block
        block = tuple(map(int, re.findall(r"\d{1,9}", declared.partition("[")[2].partition("]")[0])))
        value = replace(
            value, descriptor=(*value.descriptor[:2], block) if len(block) == len(value.descriptor[0]) else None
        )
    if isinstance(value, Tensor):
        return Argument(value, site, value.storage.site)
    # A number that is narrowed to its parameter's type stays as it was meant, for the rules to see whether it fits.
    return Argument(value if is_size(value) else None, site)
