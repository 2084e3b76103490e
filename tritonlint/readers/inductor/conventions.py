"""What Inductor's kernels mean beyond plain Triton: its helpers, its names for parameters, and its descriptors."""

from __future__ import annotations

from collections.abc import Mapping

from tritonlint.core.language.definition import Conventions, HostDescriptor
from tritonlint.core.language.names import SYNONYMS
from tritonlint.core.language.values import Function
from tritonlint.core.syntax.literals import as_mapping, as_sequence
from tritonlint.readers.inductor import helpers
from tritonlint.readers.inductor.metadata import Decorator
from tritonlint.readers.inductor.releases import Releases

_SYNONYMS = {
    **SYNONYMS,
    **dict.fromkeys(("torch._inductor.triton_helpers", "torch._inductor.runtime.triton_helpers"), "triton_helpers"),
    **dict.fromkeys(("triton_helpers.libdevice", "torch._inductor.runtime.triton_compat.libdevice"), "libdevice"),
    "triton_helpers.math": "tl.math",
}


class InductorConventions(Conventions, frozen=True):
    releases: Releases
    heuristic: str
    descriptors: tuple[tuple[str, HostDescriptor], ...] = ()

    @property
    def is_generated(self) -> bool:
        return self.heuristic != "user_autotune"

    @property
    def synonyms(self) -> Mapping[str, str]:
        return _SYNONYMS

    @property
    def functions(self) -> Mapping[str, Function]:
        return helpers.FUNCTIONS[self.releases.newest.select_one_narrows]

    @property
    def appends_axes(self) -> bool:
        """A template does not tell torch 2.0 from the nightlies after it, and those of 2.0 never rely on this."""
        return self.heuristic != "template"

    def accesses_memory(self, function: str) -> bool:
        return function in helpers.ACCESSES

    def presumed_type(self, parameter: str) -> str:
        if "ptr" in parameter or parameter.startswith("arg_"):
            return "*"
        if parameter.startswith("ks"):
            return "i64"
        return "i32" if parameter.endswith("numel") else ""

    def host_descriptor(self, parameter: str) -> HostDescriptor | None:
        return dict(self.descriptors).get(parameter)


def conventions_of(decorator: Decorator) -> InductorConventions:
    descriptors = []
    for name, entry in as_mapping(decorator.inductor.get("host_tma_descriptor_args")).items():
        parts = (as_sequence(as_mapping(entry).get(key)) for key in ("shape", "strides", "block_shape"))
        descriptors.append((str(name), HostDescriptor(*(tuple(map(str, part)) for part in parts))))
    heuristic = "tiled" if decorator.is_tiled else decorator.heuristic
    return InductorConventions(decorator.releases, heuristic, tuple(descriptors))
