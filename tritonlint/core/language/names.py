"""One spelling for each of Triton's modules, however a kernel imports it."""

from __future__ import annotations

from collections.abc import Mapping

SYNONYMS: Mapping[str, str] = {
    **dict.fromkeys(("triton.language", "tl.core", "tl.standard", "tl.random"), "tl"),
    "tl_math": "tl.math",
    **dict.fromkeys(("tl.libdevice", "tl.extra.libdevice"), "libdevice"),
    **{f"tl.extra.{vendor}.libdevice": "libdevice" for vendor in ("cuda", "hip", "intel")},
}


def canonical(path: str, synonyms: Mapping[str, str] = SYNONYMS) -> str:
    """`tl.exp` for `triton.language.core.exp`."""
    result = ""
    for part in path.split("."):
        longer = f"{result}.{part}" if result else part
        result = synonyms.get(longer, longer)
    return result
