"""Programs whose compiled code computes other values than eager mode. comparing.py says how to run them."""

import torch
import torch.nn.functional as F
from comparing import check, floats, given, main, positions


def program_arange_to_int8():
    check(lambda x: (positions(x) * 1000).to(torch.int8) + x, floats(50))


def program_arange_to_bool():
    check(lambda x: (positions(x) - 2).to(torch.bool) * x, given([7] * 12, torch.int32))


def program_fmod_of_constant():
    check(lambda x: x * torch.fmod(2 - positions(x), -3), given([6], torch.int64))


def program_negative_divisor():
    check(lambda x: x + (positions(x) - 3) // -3, given([0, 0, 0], torch.int32))


def program_negative_size_division():
    def shift(x):
        offset = -x.shape[1] // 4
        return x + (positions(x) + offset) // 3, F.pad(x, (offset, 9), value=1)

    check(shift, floats(7, 11), dynamic=True)


def program_sum_as_bool():
    check(lambda x: x.sum(0, dtype=torch.bool), floats(6, 12))


def program_int8_difference():
    check(
        lambda x, y: (x.relu() - y) < x.relu(),
        given([[127, 5, 100]] * 4, torch.int8),
        given([-128, -128, -100], torch.int8),
    )


def program_cumsum_of_full():
    def add(x):
        return torch.full_like(x, 100, dtype=torch.int8).cumsum(1, dtype=torch.int8) + x

    check(add, floats(6, 6))


def program_clamp_uint8():
    check(lambda x: x.clamp(-6, 6), given([0, 3, 200], torch.uint8))


def program_scaled_softmax_int16():
    check(lambda x: (x * 0.5).softmax(1), given([[-30000, 0, 30000]], torch.int16))


def program_threshold_int64():
    check(lambda x: F.threshold(x, 1, 2.0), given([2**62 + 1, 2**24 + 1, 0], torch.int64))


def program_float_floor_divide():
    check(lambda x, y: x // y, given([1.0, 6.0]), given([0.1, 0.2]))


def program_avg_pool3d_gradient():
    check(lambda x: F.avg_pool3d(x, (2, 3, 3), 2, 1, ceil_mode=True), floats(2, 8, 8, 14).requires_grad_())


def program_amax_gradient():
    def scale(x):
        y = F.rms_norm(x, x.shape[-1:])
        return y / (y.abs().amax(-1, keepdim=True) + 1)

    check(scale, floats(20, 96).half().requires_grad_())


def program_scatter_amin_gradient():
    def least(x, rows):
        return x.cos().scatter_reduce(0, rows, x, "amin")

    check(least, given([2, 3, 2.5], torch.float16).requires_grad_(), given([1, 1, 0], torch.int64))


def program_power_minus_half():
    check(lambda x: x**-0.5, given([-0.0, -float("inf"), 4]))


def program_clamp_minus_zero():
    check(lambda x: x + 1 / torch.full_like(x, -0.0).clamp(-1, 1), floats(4, 3).t())


def program_signbit_of_round():
    check(lambda x: x.round().signbit(), given([-0.0, -0.25]))


def program_adaptive_pool_nan_index():
    x = floats(1, 1, 13, 13)
    x[0, 0, :2, :2] = float("nan")
    check(lambda x: F.adaptive_max_pool2d(x, (5, 6), return_indices=True)[1], x)


def program_max_pool_nan_index():
    x = floats(1, 1, 12, 12)
    x[0, 0, :2, :2] = float("nan")
    check(lambda x: F.max_pool2d(x, 6, return_indices=True)[1], x)


def program_trilinear_infinity():
    x = floats(1, 1, 2, 17, 12)
    x[..., ::3, 3] = float("inf")
    check(lambda x: F.interpolate(x, (3, 5, 20), mode="trilinear"), x)


def program_variance_of_one_nan():
    x = floats(7)
    x[3] = float("nan")
    check(lambda x: x.sum().var(0, correction=0), x)


if __name__ == "__main__":
    main(globals())
