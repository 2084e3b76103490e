"""The sizes at which the libraries are called, and their arguments."""

from typing import NamedTuple

import torch


class Size(NamedTuple):
    batch: int
    tokens: int
    heads: int
    vocabulary: int
    boundaries: tuple[int, ...] = ()  # `cu_seqlens`, if several sequences are packed into one
    head: int = 128  # the dimension of one head

    @property
    def rows(self) -> int:
        return self.batch * self.tokens

    @property
    def width(self) -> int:
        return self.heads * self.head

    @property
    def scored_rows(self) -> int:
        """The number of rows at which logits have about as many elements as activations."""
        return self.rows * self.width // self.vocabulary // 16 * 16


SIZES = {
    "ordinary": Size(3, 1000, 6, 32_003),
    "packed": Size(1, 1000, 6, 32_003, (0, 77, 400, 1000)),
    "large": Size(33, 8192, 64, 128_256),  # 2.2 billion elements in many sequences
    "long": Size(1, 270_336, 64, 128_256),  # as many, in one
}


def zeros(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.zeros(shape, dtype=dtype, device="cuda", requires_grad=True)


def floats(*shape: int) -> torch.Tensor:
    return zeros(*shape, dtype=torch.float32)


def indices(end: int, *shape: int, dtype: torch.dtype = torch.int64) -> torch.Tensor:
    """Return random indices below `end`. They are made on the CPU, so that they keep their values on the mock GPU."""
    return torch.randint(end, shape, dtype=dtype, generator=torch.Generator().manual_seed(0)).cuda()
