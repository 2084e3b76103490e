"""What is known about a toolchain, wherever it was learnt. None means not known."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

Version = tuple[int, int]


@dataclass(frozen=True)
class Problem:
    message: str
    fix: str


@dataclass(frozen=True)
class Ptxas:
    """The assembler that Triton uses for one GPU."""

    release: Version
    origin: str  # its path, or how its release was inferred
    variable: str = "TRITON_PTXAS_PATH"  # the environment variable that replaces it


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: int | None  # 90 for sm_90
    ptxas: Ptxas | None  # Triton picks one per architecture


@dataclass(frozen=True)
class Binary:
    """What a cached kernel was built for, and by which CUDA release."""

    capability: int
    release: Version | None


@dataclass(frozen=True)
class Cache:
    path: str
    binaries: dict[Binary, int]  # with the number of kernels


@dataclass
class Toolchain:
    driver: str | None = None
    driver_family: int | None = None  # the newest major CUDA release whose binaries load
    gpus: list[Gpu] = field(default_factory=list)
    torch: str | None = None
    torch_cuda: Version | None = None
    triton: str | None = None
    is_rocm: bool = False
    notes: list[str] = field(default_factory=list)
    failures: list[Problem] = field(default_factory=list)  # seen while gathering the facts


def parse_version(text: str | None) -> Version | None:
    match = re.match(r"(\d{1,4})\.(\d{1,4})", text or "")
    return (int(match[1]), int(match[2])) if match else None


def dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
