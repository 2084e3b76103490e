"""The shapes that are worked out for operators' results, against torch's."""

import itertools

import pytest

from tritonlint.core.graph import result_shapes
from tritonlint.core.graph.dtypes import BOOL, FP32, I64
from tritonlint.core.graph.memory import Tensor

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("ceil_mode", [False, True])
def test_pooling(ceil_mode):
    for size, kernel, stride, padding, dilation in itertools.product((9, 10, 11), (2, 3, 4), (1, 2, 5), (0, 1), (1, 2)):
        window = {"kernel_size": [kernel], "stride": [stride], "padding": [padding], "dilation": [dilation]}
        made = torch.max_pool2d(torch.zeros(1, size, 12), **window, ceil_mode=ceil_mode)
        given = {"self": Tensor(shape=(1, size, 12), dtype=FP32), **window, "ceil_mode": ceil_mode}
        assert result_shapes.pooling(2)(given)[0].shape == list(made.shape)


@pytest.mark.parametrize(
    ("indices", "shape"),
    [
        ([None, Tensor(shape=(7, 2), dtype=I64)], [3, 7, 2, 5]),
        ([Tensor(shape=(3, 4), dtype=BOOL)], [None, 5]),
    ],
)
def test_indexing(indices, shape):
    assert result_shapes.indexed({"self": Tensor(shape=(3, 4, 5), dtype=FP32), "indices": indices})[0].shape == shape
