"""What stands in for an operator gives what torch's own definition does."""

import pytest

torch = pytest.importorskip("torch")

from tritonlint.values.reference.operators import allowed  # noqa: E402
from tritonlint.values.reference.operators.stand_ins import STAND_INS  # noqa: E402


def drawn(*shape, seed=0):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def test_every_allowed_operator_of_aten_exists():
    names = [name.removeprefix("aten.") for name in allowed.ALLOWED if name.startswith("aten.")]
    assert [name for name in names if not hasattr(torch.ops.aten, name)] == []


def test_a_stand_in_has_the_parameters_of_its_schema():
    for name, function in STAND_INS.items():
        if name.startswith("aten."):
            schema = getattr(torch.ops.aten, name.removeprefix("aten.")).default._schema
            theirs = [parameter.name for parameter in schema.arguments]
            assert list(function.__code__.co_varnames[: len(theirs)]) == theirs, name


@pytest.mark.parametrize(("rank", "dilation"), [(2, 1), (2, 2), (3, 1)])
def test_the_offsets_of_a_pooling_lead_back_to_its_indices(rank, dilation):
    x = drawn(2, *[7, 9, 8][:rank])
    kernel, window = [3, 2, 3][:rank], ([2] * rank, [1] * rank, [dilation] * rank)
    pool = getattr(torch.ops.aten, f"max_pool{rank}d_with_indices")
    values, offsets = STAND_INS["prims._low_memory_max_pool_with_offsets"](x, kernel, *window, True)
    indices = STAND_INS["prims._low_memory_max_pool_offsets_to_indices"](offsets, kernel, x.shape[1:], *window)
    torch.testing.assert_close((values, indices), pool(x, kernel, *window, True))


@pytest.mark.parametrize(("key_heads", "is_causal"), [(4, False), (2, True)])
def test_attention_and_its_gradients_are_those_of_autograd(key_heads, is_causal):
    operands = [drawn(2, heads, 5, 8, seed=seed) for seed, heads in enumerate((4, key_heads, key_heads))]
    bias, grad = None if is_causal else drawn(2, 4, 5, 5, seed=3), drawn(2, 4, 5, 8, seed=4)
    name = "aten._scaled_dot_product_efficient_attention"
    out, log_sums, *_ = STAND_INS[name](*operands, bias, True, 0.0, is_causal)
    gradients = STAND_INS[f"{name}_backward"](grad, *operands, bias, out, log_sums, None, None, 0.0, [], is_causal)
    leaves = [tensor.clone().requires_grad_() for tensor in (*operands, bias) if tensor is not None]
    expected = torch.nn.functional.scaled_dot_product_attention(*leaves, is_causal=is_causal, enable_gqa=True)
    torch.testing.assert_close(out, expected)
    torch.testing.assert_close(gradients[: len(leaves)], list(torch.autograd.grad(expected, leaves, grad)))
