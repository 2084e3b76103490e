"""Names a finding in a way that survives regenerating the code.

The name is a hash of the rule, the kernel and the line, without the numbers that Inductor hands out. So
`tmp3 = tl.load(in_ptr1 + (x0), xmask)` and `tmp7 = tl.load(in_ptr0 + x2, xmask)` get the same one.

Stored baselines hold these values: a change to what is hashed needs a new baseline version.
"""

from __future__ import annotations

import hashlib
import re

from tritonlint.results import Finding

_TOKEN = re.compile(r"""#.*|'[^']*'|"[^"]*"|\d[\w.]*|\.?[^\W\d]\w*|\S""")
_CACHE_HINT = re.compile(r""",\s*(?:eviction_policy|cache_modifier)\s*=\s*(?:'\w*'|"\w*"|'\.\w+')""")
_NUMBER = re.compile(r"(?<![\d_])[\d_]*\d(?=$|_)")
_KERNEL_NUMBER = re.compile(r"_{1,2}\d+(?=$|_[xyzr](?:\d_)?numel$)")
_FIRST_REDUCTION_AXIS = re.compile(r"^(_?[rR])0_")


def fingerprint(finding: Finding) -> str:
    place = finding.place
    start = max(0, place.column - place.source_column)
    end = max(start, place.end_column - place.source_column) if place.end_line == place.line else None
    identity = finding.identity or (code_shape(place.source), code_shape(place.source[start:end]))
    parts = (finding.rule, kernel_family(finding.kernel), *identity)
    return hashlib.sha256("\n".join(parts).encode("utf-8", "backslashreplace")).hexdigest()[:20]


def kernel_family(kernel: str | None) -> str:
    """Return the name without its number. Inductor builds the rest from the kernel's kind and its ATen ops."""
    return _without_number(kernel or "")


def code_shape(code: str) -> str:
    """Return the tokens of a line, less what differs between two compilations of one program."""
    return " ".join(token for token in _unnumbered_tokens(code) if token not in "()")


def readable_shape(code: str) -> str:
    """Return the line as written, without its comment and the numbers in its names."""
    return _TOKEN.sub(lambda token: _unnumbered(token[0]), code).strip()


def _unnumbered_tokens(code: str) -> list[str]:
    return [_unnumbered(token) for token in _TOKEN.findall(_CACHE_HINT.sub("", code))]


def _unnumbered(token: str) -> str:
    if token.startswith("#"):
        return ""
    # An attribute's token starts with its dot, so `tl.int32` and `tl.int64` stay apart.
    return _without_number(token) if token.isidentifier() else token


def _without_number(name: str) -> str:
    if name.startswith("triton_"):  # other digits belong to an op, as in `log10`
        return _KERNEL_NUMBER.sub("", name).rstrip("_")
    return _NUMBER.sub("", _FIRST_REDUCTION_AXIS.sub(r"\1", name))
