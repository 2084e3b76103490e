"""The operators whose kernels compute with indices, each as an expression of a tensor `x` of any size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Operator:
    """An expression to compile, and what it needs of its input."""

    result: str  # an expression of `x` and of the names in OPERANDS
    unit: tuple[int, ...]  # the smallest shape of x; every size is a multiple of its unit
    grows: float = 1  # the elements of the largest tensor, for each element of x
    trains: bool = True
    dtype: str = "half"
    options: Mapping[str, object] = field(default_factory=dict)


# The other inputs that an operator may name, each made to fit `x`.
OPERANDS = {
    "y": "torch.randn_like(x)",
    "row": "x.new_ones(x.shape[-1])",
    "channels": "x.new_ones(x.shape[1])",
    "rows": 'torch.randint(x.shape[0], [99], device="cuda")',
    "rows32": 'torch.randint(x.shape[0], [99], device="cuda", dtype=torch.int32)',
    "few_rows": 'torch.tensor([x.shape[0] - 1], device="cuda")',
    "columns": 'torch.randint(x.shape[1], [99], device="cuda")',
    "labels": 'torch.randint(x.shape[1], [x.shape[0]], device="cuda")',
    "labels32": 'torch.randint(min(x.shape[1], 2**31 - 1), [x.shape[0]], device="cuda", dtype=torch.int32)',
    "places": 'torch.randint(x.numel(), [99], device="cuda")',
    "places32": 'torch.randint(min(x.numel(), 2**31 - 1), [99], device="cuda", dtype=torch.int32)',
    "ids": 'torch.randint(50, [x.shape[0]], device="cuda")',
    "table": "x.new_ones(50, x.shape[1])",
    "edges": "torch.linspace(-2, 2, 33).to(x)",
    "points": "torch.rand(x.shape[0], 1, 1, 2).to(x) * 2 - 1",
    "weight": "x.new_ones(x.shape[-1], 16)",
    "filters": "x.new_ones(2, x.shape[1], 3, 3)",
}
_POSITIONS = "torch.arange(x.shape[-1], device=x.device)"
_ROW_NUMBERS = "torch.arange(x.shape[0], device=x.device)[:, None]"
_TEMPLATES = {"max_autotune": True}


def _of_shape(unit: tuple[int, ...], /, **results: str) -> dict[str, Operator]:
    return {name: Operator(result, unit) for name, result in results.items()}


def _growing(factor: float, operators: dict[str, Operator]) -> dict[str, Operator]:
    return {name: replace(operator, grows=factor) for name, operator in operators.items()}


def _untrained(operators: dict[str, Operator]) -> dict[str, Operator]:
    """Leave operators out of the training variants: they have no gradient, or another operator covers it."""
    return {name: replace(operator, trains=False) for name, operator in operators.items()}


_MOVES = {
    **_of_shape(
        (1, 1),
        broadcast="x * row",
        flip="x.flip(0, 1)",
        roll="x.roll(5, 1)",
        roll_flat="x.roll(-5)",
        tril="x.tril(2)",
        diagonal="x.diagonal(0) + 1",
        select="x[:, -1] + 1",
    ),
    **_untrained(
        _of_shape(
            (1, 1),
            reshape_transposed="x.t().reshape(-1) + 1",
            rot90="x.rot90() + 1",
            triu_far="x.triu(5 - x.shape[1])",
            diagonal_scatter="x.diagonal_scatter(x.diagonal() * 2)",
            select_scatter="x.select_scatter(row, 0, -1)",
            view_bytes="x.view(torch.uint8)[:, 1::2] + 1",
        )
    ),
    **_of_shape(
        (1, 6),
        slice_step="x[:, 1::3] + 1",
        slice_end="x[:, -3:] + 1",
        slice_scatter="x.slice_scatter(y[:, 1::3], 1, 1, None, 3)",
        split="x.chunk(3, 1)[2] * x.chunk(3, 1)[0]",
        glu="F.glu(x)",
        rotate_half="torch.cat([-x[:, x.shape[1] // 2:], x[:, :x.shape[1] // 2]], 1) * y",
        diff="x.diff()",
        as_strided="x.as_strided([x.numel() // 3], [3], 2) + 1",
        unfold="x.unfold(1, 3, 2).sum(2)",
    ),
    **_growing(
        3,
        _of_shape(
            (1, 1),
            repeat="x.repeat(1, 3)",
            repeat_interleave="x.repeat_interleave(3, 1)",
            cat="torch.cat([x, y * 2, x.sin()], 1) + 1",
            cat_rows="torch.cat([x, y, x])",
            stack="torch.stack([x, y * 2, x.sin()], 2)",
            kron="torch.kron(x, x.new_ones(1, 3))",
        ),
    ),
    "transpose": Operator("x.t().contiguous()", (2, 1)),
    "diag_embed": Operator("torch.diag_embed(x.view(-1, 3))", (3,), grows=3),
    "permute": Operator("x.permute(2, 0, 1).contiguous()", (1, 2, 1)),
    "channels_last": Operator("x.contiguous(memory_format=torch.channels_last) + 1", (1, 3, 1, 1), trains=False),
    "pixel_shuffle": Operator("F.pixel_shuffle(x, 2)", (1, 4, 1, 1)),
    "pixel_unshuffle": Operator("F.pixel_unshuffle(x, 2)", (1, 1, 2, 2), trains=False),
    "channel_shuffle": Operator("F.channel_shuffle(x, 2)", (1, 4, 1, 1), trains=False),
    "im2col": Operator("F.unfold(x, 2, stride=2)", (1, 1, 2, 2)),
    "col2im": Operator("F.fold(x, (2, 2 * x.shape[2]), 2, stride=2)[:, 0]", (1, 4, 1), trains=False),
}

_PADDING = {
    **_of_shape(
        (1, 1, 5),
        pad_constant="F.pad(x, (2, 3))",
        pad_negative="F.pad(x, (-2, 1))",
        pad_reflect="F.pad(x, (2, 3), 'reflect')",
        pad_replicate="F.pad(x, (2, 3), 'replicate')",
        pad_circular="F.pad(x, (2, 3), 'circular')",
    ),
    **_growing(
        5 / 3,
        _of_shape(
            (1, 1, 3, 3),
            pad_reflect_2d="F.pad(x, (1, 1, 1, 1), 'reflect')",
            pad_replicate_2d="F.pad(x, (1, 1, 1, 1), 'replicate')",
        ),
    ),
}

_POOLING = {
    **_of_shape(
        (1, 1, 7),
        max_pool_1d="F.max_pool1d(x, 3, 2, 1)",
        avg_pool_1d="F.avg_pool1d(x, 3, 2, 1, count_include_pad=False)",
        adaptive_avg_pool_1d="F.adaptive_avg_pool1d(x, x.shape[2] // 2)",
        adaptive_max_pool_1d="F.adaptive_max_pool1d(x, x.shape[2] // 2)",
    ),
    **_of_shape(
        (1, 1, 5, 5),
        max_pool_2d="F.max_pool2d(x, 3, 2, 1, ceil_mode=True)",
        avg_pool_2d="F.avg_pool2d(x, 3, 2, 1, ceil_mode=True)",
        adaptive_avg_pool_2d="F.adaptive_avg_pool2d(x, (x.shape[2] // 2, x.shape[3] // 2))",
        max_unpool="F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2, output_size=x.shape[2:])",
    ),
    **_untrained(
        _of_shape(
            (1, 1, 5, 5),
            max_pool_indices="F.max_pool2d(x, 2, dilation=2, return_indices=True)",
            adaptive_max_pool_2d="F.adaptive_max_pool2d(x, (x.shape[2] // 2, x.shape[3] // 2), return_indices=True)",
            fractional_max_pool="F.fractional_max_pool2d(x, 2, (x.shape[2] // 2, x.shape[3] // 2))",
        )
    ),
    **_of_shape((1, 1, 2, 2, 2), max_pool_3d="F.max_pool3d(x, 2)", avg_pool_3d="F.avg_pool3d(x, 2)"),
}

_RESAMPLING = {
    **_growing(
        2.5,
        _of_shape(
            (1, 1, 2),
            upsample_nearest="F.interpolate(x, x.shape[2] * 5 // 2)",
            upsample_nearest_exact="F.interpolate(x, x.shape[2] * 5 // 2, mode='nearest-exact')",
            upsample_linear="F.interpolate(x, x.shape[2] * 5 // 2, mode='linear')",
        ),
    ),
    **_growing(
        4,
        _of_shape(
            (1, 1, 2, 2),
            upsample_nearest_2d="F.interpolate(x, scale_factor=2.0)",
            upsample_bilinear="F.interpolate(x, scale_factor=2.0, mode='bilinear', align_corners=True)",
        ),
    ),
    "upsample_bicubic": Operator(
        "F.interpolate(x, scale_factor=2.0, mode='bicubic')", (1, 1, 2, 2), grows=4, trains=False
    ),
    "upsample_trilinear": Operator(
        "F.interpolate(x, scale_factor=2.0, mode='trilinear')", (1, 1, 1, 1, 2), grows=8, trains=False
    ),
    "downsample_nearest": Operator("F.interpolate(x, x.shape[2] * 2 // 3)", (1, 1, 3)),
    "grid_sample": Operator("F.grid_sample(x, points, align_corners=False)", (1, 1, 2, 2), trains=False),
}

_INDEXING = {
    **_of_shape(
        (1, 1),
        index_rows="x[few_rows] + 1",
        index_points="x[rows, columns]",
        gather="x.gather(1, labels[:, None])",
        take="x.take(places)",
        embedding="F.embedding(few_rows, x) + 1",
        index_add="x.index_add(0, few_rows, row[None])",
        index_put="x.index_put((rows, columns), x.new_ones(99), accumulate=True)",
        scatter="x.scatter(1, labels[:, None], 2.0)",
        scatter_add="x.scatter_add(1, labels[:, None], y[:, :1])",
        nll_loss="F.nll_loss(x, labels, reduction='none')",
        cross_entropy="F.cross_entropy(x, labels)",
    ),
    **_untrained(
        _of_shape(
            (1, 1),
            index_int32="x[rows32, -1] + 1",
            index_flat_int32="x.view(-1)[places32] + 1",
            index_select_int32="x.index_select(0, rows32[:1]) + 1",
            embedding_int32="F.embedding(rows32[:1], x) + 1",
            embedding_many_ids="F.embedding(ids, table[:, :1]) + x",
            gather_int32="x[torch.arange(x.shape[0], device=x.device), labels32]",
            index_copy="x.index_copy(0, few_rows, row[None])",
            index_fill="x.index_fill(1, columns, 2.0)",
            index_add_int32="x.index_add(0, rows32[:1], row[None])",
            scatter_reduce="x.scatter_reduce(1, labels[:, None], y[:, :1], 'sum')",
            one_hot="F.one_hot(labels, x.shape[1]) * x",
            masked_scatter="x.masked_scatter(x > 0, y)",
            bucketize="torch.bucketize(x, edges, out_int32=True)",
            searchsorted="torch.searchsorted(x, y[:, :1])",
            multi_margin_loss="F.multi_margin_loss(x, labels)",
        )
    ),
}

_POSITIONS_AS_VALUES = _untrained(
    _of_shape(
        (1, 1),
        arange=f"x + {_POSITIONS} % 7",
        arange_step="x + torch.arange(0, 3 * x.shape[1], 3, device=x.device) % 7",
        arange_shifted="x + (torch.arange(x.numel(), device=x.device).view_as(x) + 2**30) % 7",
        arange_product=f"x + {_ROW_NUMBERS} * {_POSITIONS} * 3 % 7",
        arange_sum=f"({_ROW_NUMBERS} + {_POSITIONS}).sum()",
        arange_cumsum=f"x + {_POSITIONS}.cumsum(0) % 7",
        arange_index=f"x[:, ({_POSITIONS} * 5 + 3) % x.shape[1]]",
        causal_mask=f"x.masked_fill({_POSITIONS} > {_ROW_NUMBERS} + 3, 0)",
        linspace="x * torch.linspace(0, 1, x.shape[1], device=x.device).half()",
        eye="x + torch.eye(*x.shape, device=x.device, dtype=x.dtype)",
        tril_indices="torch.tril_indices(*x.shape, device=x.device)[1] % 7 + x[0, 0]",
        size_as_value="x + x.numel() * 3 % 7",
        rand="x + torch.rand_like(x)",
        randint="x + torch.randint_like(x, 7)",
    )
) | {"dropout": Operator("F.dropout(x, 0.25)", (1, 1))}

_REDUCTIONS = {
    **_of_shape(
        (1, 1),
        sum="x.sum(dtype=torch.float32)",
        mean_rows="x.mean(1)",
        amax_columns="x.amax(0)",
        max_rows="x.max(1).values",
        softmax="x.softmax(1)",
        layer_norm="F.layer_norm(x, x.shape[1:], row)",
        cumsum_rows="x.cumsum(1)",
    ),
    **_untrained(
        _of_shape(
            (1, 1),
            sum_transposed="(x.t() * 2).sum(1)",
            var="torch.var_mean(x, correction=0)",
            argmax="x.argmax()",
            argmin_rows="x.argmin(1)",
            argmax_columns="x.argmax(0)",
            argmax_transposed="x.t().argmax()",
            any="(x > 5).any(1)",
            count_nonzero="x.count_nonzero()",
            log_softmax_columns="x.log_softmax(0)",
            cumsum="(x > 0).view(-1).cumsum(0, dtype=torch.int32)",
            cumprod_columns="x.cumprod(0)",
            cummax="x.cummax(1)",
            logcumsumexp="x.logcumsumexp(1)",
            trace="x.trace()",
        )
    ),
    "argmax_int8": Operator("x.argmax(1)", (1, 1), trains=False, dtype="int8"),
    "sort": Operator("x.view(-1, 6).sort().values", (6,)),
    "batch_norm": Operator("F.batch_norm(x, None, None, channels, training=True)", (1, 2, 2)),
    "group_norm": Operator("F.group_norm(x, 2, channels)", (1, 2, 2)),
}

_UPDATES = _untrained(
    _of_shape(
        (1, 2),
        add_in_place="x.add_(row)",
        fill_slice="x[:, 1::2].fill_(1)",
        fill_diagonal="x.fill_diagonal_(1)",
        shift_in_place="x[:, 1:].copy_(x[:, :-1] * 2)",
        flip_in_place="x.copy_(x.flip(1))",
        index_put_in_place="x.index_put_((few_rows,), x[:1] * 2)",
        foreach="torch._foreach_add([x, row], [y, row])",
        foreach_swap="torch._foreach_add_([x, y], [y, x])",
    )
)

_PRODUCTS = {
    "mm_template": Operator("(x @ weight).relu()", (16, 16), trains=False, options=_TEMPLATES),
    "bmm_template": Operator(
        "x @ weight.expand(x.shape[0], -1, -1).clone()", (2, 16, 16), trains=False, options=_TEMPLATES
    ),
    "conv_template": Operator("F.conv2d(x, filters, padding=1)", (1, 2, 3, 3), trains=False, options=_TEMPLATES),
}

# Most releases get these wrong at any size, and the default set should pass until a change breaks something.
ONLY_IN_FULL_SWEEP = ("foreach_swap",)
OPERATORS = (
    _MOVES | _PADDING | _POOLING | _RESAMPLING | _INDEXING | _POSITIONS_AS_VALUES | _REDUCTIONS | _UPDATES | _PRODUCTS
)
