"""Mocks Triton's driver. Triton can still compile, which needs no GPU, but nothing is ever loaded or launched."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from tritonlint.capture.no_gpu.devices import mocked_device

MILLISECONDS = 1.0  # what every benchmark measures, so that the first candidate wins


def replace_driver(backends: ModuleType) -> None:
    driver = backends.backends["nvidia"].driver
    # Up to Triton 3.3, the driver's module is loaded from its file and is not in sys.modules.
    driver.__init__.__globals__.update(CudaUtils=_Utilities, CudaLauncher=_Launcher)
    driver.get_benchmarker = lambda _driver: _benchmark


class _Utilities:
    def get_device_properties(self, device: int) -> dict[str, int]:
        gpu = mocked_device()
        return {
            "max_shared_mem": (gpu.shared_kib - 1) * 1024,
            "max_num_regs": 65536,
            "multiprocessor_count": gpu.multiprocessors,
            "warpSize": 32,
            "sm_clock_rate": gpu.clock_mhz * 1000,
            "mem_clock_rate": gpu.memory_clock_mhz * 1000,
            "mem_bus_width": gpu.bus_bits,
        }

    def load_binary(self, *_args: object) -> tuple[int, ...]:
        import triton

        module, function, registers, spills, most_threads = 1, 1, 32, 0, 1024
        if triton.__version__.startswith(("3.0.", "3.1.", "3.2.", "3.3.")):
            return module, function, registers, spills
        return module, function, registers, spills, most_threads

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *_args, **_kwargs: None  # filling descriptors, unloading modules


class _Launcher:
    def __init__(self, *_args: object) -> None:
        pass

    def __call__(self, *_args: object, **_kwargs: object) -> None:
        pass


def _benchmark(*_args: object, quantiles: Sequence[float] | None = None, **_kwargs: Any) -> float | list[float]:
    return [MILLISECONDS] * len(quantiles) if quantiles else MILLISECONDS
