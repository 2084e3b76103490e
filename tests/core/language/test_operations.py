"""The value rules of the mathematical functions, against torch's, since Triton's interpreter has no libdevice."""

import numpy as np
import pytest

from tritonlint.core.language.library.operations import OPERATIONS

torch = pytest.importorskip("torch")
TORCH_NAMES = {
    "rint": "round", "nearbyint": "round", "llrint": "round", "sqrt_rn": "sqrt", "div_rn": "div", "fdiv": "div",
    "add_rn": "add", "sub_rn": "sub", "mul_rn": "mul", "cyl_bessel_i0": "i0", "isfinited": "isfinite",
    "finitef": "isfinite", "cyl_bessel_i1": "i1",
    "remainder": "",  # torch's is floored, and C's rounds to the nearest
    "ldexp": "",  # torch's takes fractions
}  # fmt: skip


def test_value_rules_give_what_torch_gives():
    checked = 0
    for name, operation in OPERATIONS.items():
        theirs = TORCH_NAMES.get(name, name)
        function = getattr(torch, theirs, None) or getattr(torch.special, theirs, None)
        if function and operation.value_rule:
            operands = np.random.default_rng(0).normal(size=(operation.operands, 200)) * 2
            with np.errstate(all="ignore"):
                ours = operation.value_rule(np, *operands)
            np.testing.assert_allclose(ours, function(*map(torch.from_numpy, operands)), 1e-9, 1e-12, err_msg=name)
            checked += 1
    assert checked > 50


@pytest.mark.parametrize("name", ["j0", "j1", "y0", "y1"])
def test_bessel_functions_give_what_torch_gives_and_vanish_at_infinity(name):
    x = np.array([*np.linspace(-40, 40, 801), 1e-4, 1000, np.nan])
    with np.errstate(all="ignore"):
        ours, at_infinity = (OPERATIONS[name].value_rule(np, values) for values in (x, np.array([np.inf])))
    np.testing.assert_allclose(ours, getattr(torch.special, f"bessel_{name}")(torch.from_numpy(x)), 1e-6, 1e-6)
    assert at_infinity == 0


def test_modified_bessel_functions_are_infinite_at_infinity_as_in_cuda():
    ends = np.array([-np.inf, np.inf])
    assert list(OPERATIONS["cyl_bessel_i0"].value_rule(np, ends)) == [np.inf, np.inf]
    assert list(OPERATIONS["cyl_bessel_i1"].value_rule(np, ends)) == [-np.inf, np.inf]
