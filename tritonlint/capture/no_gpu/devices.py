"""The GPUs that can be mocked."""

from __future__ import annotations

import os
from typing import NamedTuple

from tritonlint.capture import settings


class GpuModel(NamedTuple):
    """The figures that the mock reports of a GPU. runtime.c gets each as a macro, such as `GPU_MAJOR`."""

    name: str
    major: int
    minor: int
    multiprocessors: int
    memory_gib: int
    l2_mib: int
    shared_kib: int  # the shared memory of one multiprocessor; a block may take all but 1 KiB
    bus_bits: int
    clock_mhz: int
    memory_clock_mhz: int


# Caches are keyed by the name, so the suffix keeps what is compiled here apart from what a real GPU compiles.
DEVICES = {
    "a100": GpuModel("NVIDIA A100-SXM4-80GB (mock)", 8, 0, 108, 80, 40, 164, 5120, 1410, 1593),
    "h100": GpuModel("NVIDIA H100 80GB HBM3 (mock)", 9, 0, 132, 80, 50, 228, 5120, 1980, 2619),
    "b200": GpuModel("NVIDIA B200 (mock)", 10, 0, 148, 180, 126, 228, 7680, 1965, 3996),
}
DEFAULT_GPU = "h100"


def mocked_device() -> GpuModel:
    return DEVICES[settings.current().gpu or DEFAULT_GPU]


def set_device_count(count: int) -> None:
    """Give the mock so many GPUs, in this process and those that it starts. runtime.c counts the visible ones."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, range(count)))
