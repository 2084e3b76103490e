"""Goes from the cache files that an error message names to the files to lint."""

from __future__ import annotations

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.discover import default_cache
from tritonlint.readers.sources.files import open_regular

_KERNEL_PATH = re.compile(rb"\n# kernel path: [^\n]{0,1000}?(c\w{51}\.py)")


def find_mentioned(path: str) -> str | None:
    """Return where a mentioned file is on this machine. Its name is a hash of its text, so any cache's copy will do."""
    folder_and_name = re.split(r"[/\\]", path)[-2:]
    candidates = (path, os.path.join(default_cache(), *folder_and_name))
    return next(filter(os.path.isfile, candidates), None)


def wrappers_launching(files: Iterable[str]) -> list[str]:
    """Return the wrappers that launch the kernels among `files`, from the kernels' own caches.

    A device-side assert names only a kernel's file, and that says nothing of the buffers which it was given.
    """
    kernels = defaultdict[str, set[bytes]](set)  # by cache
    for file in files:
        if not _kernels_named_in(file):  # so it is not a wrapper itself
            kernels[os.path.dirname(os.path.dirname(file))].add(os.fsencode(os.path.basename(file)))
    return [
        module
        for cache, names in kernels.items()
        for module in sorted(glob.glob(os.path.join(glob.escape(cache), "??", "c*.py")))
        if names & _kernels_named_in(module)
    ]


def _kernels_named_in(path: str) -> set[bytes]:
    with suppress(OSError), open_regular(path) as file:
        return set(_KERNEL_PATH.findall(file.read(limits.MAX_MODULE_CHARACTERS)))
    return set()
