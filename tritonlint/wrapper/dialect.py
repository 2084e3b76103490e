"""Which torch wrote a kernel, told from its spelling, and so which rules its Triton follows."""

from __future__ import annotations

import re
from dataclasses import dataclass

NEWEST = 99
# A spelling in the decorator, and the minor releases of torch 2 in which it is the newest one.
_MARKERS = (
    ("'max_autotune_reduction'", 16, NEWEST),
    ("'batch_invariant'", 13, 15),
    ("'mix_order_reduction_allow_multi_stages'", 11, 12),
    ("'force_filter_reduction_configs'", 10, 10),
    ("'grid_type'", 7, NEWEST),
    ("'signature': {'", 6, 6),
    ("DeviceProperties(", 4, 5),
    ("'backend_hash'", 3, 3),
    ("triton_meta=", 2, 2),
    ("'device_type'", 1, 1),
    ("meta=", 0, 0),
)
_TRITON = (
    "2.0", "2.1", "2.2", "2.3", "3.0", "3.1", "3.2", "3.3", "3.4", "3.5", "3.6", "3.6", "3.7", "3.7", "3.8", "3.9",
)  # fmt: skip
# Kernels of 2.11 and 2.12 look alike, but from 2.12 a wrapper says `raw_stream0`.
_STREAM_UNTIL_2_11 = re.compile(r" stream\d+ = get_raw_stream\(")


@dataclass(frozen=True)
class Dialect:
    """A range of minor releases. A kernel is refused only for what all of them refuse."""

    oldest: int = 0
    newest: int = NEWEST

    @property
    def triton(self) -> str:
        """The oldest Triton that it may have been written for."""
        return _TRITON[min(self.oldest, len(_TRITON) - 1)]

    @property
    def literals_take_tensor_type(self) -> bool:
        return self.newest >= 6

    @property
    def refuses_large_literals(self) -> bool:
        return self.oldest >= 7

    @property
    def comparisons_take_tensor_type(self) -> bool:
        return self.oldest >= 15

    @property
    def zero_extends_offsets(self) -> bool:
        return self.newest >= 7

    @property
    def appends_axes(self) -> bool:
        return self.newest == 0

    @property
    def loads_widen_pointers(self) -> bool:
        return self.newest >= 9

    @property
    def stores_need_equal_ranks(self) -> bool:
        return self.newest <= 9

    @property
    def checks_operand_types(self) -> bool:
        """Older Tritons convert some operands that Triton 3.6 refuses."""
        return self.oldest >= 10

    @property
    def refuses_fp8_constants(self) -> bool:
        return self.oldest >= 10 and self.newest <= 11

    @property
    def refuses_narrow_scans(self) -> bool:
        """`tl.sum` widens from Triton 3.3, which `select_one` allows for only from torch 2.12."""
        return self.oldest >= 7 and self.newest <= 11

    def shortest_dot(self, bits: int) -> int:
        """The least inner extent of a `tl.dot` on an NVIDIA GPU."""
        if bits == 8:
            return 32 if self.oldest >= 7 else 16
        return 16 if self.newest <= 13 else 256 // bits

    @property
    def largest_block(self) -> int | None:
        return None if self.newest == 0 else 131072 if self.newest == 1 else 1048576


def newest_release_of(module: str) -> int:
    return 11 if _STREAM_UNTIL_2_11.search(module) else NEWEST


def dialect_of(decorator: str, header: str, newest_of_module: int) -> Dialect:
    for marker, oldest, newest in _MARKERS:
        if marker in decorator:
            newest = 9 if oldest == 7 and "'backend_hash'" in decorator else newest
            return Dialect(oldest, min(newest, newest_of_module) if oldest <= newest_of_module else newest)
    return Dialect(7) if "r0_numel" in header else Dialect()
