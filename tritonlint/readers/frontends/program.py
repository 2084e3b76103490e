"""What a front end hands to the engine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.kernels import Kernel, Provenance
from tritonlint.core.language.definition import Definition
from tritonlint.readers.sources.document import Document


@dataclass
class Program:
    """One wrapper, one recorded launch, or one kernel that stands alone."""

    document: Document  # what its sites are places in
    graph: Graph | None  # None for a kernel that stands alone, which may be a second copy
    provenance: Callable[[Kernel, Launch | None], Provenance]  # what a launch was generated from
    digests: list[str]  # of its kernels, the unreadable ones too
    definitions: dict[Kernel, Definition] = field(default_factory=dict)
    copies: list[str] = field(default_factory=list)  # `digest_of_text` of files that would only repeat its kernels
