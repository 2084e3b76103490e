"""Compares compiled with eager on "cuda" for the OpInfo samples that ship with torch, as Inductor's own tests do.

    pytest --tritonlint --tritonlint-no-gpu benchmarks/mock/test_opinfo.py

The tests know nothing of the mock. Each takes one operator in float32, on one of its samples, with the gradients where
it has them. $EVERY=2 takes every second operator. They need `pip install expecttest`.
"""

import itertools
import os

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

# Their results are not meant to repeat. Random operators are compared, since Inductor is told to call eager mode's.
UNDEFINED = ("empty", "resize")
OPERATORS = [
    operator
    for operator in op_db
    if torch.float32 in operator.supported_dtypes("cuda") and not any(word in operator.name for word in UNDEFINED)
][:: int(os.environ.get("EVERY", "1"))]


def results_and_gradients(function, sample):
    inputs = tree_map_only(torch.Tensor, lambda x: x.detach().clone().requires_grad_(x.requires_grad), sample)
    torch.manual_seed(0)
    results = [result for result in tree_leaves(function(*inputs)) if isinstance(result, torch.Tensor)]
    losses = [result.abs().square().sum() for result in results if result.requires_grad]
    leaves = [leaf for leaf in tree_leaves(inputs) if isinstance(leaf, torch.Tensor) and leaf.requires_grad]
    return results, torch.autograd.grad(losses, leaves, allow_unused=True, materialize_grads=True) if losses else ()


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.formatted_name)
def test_compiled_matches_eager(operator):
    has_gradient = operator.supports_autograd and torch.float32 in operator.supported_backward_dtypes("cuda")
    samples = itertools.islice(operator.sample_inputs("cuda", torch.float32, requires_grad=has_gradient), 4)
    sample = max(
        ((sample.input, sample.args, sample.kwargs) for sample in samples),
        key=lambda sample: sum(leaf.numel() for leaf in tree_leaves(sample) if isinstance(leaf, torch.Tensor)),
    )

    def call(first, args, kwargs):
        return operator.op(first, *args, **kwargs)

    torch._dynamo.reset()
    expected = results_and_gradients(call, sample)
    compiled = torch.compile(call, fullgraph=True, options={"fallback_random": True})
    try:
        with torch._dynamo.config.patch(dont_skip_tracing=True):  # many operators are lambdas in torch's own files
            actual = results_and_gradients(compiled, sample)
    except (torch._dynamo.exc.Unsupported, torch._dynamo.exc.UserError):
        pytest.skip("Dynamo makes no single graph of it")
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4, equal_nan=True)
