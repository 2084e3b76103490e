"""What the caller may ask of a run."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Options:
    # What-if sizes, as (symbol, first, last).
    sizes: tuple[tuple[str, int, int], ...] = ()
    list_accesses: bool = False
    bounds: bool = False  # fill `FileReport.bounds`
    explains_crashes: bool = True  # which may lint the user's own cache besides the paths
    jobs: int = 1
    cache_dir: str | None = None  # None turns the result cache off
    ignore_guards: bool = False  # judge also the sizes that the guards rule out
    since: float | None = None  # in a folder, read only the files that changed within so many seconds
    kernels: tuple[str, ...] = ()  # read only the modules with a kernel that one of these patterns matches

    @property
    def of_the_analysis(self) -> Options:
        """These options without those that cannot change the result on a module."""
        return replace(self, explains_crashes=True, jobs=1, cache_dir=None, since=None, kernels=())

    def wants(self, kernel: str) -> bool:
        return not self.kernels or any(fnmatchcase(kernel, _glob(pattern)) for pattern in self.kernels)


def _glob(pattern: str) -> str:
    return pattern if set(pattern) & set("*?[") else f"*{pattern}*"
