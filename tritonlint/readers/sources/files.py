"""Opens input files without ever waiting on a pipe or a device, and replaces output files atomically."""

from __future__ import annotations

import io
import os
import stat
from contextlib import suppress

from tritonlint.results import Skip

_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOCTTY", 0) | getattr(os, "O_BINARY", 0)


def open_regular(path: str) -> io.BufferedReader:
    """Open a regular file, or raise OSError. The descriptor is checked, so the path cannot be swapped meanwhile."""
    descriptor = os.open(path, _FLAGS)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return open(descriptor, "rb")
    os.close(descriptor)
    raise OSError("not a regular file")


def read_regular(path: str, most: int) -> bytes:
    """Return at most so many bytes of a regular file, or raise OSError."""
    with open_regular(path) as file:
        return file.read(min(most, os.fstat(file.fileno()).st_size))  # `read` allocates all that it is asked for


def unreadable(path: str, error: OSError) -> Skip:
    return Skip(path, f"cannot be read: {error.strerror or error}")


def replace_file(path: str, text: str, *, durable: bool = False) -> None:
    """Write ASCII text to a file atomically, and keep the file's mode.

    Concurrent runs, a kill or a full disk leave the old file or the new one, never half of one. `durable` extends that
    to a loss of power.
    """
    exists = os.path.exists(path)
    if exists and not os.path.isfile(path):
        raise OSError("not a regular file")
    draft = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(draft, "xb") as file:
            file.write(text.encode("ascii"))
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if exists:
            with suppress(FileNotFoundError):
                os.chmod(draft, os.stat(path).st_mode)
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
