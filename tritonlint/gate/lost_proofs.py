"""Works out which accesses and claims were proved in one run, and are less than that in a later one.

Accesses have no names, so they are paired by likeness. Say a kernel has two loads that look alike, one proved and one
unknown, both before and after. Equal verdicts are paired first, so no proof counts as lost.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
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
    matcher = Matcher(list(_written_accesses(before)), list(_written_accesses(after)))
    lost: dict[tuple[object, ...], LostProof] = {}
    for likeness in _FROM_STRICT_TO_LOOSE:
        for earlier, later, is_lost in _FROM_SMALL_CHANGES_TO_LARGE:
            for was, now in matcher.pair(likeness, _has_one_of(earlier), _has_one_of(later)):
                if is_lost:
                    access = now.access
                    key = access.kernel, access.source, access.rule, access.verdict, access.reason
                    lost.setdefault(key, LostProof(was, now))
    return sorted(lost.values(), key=lambda proof: (proof.after.path, proof.after.access.line))


def _has_one_of(verdicts: Collection[Verdict]) -> Callable[[WrittenAccess], bool]:
    return lambda written: written.access.verdict in verdicts


def _written_accesses(files: Sequence[FileReport]) -> Iterator[WrittenAccess]:
    """Yield each access in the text once, however many launches and copies of its file there are."""
    rank = {verdict.value: at for at, verdict in enumerate(Verdict)}
    first_copies = {_content_digest(file.path): file for file in reversed(files)}
    for file in first_copies.values():
        weakest: dict[tuple[object, ...], Access] = {}
        for access in sorted(file.listed, key=lambda access: (access.line, rank[access.verdict])):
            place = access.path, access.line, access.kernel, access.kind, access.pointer, access.source, access.rule
            weakest[place] = access
        for access in weakest.values():
            path = access.path or file.path
            yield WrittenAccess(path, replace(access, path=path))


def _content_digest(path: str) -> str:
    """Hash a file, so that its copies can be told. One that cannot be read is known by its path."""
    digest = hashlib.sha256()
    try:
        with open_regular(path) as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    except OSError:
        return path
    return digest.hexdigest()


_ANY_PROOF = (Verdict.PROVED, Verdict.PROVED_AT_EXAMPLE)
# Among look-alikes, assume that verdicts changed as little as possible: (before, after, whether a proof is lost).
_FROM_SMALL_CHANGES_TO_LARGE: tuple[tuple[Collection[Verdict], Collection[Verdict], bool], ...] = (
    *(([verdict], [verdict], False) for verdict in Verdict),
    ([Verdict.PROVED_AT_EXAMPLE], [Verdict.PROVED], False),
    ([Verdict.PROVED], [Verdict.PROVED_AT_EXAMPLE], True),
    ([Verdict.VIOLATED], [Verdict.UNKNOWN], False),
    (_ANY_PROOF, [Verdict.UNKNOWN], True),
    ([Verdict.UNKNOWN], [Verdict.VIOLATED], False),
    (_ANY_PROOF, [Verdict.VIOLATED], True),
    (list(Verdict), list(Verdict), False),
)
_FROM_STRICT_TO_LOOSE: tuple[Likeness[WrittenAccess], ...] = (
    Likeness(lambda written: (written.family, written.kind, written.access.pointer, written.shape)),
    Likeness(lambda written: (written.family, written.kind, written.shape)),
    Likeness(lambda written: (written.family, written.kind, written.access.pointer)),
    Likeness(lambda written: (written.kind, written.shape), lambda written: written.ops),
    Likeness(lambda written: (written.kind, written.access.pointer), lambda written: written.ops),
    Likeness(lambda written: (written.kind, bool(written.ops)), lambda written: written.ops),
)
