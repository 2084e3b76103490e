"""Turn command-line paths into the files to read."""

from __future__ import annotations

import errno
import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field

from tritonlint.results import Skip
from tritonlint.sources.files import unreadable

_GUARD_FOLDER = "fxgraph"
_TEXT_NAME = re.compile(
    r"(?:\.(?:py|log|txt|text|md|markdown|out|err|stdout|stderr)|\.log\.\d+|^stdout|^stderr)$", re.I
)


@dataclass
class Discovery:
    files: list[str] = field(default_factory=list)
    guard_files: list[str] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)


def default_cache() -> str:
    """The folder that Inductor writes to for this user."""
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
    return Discovery(sorted(found.files), sorted(found.guard_files), sorted(found.skipped, key=lambda s: s.path))


class _Walk:
    def __init__(self) -> None:
        self.found = Discovery()
        self._seen: set[str] = set()  # real paths, so that links and overlapping arguments add nothing twice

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
            self._add_guards_beside(real)
        elif self._is_new(real):
            self.found.files.append(path)
            self._add_guards_beside(os.path.dirname(real))

    def _add_guards_beside(self, real_folder: str) -> None:
        """A cache keeps its wrappers in two-letter folders, next to the folder of guards."""
        cache, name = os.path.split(real_folder)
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
                elif _TEXT_NAME.search(entry.name):
                    if self._is_new(real):
                        self.found.files.append(entry.path)
                elif holds_guards and "." not in entry.name and self._is_new(real):  # with a dot: still being written
                    self.found.guard_files.append(entry.path)
            pending.extend(reversed(subfolders))

    def _is_new(self, real_path: str) -> bool:
        is_new = real_path not in self._seen
        self._seen.add(real_path)
        return is_new
