"""How narrow floats are rounded, and turned into bits."""

import numpy as np

from tritonlint.core.graph.dtypes import BF16, BY_TORCH_NAME, FP16
from tritonlint.values.evaluate import numbers


def test_rounding_to_narrow_floats_is_to_the_nearest_even():
    assert numbers.rounded(np.array([1 + 2**-8, 1 + 3 * 2**-8, 0.1]), BF16).tolist() == [1, 1 + 2**-6, 0.10009765625]


def test_a_narrow_float_survives_its_bits():
    for dtype in (FP16, BF16, BY_TORCH_NAME["float8_e4m3fn"], BY_TORCH_NAME["float8_e5m2"]):
        values = numbers.rounded(np.random.default_rng(0).normal(size=100), dtype)
        assert (numbers.from_bits(numbers.to_bits(values, dtype), dtype) == values).all()
