"""Where Triton's releases differ."""

from __future__ import annotations

from typing import NamedTuple

Version = tuple[int, int]
FUTURE: Version = (99, 0)
_RELEASES = [*((2, minor) for minor in range(4)), *((3, minor) for minor in range(10)), FUTURE]


class Dialect(NamedTuple):
    """The releases that a kernel may be meant for.

    It is refused only for what all of them refuse, and nothing is proved if one of them does. So a question about a
    refusal goes through `Context.all_refuse`, which asks it of each release.
    """

    oldest: Version = (2, 0)
    newest: Version = FUTURE

    @property
    def releases(self) -> list[Version]:
        return [release for release in _RELEASES if self.oldest <= release <= self.newest] or [self.oldest]

    @property
    def literals_take_tensor_type(self) -> bool:
        return self.newest >= (3, 2)

    @property
    def refuses_negative_unsigned(self) -> bool:
        return self.oldest >= (3, 2)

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
    def negates_zero(self) -> bool:
        """Older releases compute `-x` as `0 - x`, which gives 0.0 for 0.0."""
        return self.newest >= (3, 8)

    @property
    def drops_sign_of_zero(self) -> bool:
        """These releases make 0.0 of the literal -0.0."""
        return self.oldest >= (3, 6) and self.newest <= (3, 8)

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

    @property
    def checks_math_types(self) -> bool:
        return self.oldest >= (3, 0)

    @property
    def refuses_other_without_mask(self) -> bool:
        return self.oldest >= (2, 1)

    def shortest_dot(self, bits: int) -> int:
        """Returns the least inner extent of a `tl.dot` on an NVIDIA GPU."""
        if bits == 8:
            return 32 if self.oldest >= (3, 3) else 16
        return 16 if self.newest <= (3, 7) else 256 // bits

    @property
    def largest_block(self) -> int | None:
        """Returns the most elements that a block may have, or None if nothing checks."""
        return {(2, 0): None, (2, 1): 131072}.get(self.newest, 1048576)
