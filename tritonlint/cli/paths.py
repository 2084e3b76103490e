"""Turns the command line's PATH arguments into paths."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tritonlint.cli.streams import Refusal


def resolve_paths(arguments: Sequence[str]) -> list[str]:
    """Expand each `@FILE`; no argument at all means the user's Inductor cache."""
    if not arguments:
        from tritonlint.readers.sources.discover import default_cache

        if not os.path.exists(cache := default_cache()):
            raise Refusal(f"there is no Inductor cache at {cache}; give a PATH, or set TORCHINDUCTOR_CACHE_DIR")
        return [cache]
    paths = []
    for argument in arguments:
        is_list = argument.startswith("@") and not os.path.lexists(argument)
        paths += _listed_paths(argument[1:]) if is_list else [argument]
    return paths


def _listed_paths(list_path: str) -> list[str]:
    try:
        with open(list_path, "rb") as file:
            content = file.read().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise Refusal(f"the path list {list_path} cannot be read: {error.strerror}") from None
    if b"\0" in content:
        raise Refusal(f"the path list {list_path} is not text with one path a line")
    return [os.fsdecode(line) for line in content.splitlines() if line.strip()]
