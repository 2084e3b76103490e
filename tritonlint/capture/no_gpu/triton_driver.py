"""Mocks Triton's driver. Triton can still compile, which needs no GPU, but nothing is ever loaded or timed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from tritonlint.capture.no_gpu.devices import mocked_device
from tritonlint.capture.patching import wrap

MILLISECONDS = 1.0  # what every benchmark measures, so that the first candidate wins
# Each is called at the launch of a compiled kernel, with its source, its grid and its arguments.
launch_listeners: list[Callable[[Any, Sequence[int], Sequence[Any]], None]] = []


def replace_driver(backends: ModuleType) -> None:
    driver = backends.backends["nvidia"].driver
    # Up to Triton 3.3, the driver's module is loaded from its file and is not in sys.modules.
    driver.__init__.__globals__.update(CudaUtils=_Utilities, CudaLauncher=_Launcher)
    driver.get_benchmarker = lambda _driver: _benchmark


def skip_timing(testing: ModuleType) -> None:
    """Make Triton's benchmarks call their function once, where they would call it for a tenth of a second."""

    def once(_original: object, fn: Callable[[], object], *args: object, **kwargs: Any) -> object:
        fn()
        return _benchmark(*args, **kwargs)

    for name in ("do_bench", "do_bench_cudagraph"):
        wrap(testing, name, once)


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
    # After the grid come the stream, the function, two kinds of metadata and two hooks, and then the arguments.
    _FIRST_ARGUMENT = 9

    def __init__(self, source: Any, *_args: object) -> None:
        self._source = source

    def __call__(self, *args: Any, **_kwargs: object) -> None:
        for listener in launch_listeners:
            listener(self._source, args[:3], args[self._FIRST_ARGUMENT :])


def _benchmark(*_args: object, quantiles: Sequence[float] | None = None, **_kwargs: Any) -> float | list[float]:
    return [MILLISECONDS] * len(quantiles) if quantiles else MILLISECONDS
