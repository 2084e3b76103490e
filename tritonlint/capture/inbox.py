"""A folder that any number of processes add files to, while one may take them out.

Whatever is being written or moved has a name that `arrived` passes over, so no reader sees half of a file.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import threading
from pathlib import Path

_UNFINISHED = ".unfinished-"


def deliver(folder: str, place: Path, content: bytes) -> None:
    """Put a whole file at the relative path `place` within `folder`."""
    unfinished = Path(folder, f"{_UNFINISHED}{os.getpid()}-{threading.get_ident()}")
    try:
        unfinished.write_bytes(content)
    except FileNotFoundError:  # a process that outlives its command or its test must not fail for that
        return
    while unfinished.exists():
        with contextlib.suppress(FileNotFoundError):  # the subfolder was taken out in between
            Path(folder, place).parent.mkdir(parents=True, exist_ok=True)
            unfinished.replace(Path(folder, place))


def arrived(folder: Path) -> list[Path]:
    """List the files and subfolders that are ready to be taken."""
    return [entry for entry in folder.iterdir() if not entry.name.startswith(_UNFINISHED)]


def take(entries: list[Path], target: Path) -> None:
    """Move entries out of their inbox, into the folder `target`."""
    for entry in entries:
        # A move to another file system copies, and would miss what arrives meanwhile.
        taken = entry.rename(entry.with_name(f"{_UNFINISHED}taken"))
        shutil.move(taken, target / entry.name)
