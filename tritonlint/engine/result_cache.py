"""Keeps results on disk, in one JSON file for each content. Whatever cannot be read or written is simply computed."""

from __future__ import annotations

import hashlib
import json
import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from tritonlint.readers.sources.files import replace_file
from tritonlint.version import __version__

_KEPT_FOR_SECONDS = 30 * 24 * 3600
_Result = TypeVar("_Result")


@cache
def _analysis_version() -> str:
    """Hash the version and the sources, since a checkout changes without a new version number."""
    digest = hashlib.sha256(__version__.encode())
    for folder, _, names in sorted(os.walk(Path(__file__).parents[1])):
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(os.path.join(folder, name), "rb", buffering=0) as source:
                digest.update(source.read())
    return digest.hexdigest()


def key_of(*ingredients: object) -> str:
    digest = hashlib.sha256()
    for ingredient in ingredients:
        text = ingredient if isinstance(ingredient, str) else repr(ingredient)
        digest.update(hashlib.sha256(text.encode(errors="replace")).digest())
    return digest.hexdigest()[:40]


class ResultCache:
    def __init__(self, directory: str) -> None:
        self._root = Path(directory, "results")

    def _file(self, key: str) -> str:
        name = key_of(_analysis_version() + key)
        return os.path.join(self._root, name[0], f"{name}.json")

    def load(self, key: str, kind: type[_Result]) -> _Result | None:
        try:
            with open(self._file(key), "rb", buffering=0) as file:
                checksum, _, body = file.read().decode("ascii").partition("\n")
            return msgspec.convert(json.loads(body), kind) if checksum == key_of(key, body) else None
        except (OSError, ValueError, msgspec.ValidationError):
            return None

    def store(self, key: str, result: object) -> None:
        # msgspec's own encoder would turn infinities into null.
        file, body = self._file(key), json.dumps(msgspec.to_builtins(result))
        with suppress(OSError):
            if not os.path.isdir(folder := os.path.dirname(file)):
                os.makedirs(folder, exist_ok=True)
            replace_file(file, f"{key_of(key, body)}\n{body}")

    def prune(self) -> None:
        """Once a month, drop what is older than a month."""
        stamp, cutoff = self._root / "pruned", time.time() - _KEPT_FOR_SECONDS
        with suppress(OSError):
            if stamp.exists() and stamp.stat().st_mtime > cutoff:
                return
            stamp.touch()
            for file in self._root.glob("*/*"):
                if file.suffix in (".json", ".tmp") and file.stat().st_mtime < cutoff:
                    file.unlink()
