"""What is known of one of Dynamo's graphs, and of how its backend compiled it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tritonlint.capture.compiled.names import Function


@dataclass
class Graph:
    id: str  # unique among a run's processes
    function: Function
    backend: Any
    is_dynamic: bool  # whether any of its sizes is a symbol
    is_from_autograd_cache: bool = False
    wrappers: list[str] = field(default_factory=list)  # the keys of those that Inductor has made of it

    @property
    def backend_name(self) -> str:
        """Name the backend. One of the user's that hands the graph to Inductor counts as Inductor."""
        return "inductor" if self.wrappers else getattr(self.backend, "__name__", "custom")
