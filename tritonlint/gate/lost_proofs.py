"""Which accesses and claims were proved in one run, and are less than that in a later one."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from tritonlint.gate.fingerprint import code_shape, kernel_family
from tritonlint.gate.matching import Likeness, Matcher, Ops, ops_of
from tritonlint.readers.sources.files import open_regular
from tritonlint.results import Access, FileReport
from tritonlint.verdicts import Verdict


@dataclass(frozen=True)
class WrittenAccess:
    """An access in the text of a file, with its weakest verdict over all launches."""

    path: str
    access: Access

    @property
    def kind(self) -> tuple[str, str | None]:
        return self.access.kind, self.access.rule

    @cached_property
    def family(self) -> str:
        return kernel_family(self.access.kernel)

    @cached_property
    def shape(self) -> str:
        return code_shape(self.access.source)

    @cached_property
    def ops(self) -> Ops:
        return ops_of(self.access.kernel, self.access.aten_ops)


class LostProof(NamedTuple):
    before: WrittenAccess
    after: WrittenAccess


def weaker_verdicts(before: Sequence[FileReport], after: Sequence[FileReport]) -> list[LostProof]:
    if all(access.verdict == Verdict.PROVED for file in after for access in file.listed):
        return []
    matcher = Matcher(list(_sites(before)), list(_sites(after)))
    lost: dict[tuple[object, ...], LostProof] = {}
    for likeness in _FROM_STRICT_TO_LOOSE:
        # Among look-alikes, assume that as few as possible changed their verdict.
        for same in map(_is, Verdict):
            matcher.pair(likeness, same, same)
        matcher.pair(likeness, _is(Verdict.PROVED_AT_EXAMPLE), _is(Verdict.PROVED))
        weaker = matcher.pair(likeness, _is(Verdict.PROVED), _is(Verdict.PROVED_AT_EXAMPLE))
        matcher.pair(likeness, _is(Verdict.VIOLATED), _is(Verdict.UNKNOWN))
        weaker += matcher.pair(likeness, _is_proved, _is(Verdict.UNKNOWN))
        matcher.pair(likeness, _is(Verdict.UNKNOWN), _is(Verdict.VIOLATED))
        for was, now in weaker + matcher.pair(likeness, _is_proved, _is(Verdict.VIOLATED)):
            access = now.access
            lost.setdefault(
                (access.kernel, access.source, access.rule, access.verdict, access.reason), LostProof(was, now)
            )
        matcher.pair(likeness, _always, _always)
    return sorted(lost.values(), key=lambda proof: (proof.after.path, proof.after.access.line))


def _is(verdict: Verdict) -> Callable[[WrittenAccess], bool]:
    return lambda site: site.access.verdict == verdict


def _is_proved(site: WrittenAccess) -> bool:
    return site.access.verdict in (Verdict.PROVED, Verdict.PROVED_AT_EXAMPLE)


def _always(_: WrittenAccess) -> bool:
    return True


def _sites(files: Sequence[FileReport]) -> Iterator[WrittenAccess]:
    for file in {_content_digest(file.path): file for file in reversed(files)}.values():
        weakest: dict[tuple[object, ...], Access] = {}
        for access in sorted(
            file.listed, key=lambda access: (access.line, list(Verdict).index(Verdict(access.verdict)))
        ):
            weakest[
                access.path, access.line, access.kernel, access.kind, access.pointer, access.source, access.rule
            ] = access
        for access in weakest.values():
            path = access.path or file.path
            yield WrittenAccess(path, replace(access, path=path))


def _content_digest(path: str) -> str:
    """Equal for the copies of a file."""
    digest = hashlib.sha256()
    try:
        with open_regular(path) as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    except OSError:
        return path
    return digest.hexdigest()


_FROM_STRICT_TO_LOOSE: tuple[Likeness[WrittenAccess], ...] = (
    Likeness(lambda site: (site.family, site.kind, site.access.pointer, site.shape)),
    Likeness(lambda site: (site.family, site.kind, site.shape)),
    Likeness(lambda site: (site.family, site.kind, site.access.pointer)),
    Likeness(lambda site: (site.kind, site.shape), lambda site: site.ops),
    Likeness(lambda site: (site.kind, site.access.pointer), lambda site: site.ops),
    Likeness(lambda site: (site.kind, bool(site.ops)), lambda site: site.ops),
)
