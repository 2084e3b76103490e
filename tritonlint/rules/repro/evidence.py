"""What a finding hands to `--verify`: plain data, with every size concrete."""

from __future__ import annotations

from typing import ClassVar

import msgspec
from msgspec import Struct, field

from tritonlint.places import Span
from tritonlint.rules.repro.plan import Plan, Short, Unstageable


class StagedKernel(Struct):
    name: str = ""
    source: str = ""  # its constants, helpers and def, each function under a bare `@triton.jit`; no imports
    triton: tuple[int, int] | None = None  # the oldest that it may have been written for
    capability: int | None = None
    mutated: tuple[str, ...] = ()


class StagedBuffer(Struct):
    storage: int | None = None  # equal for arguments that alias
    offset: int | None = None  # in bytes, as is the extent
    extent: int | None = None
    dtype: str | None = None


class StagedLaunch(Struct):
    signature: dict[str, str] = {}  # of every parameter, in order; empty where the type is not known
    constants: dict[str, int | float | bool | str | None] = {}
    scalars: dict[str, int | None] = {}
    buffers: dict[str, StagedBuffer] = {}
    grid: list[int | None] | None = None
    divisible_by_16: list[str] = []


class Datum(Struct):
    """What a load must read."""

    span: Span | None
    pointer: str
    offset: int | None
    value: int


class Instance(Struct):
    """One lane of a witness."""

    span: Span | None  # the access at which the fault is seen, or the store or reduction that a value reaches
    program: list[int]
    pointer: str | None
    offset: int | None  # in elements, as the machine computes it
    data: list[Datum]


class Scene(Struct):
    """Spans are places in the kernel's `source`."""

    kernel: StagedKernel = field(default_factory=StagedKernel)
    launch: StagedLaunch = field(default_factory=StagedLaunch)
    span: Span | None = None  # the faulty expression
    instances: list[Instance] = []
    wrapper: str = ""
    wrapper_line: int = 0

    def instance(self, index: int = 0) -> Instance:
        if len(self.instances) <= index:
            raise Unstageable("the finding names no lane to run")
        return self.instances[index]


class Evidence(Struct, tag_field="kind"):
    """Each kind of fault subclasses this beside its rule, with a tag, its own fields and its plan."""

    scene: Scene
    needs_wrapper: ClassVar[bool] = False
    is_bad_address: ClassVar[bool] = False  # so that compute-sanitizer can see it
    # The releases of Triton that changed what such a fault rests on, and what changed.
    depends_on: ClassVar[tuple[tuple[tuple[int, int], str], ...]] = ()

    def plan(self) -> Plan:
        raise NotImplementedError

    def short(self) -> Short:
        """What `--emit-repro` prefers to the plan."""
        raise Unstageable("this kind of fault has no short script")

    def checked_plan(self) -> Plan:
        untyped = [name for name, declared in self.scene.launch.signature.items() if not declared]
        if untyped and not self.needs_wrapper:
            raise Unstageable(f"the type of {untyped[0]} is not known")
        return self.plan()


def decoded(stored: dict[str, object] | None) -> Evidence:
    """The rules must be registered."""
    kinds = {kind.__struct_config__.tag: kind for kind in Evidence.__subclasses__()}
    if stored is None:
        raise Unstageable("the finding has no witness to run")
    return msgspec.convert(stored, kinds[str(stored["kind"])])
