"""Splits a sweep over several jobs, and checks that the parts which come back make a whole."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from tritonlint.results import InputError
from tritonlint.sweep import folder
from tritonlint.sweep.compiler import Compiler

_Item = TypeVar("_Item")
_MARK = re.compile(r"shard-(\d{1,4})-of-(\d{1,4})")


class Shard(NamedTuple):
    number: int = 1  # counted from 1
    of: int = 1

    @classmethod
    def parse(cls, text: str) -> Shard:
        """Read `I/N`. Raises InputError."""
        found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise InputError(f"--shard takes I/N with I from 1 to N, such as 2/4, and not {text!r}")
        return cls(int(found[1]), int(found[2]))

    def share_of(self, items: Sequence[_Item]) -> Sequence[_Item]:
        return items[self.number - 1 :: self.of]

    def mark(self, root: Path) -> None:
        """Say in a sweep's folder that it holds this part. Each has its own file, so that folders can be merged."""
        if self.of > 1:
            (root / f"shard-{self.number}-of-{self.of}").write_text("\n")  # some tools drop empty files


def missing_shards(path: str) -> list[Shard]:
    """List the parts that a sweep lacks. One part on its own, as each job has it, lacks none.

    Raises InputError if the parts were not compiled alike.
    """
    parts = folder.parts_of(path)
    marks = (_MARK.fullmatch(file.name) for part in parts for file in part.glob("shard-*"))
    present = {Shard(int(mark[1]), int(mark[2])) for mark in marks if mark}
    if not present or (len(present) == 1 and parts == [Path(path)]):
        return []
    compilers = [folder.read(part / folder.SWEEP_FILE, Compiler) for part in parts]
    if any(compiler != compilers[0] for compiler in compilers):
        raise InputError(f"the sweeps in {path} differ in torch or its settings, so they are not parts of one")
    return sorted({Shard(number, shard.of) for shard in present for number in range(1, shard.of + 1)} - present)
