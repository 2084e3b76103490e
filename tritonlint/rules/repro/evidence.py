"""What a finding hands to `--verify`: plain data, with every size concrete."""

from __future__ import annotations

from typing import ClassVar

import msgspec
from msgspec import Struct, field

from tritonlint.places import Span
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable


class StagedKernel(Struct):
    """A kernel's text, and what it was compiled for."""

    name: str = ""
    source: str = ""  # its constants, helpers and def, each function under a bare `@triton.jit`; no imports
    triton: tuple[int, int] | None = None  # the oldest release that it may have been written for
    capability: int | None = None
    mutated: tuple[str, ...] = ()  # its `mutated_arg_names`


class StagedBuffer(Struct):
    """The memory behind a pointer argument. A field is None where it is not known."""

    storage: int | None = None  # equal for arguments that alias
    offset: int | None = None  # in bytes, as is the extent
    extent: int | None = None
    dtype: str | None = None


class StagedLaunch(Struct):
    """The arguments and the grid of one launch."""

    signature: dict[str, str] = {}  # every parameter's type, in order; "" where it is not known
    constants: dict[str, int | float | bool | str | None] = {}
    scalars: dict[str, int | None] = {}
    buffers: dict[str, StagedBuffer] = {}
    grid: list[int | None] | None = None
    divisible_by_16: list[str] = []


class LoadedValue(Struct):
    """A value that a load must read for the fault to happen."""

    span: Span | None
    pointer: str
    offset: int | None
    value: int


class WitnessLane(Struct):
    """One lane of a witness."""

    span: Span | None  # the access at which the fault is seen, or the store or reduction that a value reaches
    program: list[int]
    pointer: str | None
    offset: int | None  # in elements, as the machine computes it
    data: list[LoadedValue]


class Scene(Struct):
    """All that a script needs to know of a fault. Its spans are places in the kernel's `source`."""

    kernel: StagedKernel = field(default_factory=StagedKernel)
    launch: StagedLaunch = field(default_factory=StagedLaunch)
    span: Span | None = None  # the faulty expression
    instances: list[WitnessLane] = []
    wrapper: str = ""  # the wrapper's text, for evidence that `needs_wrapper`
    wrapper_line: int = 0

    def instance(self, index: int = 0) -> WitnessLane:
        if len(self.instances) <= index:
            raise Unstageable("the finding names no element to run")
        return self.instances[index]


class Evidence(Struct, tag_field="kind"):
    """The base of each kind of fault. A subclass stands beside its rule, with a tag, its own fields and its plan."""

    scene: Scene
    needs_wrapper: ClassVar[bool] = False
    least_seconds: ClassVar[float] = 0  # the time that its plan is allowed by default, if more than the usual
    is_bad_address: ClassVar[bool] = False  # so that compute-sanitizer can see it
    # The releases of Triton that changed what such a fault rests on, and what changed.
    depends_on: ClassVar[tuple[tuple[tuple[int, int], str], ...]] = ()

    def plan(self) -> Plan:
        """Return the experiment that `--verify` runs. Raises Unstageable."""
        raise NotImplementedError

    def short(self) -> ShortScript:
        """Return the script that `--emit-repro` prefers to the plan's. Raises Unstageable."""
        raise Unstageable("this kind of fault has no short script")

    def checked_plan(self) -> Plan:
        untyped = [name for name, declared in self.scene.launch.signature.items() if not declared]
        if untyped and not self.needs_wrapper:
            raise Unstageable(f"the type of {untyped[0]} is not known")
        return self.plan()


class Unstaged(Evidence, tag="unstaged"):
    """A fault that no script can show."""

    reason: str

    def plan(self) -> Plan:
        raise Unstageable(self.reason)


def decoded(stored: dict[str, object] | None) -> Evidence:
    """Turn a finding's stored evidence back into its subclass. The rules must have been registered."""
    kinds = {kind.__struct_config__.tag: kind for kind in Evidence.__subclasses__()}
    if stored is None:
        raise Unstageable("the finding has no counterexample to run")
    return msgspec.convert(stored, kinds[str(stored["kind"])])
