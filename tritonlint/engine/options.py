"""What the caller may ask of a run."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    # What-if sizes, as (symbol, first, last).
    sizes: tuple[tuple[str, int, int], ...] = ()
    list_accesses: bool = False
    jobs: int = 1
    cache_dir: str | None = None  # None turns the result cache off
