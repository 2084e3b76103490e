"""What is declared of a kernel, by its parameter list and by whatever compiles and launches it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from tritonlint.core.graph.facts import LaunchFacts
from tritonlint.places import Site


class CompiledBlock(NamedTuple):
    """Which of a block's choices a heuristic may compile. Coordinate descent tries others, and drops what fails."""

    least: int
    most: int
    is_least_taken: bool = False  # it always compiles that one


@dataclass(frozen=True, eq=False)
class KernelMeta:
    """A kernel's declarations, in one form for Inductor's kernels of any release and for hand-written ones."""

    params: tuple[str, ...]
    constexprs: frozenset[str]
    signature: Mapping[str, str]  # each parameter's type, such as `*fp32` or `i64`
    # The values that a tuner may give a constexpr that the launch leaves open, the most usual first.
    choices: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    compiled: Mapping[str, CompiledBlock] = field(default_factory=dict)  # only for the blocks whose heuristic is known
    drops_failed_asserts: bool = True  # of its configs, as Triton's autotuner does and Inductor's does not
    stated: Mapping[str, int] = field(default_factory=dict)  # sizes and blocks that the body sets to a literal
    divisible_by_16: frozenset[str] = frozenset()
    device_type: str | None = None
    device_index: int | None = None
    capability: int | None = None  # CUDA's compute capability, such as 90
    checks_asserts: bool = False  # whether `tl.device_assert` is compiled in
    tiled: bool = False  # a generator laid its lanes over axes, so that no two are meant to do the same work
    is_recorded: bool = False  # it comes from the record of a launch, so every argument has one value
    is_template: bool = False  # a generator wrote it, though it indexes as it pleases
    expects_filled_empty: bool = False  # made for a mode in which eager `torch.empty` fills its result
    # The parameters that a tuner restores between its runs; None where no such list is owed.
    restored: tuple[str, ...] | None = None
    rarely_tuned: str = ""  # when it is tuned, if not always
    pageable: tuple[str, ...] = ()  # the pointers that are given memory which no GPU can reach
    # The arguments that were compiled in as constants, each with that constant and what the launch passes instead.
    baked_in: tuple[tuple[str, str, str], ...] = ()
    needs_guard: bool = False  # nothing but a device guard selects its device
    # The facts to check it with if the program never launches it.
    without_launch: tuple[LaunchFacts, ...] = (LaunchFacts(launched=False),)

    @property
    def is_generated(self) -> bool:
        return self.tiled or self.is_template

    @property
    def may_be_cuda(self) -> bool:
        """Whether it may run on CUDA. Older programs do not record the device's type."""
        return self.device_type in ("cuda", None)

    @property
    def may_have_tma(self) -> bool:
        """Whether tensor descriptors may run on NVIDIA's copy engine. On other GPUs, Triton makes pointers of them."""
        return self.may_be_cuda and not (isinstance(self.capability, int) and self.capability < 90)


class Kernel(msgspec.Struct, frozen=True, eq=False):
    """A kernel as a program names it. Its text is kept apart, in `Program.definitions`."""

    name: str
    site: Site  # its `def`
    meta: KernelMeta


class Provenance(NamedTuple):
    """What a launch was generated from, as far as the input tells."""

    aten_ops: tuple[str, ...] = ()
    source: str | None = None
    # It comes from an operator such as `as_strided`, which may rightly reach past an input's view.
    reaches_past_views: bool = False
    # The types of the model's `arange`s.
    index_types: frozenset[str] = frozenset()
    casts_to_int32: bool = False
