"""The ways in which an evaluation stops."""

from __future__ import annotations

from tritonlint.core.graph.memory import Storage
from tritonlint.places import Site


class Unevaluated(Exception):
    """Something is not modelled; the message says what."""

    site: Site | None = None


class OverBudget(Unevaluated):
    """It would take more work or memory than a limit allows."""


class Crash(Exception):
    """The program itself would stop here on these inputs."""

    def __init__(self, message: str, site: Site, sources: int = 0) -> None:
        super().__init__(message)
        self.site = site
        self.sources = sources  # the inputs that the failed check depends on


class OutOfBounds(Crash):
    """An access misses its storage, which has `extent` cells."""

    def __init__(self, site: Site, sources: int, storage: Storage, cell: int, extent: int, is_load: bool) -> None:
        super().__init__("an index is out of bounds", site, sources)
        self.storage, self.cell, self.extent, self.is_load = storage, cell, extent, is_load


class Budget:
    """Counts work in array elements, not in seconds, so that results do not depend on the machine."""

    def __init__(self, units: int, complaint: str) -> None:
        self.left = self._units = units
        self._complaint = complaint

    @property
    def spent(self) -> int:
        return self._units - self.left

    def spend(self, units: int) -> None:
        self.left -= units
        if self.left < 0:
            raise OverBudget(self._complaint)

    def foresee(self, units: int) -> None:
        """Stops at once if so much more work is to come, and not after most of it is done."""
        if units > self.left:
            raise OverBudget(self._complaint)
