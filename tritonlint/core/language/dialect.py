"""Where Triton's releases differ."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tritonlint.core.graph.dtypes import ANY, DType

Version = tuple[int, int]
FUTURE: Version = (99, 0)
_RELEASES = [*((2, minor) for minor in range(4)), *((3, minor) for minor in range(10)), FUTURE]


class Dialect(NamedTuple):
    """The releases that a kernel may be meant for. It is refused only for what all of them refuse."""

    oldest: Version = (2, 0)
    newest: Version = FUTURE

    def agreed(self, result_in: Callable[[Version], DType]) -> DType:
        """An operation's type, or ANY if the releases differ on it."""
        results = {result_in(each) for each in _RELEASES if self.oldest <= each <= self.newest}
        results = results or {result_in(self.oldest)}
        return results.pop() if len(results) == 1 else ANY

    @property
    def literals_take_tensor_type(self) -> bool:
        return self.newest >= (3, 2)

    @property
    def refuses_large_literals(self) -> bool:
        return self.oldest >= (3, 3)

    @property
    def comparisons_take_tensor_type(self) -> bool:
        return self.oldest >= (3, 9)

    @property
    def zero_extends_offsets(self) -> bool:
        return self.newest >= (3, 3)

    @property
    def loads_widen_pointers(self) -> bool:
        return self.newest >= (3, 5)

    @property
    def stores_need_equal_ranks(self) -> bool:
        return self.newest <= (3, 5)

    @property
    def checks_operand_types(self) -> bool:
        """Older releases convert some operands that 3.6 refuses."""
        return self.oldest >= (3, 6)

    @property
    def refuses_chained_comparisons(self) -> bool:
        return self.newest <= (3, 8)

    @property
    def refuses_fp8_constants(self) -> bool:
        return self.oldest >= (3, 3) and self.newest <= (3, 6)

    def shortest_dot(self, bits: int) -> int:
        """The least inner extent of a `tl.dot` on an NVIDIA GPU."""
        if bits == 8:
            return 32 if self.oldest >= (3, 3) else 16
        return 16 if self.newest <= (3, 7) else 256 // bits

    @property
    def largest_block(self) -> int | None:
        return None if self.newest == (2, 0) else 131072 if self.newest == (2, 1) else 1048576
