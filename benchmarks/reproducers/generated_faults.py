"""The faults of docs/reference/bugs-found.md that generated programs have found, each cut down to a few lines.

Which of them does the installed torch have?  tritonlint sweep --programs THIS_FILE -k generated_faults
Does one give a wrong result on this GPU?     python THIS_FILE NAME
"""

import sys

import torch
import torch.nn.functional as F


def check(function, *inputs, **settings):
    """Compile and call a function. When run as a script, also count the elements that differ from eager mode's."""
    copies = [tensor.clone() for tensor in inputs]
    found = [torch.compile(function, **settings)(*inputs), *inputs]
    if __name__ == "__main__":
        pairs = [pair for pair in zip(found, [function(*copies), *copies], strict=True) if pair[0] is not None]
        print(f"{sum(count_wrong(*pair) for pair in pairs):,} elements are wrong")


def count_wrong(found, wanted):
    close = torch.isclose(found, wanted, 1e-4, equal_nan=True) if found.is_floating_point() else found == wanted
    return int((~close).sum())


def floats(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).cuda()


def given(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype, device="cuda")


def program_transpose_in_place():
    check(lambda x: x.copy_(x.mT.clone()), floats(2000, 33, 33))


def program_foreach_copy_swap():
    def swap(x, y):
        torch._foreach_copy_([x, y], [y.clone(), x.flip(1)])

    check(swap, floats(3000, 1000), floats(3000, 1000) * 2)


def program_foreach_add_clone():
    def add(x, y):
        torch._foreach_add_([x, y], [y * 2, x.clone()])

    check(add, floats(3000, 1000), floats(3000, 1000) * 2)


def program_unbind_stack_copy():
    def stack(x, rows):
        y = x * 2
        z = torch.stack(y.unbind(0), 1)
        y[rows] = 5
        return z

    passes = {"normalization_pass": {}, "unbind_stack_pass": {}}
    check(stack, floats(4, 8, 4), given([1, 3], torch.int64), options={"pre_grad_fusion_options": passes})


def program_times_one_aliases():
    def scale(x):
        return x * 1

    x = given([1, 2, 3], torch.int64)
    print("shares memory with its input:", torch.compile(scale)(x).data_ptr() == x.data_ptr())


def program_arange_to_bool():
    check(lambda x: (torch.arange(len(x), device=x.device) - 2).to(torch.bool) * x, given([7] * 12, torch.int32))


def program_as_strided_of_slice():
    check(lambda x: (x * 2)[1:].as_strided((2, 3), (1, 1), 0) + 1, floats(4, 6))


def program_arange_to_int8():
    check(lambda x: (torch.arange(len(x), device=x.device) * 1000).to(torch.int8) + x, floats(50))


def program_int8_difference():
    check(
        lambda x, y: (x.relu() - y) < x.relu(),
        given([[127, 5, 100]] * 4, torch.int8),
        given([-128, -128, -100], torch.int8),
    )


def program_threshold_int64():
    check(lambda x: F.threshold(x, 1, 2.0), given([2**62 + 1, 2**24 + 1, 0], torch.int64))


def program_float_floor_divide():
    check(lambda x, y: x // y, given([1.0, 6.0]), given([0.1, 0.2]))


def program_power_minus_half():
    check(lambda x: x**-0.5, given([-0.0, -float("inf"), 4]))


def program_mean_of_infinity():
    x = floats(40, 1100)
    x[0] = float("inf")
    check(lambda x: torch.var_mean(x, 0)[1], x)


def program_adaptive_pool_nan_index():
    x = floats(1, 1, 13, 13)
    x[0, 0, :2, :2] = float("nan")
    check(lambda x: F.adaptive_max_pool2d(x, (5, 6), return_indices=True)[1], x)


def program_trilinear_infinity():
    x = floats(1, 1, 2, 17, 12)
    x[..., ::3, 3] = float("inf")
    check(lambda x: F.interpolate(x, (3, 5, 20), mode="trilinear"), x)


def program_foreach_after_grouped_amax():
    def scales(x):
        y = (x - x.amax(-1, keepdim=True)).unflatten(-1, (-1, 32)).abs().amax(-1)
        torch._foreach_add_([y], 1)
        return y.flatten() + 1

    check(scales, floats(36, 384), dynamic=True)


if __name__ == "__main__":
    globals()[f"program_{sys.argv[1]}"]()
