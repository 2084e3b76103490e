"""Turns the paths of the command line into the files to read."""

from __future__ import annotations

import errno
import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field

from tritonlint.readers.sources import formats
from tritonlint.readers.sources.files import open_regular, unreadable
from tritonlint.results import Skip

_GUARD_FOLDER = "fxgraph"
_AUTOGRAD_FOLDER = "aotautograd"  # its pickles repeat the wrappers that lie beside it


@dataclass
class Discovery:
    """The files under some paths: those that may hold code, and the `fxgraph/` entries that hold guards."""

    files: list[str] = field(default_factory=list)
    guard_files: list[str] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    # The guard files that were not asked for, and only lie beside what was.
    beside: set[str] = field(default_factory=set)


def default_cache() -> str:
    """Return the folder that Inductor writes to for this user, which is found as torch finds it."""
    if configured := os.environ.get("TORCHINDUCTOR_CACHE_DIR"):
        return configured
    import getpass
    import tempfile

    try:
        user = getpass.getuser()
    except (KeyError, ImportError, OSError):
        user = f"uid_{os.getuid()}" if hasattr(os, "getuid") else "unknown_user"
    return os.path.join(tempfile.gettempdir(), "torchinductor_" + re.sub(r'[\\/:*?"<>|]', "_", user))


def discover(paths: Sequence[str]) -> Discovery:
    """List what `paths` hold, sorted. Raises FileNotFoundError for a path that does not exist."""
    walk = _Walk()
    for path in paths:
        walk.add_argument(path)
    found = walk.found
    asked_for = set(found.guard_files)
    walk.add_guards_beside()
    found.beside = set(found.guard_files) - asked_for
    found.files.sort()
    found.guard_files.sort()
    found.skipped.sort(key=lambda skip: skip.path)
    return found


class _Walk:
    def __init__(self) -> None:
        self.found = Discovery()
        self._seen: set[str] = set()  # real paths, so that links and overlapping arguments add nothing twice
        self._folders_of_arguments: dict[str, None] = {}  # an ordered set

    def add_argument(self, path: str) -> None:
        if path == "-":
            if self._is_new(path):
                self.found.files.append(path)
            return
        try:
            is_folder = stat.S_ISDIR(os.stat(path).st_mode)
        except (FileNotFoundError, NotADirectoryError):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path) from None
        except OSError as error:
            self.found.skipped.append(unreadable(path, error))
            return
        real = os.path.realpath(path)
        if is_folder:
            self._walk(path, real)
            self._folders_of_arguments[real] = None
        elif self._is_new(real):
            self.found.files.append(path)
            self._folders_of_arguments[os.path.dirname(real)] = None

    def add_guards_beside(self) -> None:
        """Add the `fxgraph/` of a cache from which only a wrapper, or one of its two-letter folders, was asked for."""
        for cache, name in map(os.path.split, self._folders_of_arguments):
            guards = os.path.join(cache, _GUARD_FOLDER)
            if len(name) == 2 and os.path.isdir(guards):
                self._walk(guards, os.path.realpath(guards))

    def _walk(self, root: str, real_root: str) -> None:
        pending = [(root, real_root, False)]
        while pending:
            folder, real_folder, holds_guards = pending.pop()
            if not self._is_new(real_folder):
                continue
            holds_guards = holds_guards or os.path.basename(folder.rstrip(os.sep)) == _GUARD_FOLDER
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError as error:
                self.found.skipped.append(unreadable(folder, error))
                continue
            subfolders = []
            for entry in entries:
                try:
                    real = os.path.realpath(entry.path) if entry.is_symlink() else real_folder + os.sep + entry.name
                    is_folder = entry.is_dir()
                except OSError as error:
                    self.found.skipped.append(unreadable(entry.path, error))
                    continue
                if is_folder:
                    subfolders.append((entry.path, real, holds_guards))
                elif holds_guards and not formats.has_text_name(entry.name):
                    if "." not in entry.name and self._is_new(real):  # with a dot: still being written
                        self.found.guard_files.append(entry.path)
                elif _may_hold_code(entry) and self._is_new(real):
                    self.found.files.append(entry.path)
            pending.extend(reversed(subfolders))

    def _is_new(self, real_path: str) -> bool:
        is_new = real_path not in self._seen
        self._seen.add(real_path)
        return is_new


def _may_hold_code(entry: os.DirEntry[str]) -> bool:
    def read_start() -> bytes:
        with open_regular(entry.path) as file:
            return file.read(formats.START_BYTES)

    if formats.has_text_name(entry.name):
        return True
    try:
        is_candidate = entry.is_file() and _AUTOGRAD_FOLDER not in entry.path.split(os.sep)
        return is_candidate and formats.may_hold_code(entry.name, read_start)
    except OSError:
        # Go by its name alone, so that a package which cannot be opened is reported when it is read.
        return formats.may_hold_code(entry.name, lambda: b"")
