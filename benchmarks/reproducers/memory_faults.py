"""Programs whose compiled code reads or writes the wrong memory. comparing.py says how to run them."""

import torch
import torch.nn.functional as F
from comparing import check, floats, given, main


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


def program_foreach_stale_product():
    def step(x, y):
        product = x * y
        column = product.view(8, 1) + 1
        torch._foreach_add_([x], 1)
        return column, x - product

    check(step, floats(8, 1).t(), floats(1, 8) * 2)


def program_update_lost():
    def add(x, rows, y):
        x.index_add_(0, rows, y)
        return torch.ones_like(x) * x

    check(add, floats(8)[::2], given([2, 0, 3, 1], torch.int64), floats(4))


def program_saved_clone():
    def step(weight, counts):
        product = weight * counts.clone()
        counts.add_(1)
        return product

    check(step, floats(4).requires_grad_(), given([1, 2, 3, 4], torch.int64))


def program_unfold_update():
    check(lambda x: x.unfold(0, 4, 4).mul_(2), floats(18))


def program_dtype_view_update():
    def write(x, rows, bits):
        x.view(torch.int32).index_put_((rows,), bits)
        return x + 1

    check(write, floats(4), given([2, 0], torch.int64), floats(2).view(torch.int32))


def program_custom_operator_offset():
    @torch.library.custom_op("faults::increment", mutates_args=["x", "y"])
    def increment(x: torch.Tensor, y: torch.Tensor) -> None:
        x.add_(1)
        y.add_(1)

    check(lambda x: increment(x[0], x[-1]), floats(5, 7), dynamic=True)


def program_batch_relu_in_place():
    def rectify(x, y):
        return [F.relu(tensor, inplace=True) + 1 for tensor in (x, y)]

    passes = {"batch_relu": {"min_fuse_set_size": 2}}
    check(rectify, floats(4, 8), floats(4, 8) * 2, options={"pre_grad_fusion_options": passes})


def program_times_one_aliases():
    check(lambda x: x * 1, given([1, 2, 3], torch.int64))


def program_plus_zero_then_update():
    def snapshot(x, y):
        half = x.chunk(2, -1)[1]
        before = torch.zeros_like(half) + half
        half.copy_(y)
        return before

    check(snapshot, floats(4, 16), floats(4, 8))


def program_cat_of_split():
    def snapshot(x):
        before = torch.cat(x.split([3, 4]))
        x.mul_(2)
        return before

    check(snapshot, floats(7))


def program_split_of_cat():
    def snapshot(x, y):
        before = torch.cat([x, y]).split([4, 4])[0]
        x[0].zero_()
        return before

    check(snapshot, floats(4, 6), floats(4, 6) * 2)


def program_unbind_stack_copy():
    def stack(x, rows):
        y = x * 2
        z = torch.stack(y.unbind(0), 1)
        y[rows] = 5
        return z

    passes = {"normalization_pass": {}, "unbind_stack_pass": {}}
    check(stack, floats(4, 8, 4), given([1, 3], torch.int64), options={"pre_grad_fusion_options": passes})


def program_index_put_returns_input():
    def write(x, rows, y):
        updated = x.index_put((rows,), y)
        x.copy_(updated)
        return updated

    check(write, floats(6, 6), given([4, 1], torch.int64), floats(2, 6))


def program_foreach_returns_input():
    def step(x):
        torch._foreach_add_([x], 1)
        return F.pad(x, (0, 0))

    check(step, floats(1, 8, 130).mT)


def program_casts_share_memory():
    check(lambda x, y: (x.half() + y, x.half(), x.half()), floats(1, 1), floats(1, 1) * 2)


def program_contiguous_after_update():
    def fill(x):
        x.add_(x.flip(0))
        return x.transpose(-1, 0).contiguous().fill_(1)

    check(fill, floats(16)[::2])


def program_channel_shuffle_view():
    check(lambda x: F.channel_shuffle(x, 2).add_(1), floats(1, 2, 3, 3))


def program_as_strided_of_slice():
    check(lambda x: (x * 2)[1:].as_strided((2, 3), (1, 1), 0) + 1, floats(4, 6))


def program_as_strided_of_expand():
    check(lambda x: F.pad(x[:, 1:], (1, 0), value=1).expand(2, 7, 16).as_strided((4, 2), (2, 1)) + 1, floats(7, 16))


def program_as_strided_of_lerp():
    check(lambda x, y, z: torch.lerp(x.mT, y, z).as_strided((6,), (1,)), floats(6, 5), floats(5, 6) * 2, floats(5, 6))


def program_searchsorted_transposed():
    def search(x, values):
        return torch.searchsorted(x, values, sorter=x.argsort(stable=True))

    check(search, floats(7, 17).t(), floats(17, 2))


def program_masked_scalar_load():
    check(lambda x, y: torch.cat([x + 1, y * 2])[:1].sum(), floats(6, 6), floats(6, 6).t())


def program_padded_slice():
    def head(x, count):
        return x.abs()[: count.item()] * 2

    count = given(3, torch.int64)
    check(head, floats(6, 36)[:, 1:-2], count, fullgraph=True, options={"padding_stride_threshold": 4})


if __name__ == "__main__":
    main(globals())
