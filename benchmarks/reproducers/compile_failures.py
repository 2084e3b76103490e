"""Programs that run in eager mode and raise under torch.compile. comparing.py says how to run them."""

import torch
from comparing import check, floats, given, main, positions


def program_index_add_int8():
    check(lambda x, rows: x.index_add(0, rows, x), given([1, 2, 3], torch.int8), given([2, 0, 0], torch.int64))


def program_position_literal():
    check(lambda x: positions(x) * 2**40 % 7, floats(6))


def program_exp_of_integers():
    check(lambda x: (x - x.amax(0, keepdim=True)).exp().sum(0, keepdim=True), given(range(16), torch.int64))


def program_float64_to_fp8():
    check(lambda x: x.to(torch.float8_e4m3fn).float(), floats(8).double())


def program_any_as_uint8():
    check(lambda x: ((x > 2.9) & (x[:, :1] > 0)).any(-1).view(torch.uint8) + 1, floats(5, 3000))


def program_empty_softmax():
    check(lambda x: x[:, 1:-1].softmax(-1), given([[1], [2]], torch.int16))


def program_shift_bool():
    check(lambda x: x >> 1, given([True, False], torch.bool))


def program_power_of_transposed():
    check(lambda x: (-2) ** x.clamp(0, 6), given([[1, 2, 3], [4, 5, 6]], torch.int64).t())


def program_unique_consecutive():
    check(lambda x: torch.unique_consecutive(x, dim=-1), given([1, 1, 2]), fullgraph=True)


def program_complex_add():
    def add(x, y, z):
        return torch.view_as_real(torch.complex(x.contiguous(), y) + torch.complex(y, z).conj())

    check(add, floats(1, 130, 4).mT, floats(1, 4, 130), floats(1, 1, 130).expand(1, 4, 130))


def program_masked_cumsum_gradient():
    check(lambda x, mask: x[mask].cumsum(0), floats(8).requires_grad_(), floats(8) > 0, fullgraph=True)


def program_nonzero_matmul_gradient():
    def attend(x, mask):
        rows = mask.nonzero()[:, 1]
        return (x @ x[rows].T).relu() @ (x[rows] + 1)

    check(attend, floats(6, 6).requires_grad_(), floats(6, 6) > 0, fullgraph=True)


def program_masked_unfold_update():
    def fill(x, mask):
        torch.cat([x[mask], x]).unfold(0, 1, 1).fill_(1)
        return x + 1

    check(fill, floats(8), floats(8) > 0, fullgraph=True)


def program_cond_of_contiguous():
    def branch(x, flag):
        return torch.cond(flag, lambda y: y + 1, lambda y: y.flip(0) * 2, (x.contiguous(),))

    check(branch, floats(17, 7).t(), given(True, torch.bool), fullgraph=True)


def program_cat_of_own_slice():
    def join(x, y):
        x.narrow(1, 1, 1).fill_(3)
        joined = torch.cat([x, y], 1)
        return torch.cat([joined, joined[:, :2]], 1)

    check(join, floats(8, 3).t(), floats(3, 8))


def program_flatten_of_out():
    def double(x, out):
        torch.mul(x, 2, out=out)
        return out.flatten() + 1

    check(double, floats(3, 8, 8).short().mT, floats(3, 8, 8).long())


def program_select_of_unfold():
    check(
        lambda x, row: x.unfold(-1, 2, 2).select(0, row.item()) + 1, floats(6, 5), given(2, torch.int64), fullgraph=True
    )


def program_stack_of_reshapes():
    def stack(x):
        return torch.stack([part.reshape(len(part), -1) for part in x.split(2, 1)])

    passes = {"normalization_pass": {}, "move_reshape_out_of_split_stack_pass": {}}
    check(stack, floats(4, 8, 4), options={"pre_grad_fusion_options": passes})


def program_foreach_after_grouped_amax():
    def scales(x):
        y = (x - x.amax(-1, keepdim=True)).unflatten(-1, (-1, 32)).abs().amax(-1)
        torch._foreach_add_([y], 1)
        return y.flatten() + 1

    check(scales, floats(36, 384), dynamic=True)


if __name__ == "__main__":
    main(globals())
