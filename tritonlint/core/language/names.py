"""What a kernel's global names stand for. Each of Triton's modules gets one spelling, however it is imported."""

from __future__ import annotations

import builtins
from collections.abc import Mapping

from tritonlint.core.graph.dtypes import BY_TRITON_NAME, DType
from tritonlint.core.language.text import KernelText
from tritonlint.core.language.values import Helper, Named
from tritonlint.core.syntax.outline import Statement

SYNONYMS: Mapping[str, str] = {
    **dict.fromkeys(("triton.language", "tl.core", "tl.standard", "tl.random"), "tl"),
    "tl_math": "tl.math",
    **dict.fromkeys(("tl.libdevice", "tl.extra.libdevice"), "libdevice"),
    **{f"tl.extra.{vendor}.libdevice": "libdevice" for vendor in ("cuda", "hip", "intel")},
}
_TYPES = {f"tl.{name}": dtype for name, dtype in BY_TRITON_NAME.items()}


def canonical(path: str, synonyms: Mapping[str, str] = SYNONYMS) -> str:
    """Returns the one spelling of a dotted name, such as `tl.exp` for `triton.language.core.exp`."""
    result = ""
    for part in path.split("."):
        longer = f"{result}.{part}" if result else part
        result = synonyms.get(longer, longer)
    return result


def member(module: Named, name: str, synonyms: Mapping[str, str]) -> DType | Named:
    path = f"{module.path}.{name}"
    return _TYPES.get(path) or Named(synonyms.get(path, path))


def resolve(kernel: KernelText, name: str, synonyms: Mapping[str, str]) -> Helper | Statement | DType | Named | None:
    """Returns what a global name is: a helper, the statement that assigns a constant, an import, or None."""
    scope = kernel.scope
    if name in scope.functions:
        return Helper(scope.functions[name])
    if name in scope.constants and not (name == "tl" and name in scope.imported):
        return scope.constants[name]
    if name not in scope.imported and name not in kernel.presumed and not hasattr(builtins, name):
        return None
    origin, spelling = canonical(scope.origins.get(name, name), synonyms), canonical(name, synonyms)
    modules = {*synonyms.values(), "triton"}
    # Libraries pass Triton's modules on under their usual names, as in `from vllm.triton_utils import tl`.
    is_passed_on = spelling in modules and origin.partition(".")[0] not in modules
    path = spelling if is_passed_on else origin
    return _TYPES.get(path) or Named(path)
