"""Runs torch's operators on samples, and prints as JSON where a row of the operator table says otherwise.

The samples are those of torch's OpInfo tests, forward and backward, and `OWN_SAMPLES` for what these do not reach.
Importing OpInfo changes torch's global settings, so this runs in a process of its own.
"""

import contextlib
import itertools
import json
import math
import warnings
from collections import Counter, defaultdict

import numpy as np
import torch
import torch.distributed._functional_collectives
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Returns, Role
from tritonlint.core.aten.signatures import REQUIRED, has_declared_types, parameters_of
from tritonlint.core.aten.table import ROWS, operator_of, resolve
from tritonlint.core.graph.dtypes import BY_TORCH_NAME
from tritonlint.core.graph.events import ExternCall
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.values.evaluate import views
from tritonlint.values.evaluate.operators import MODELS, model_of
from tritonlint.values.evaluate.strided import Strided

SAMPLES_PER_TEST, CALLS_PER_ROW = 12, 16
aten = torch.ops.aten


class Checker:
    def __init__(self):
        self.faults = set()
        self.checked = defaultdict(set)  # for each row, the fields that some sample has borne out
        self.counts = Counter()

    def expect(self, holds, call, field, detail=""):
        if holds:
            self.checked[call.row_name].add(field)
        else:
            self.faults.add(f"{call.row_name}: {field} {detail}"[:300])

    def check(self, overload, args, keywords):
        tensors = [leaf for leaf in tree_leaves((args, keywords)) if isinstance(leaf, torch.Tensor)]
        if str(overload) not in ROWS or any(tensor.layout is not torch.strided for tensor in tensors):
            return
        if self.counts[overload] >= CALLS_PER_ROW:
            return
        self.counts[overload] += 1
        real = {}  # the tensor that each of ours stands for
        named = {name: operand(value, real) for name, value in keywords.items()}
        call = ExternCall(None, None, str(overload), *resolve(str(overload), operand(args, real), named), Tensor())
        if not call.row_name:
            self.faults.add(f"{overload}: its row does not take {args} and {keywords}"[:300])
            return
        try:
            run = Run(overload, call, real)
        except Exception:  # some samples are meant to fail, and some operators have only a meta function here
            run = None
        with contextlib.suppress(Exception):
            self.shapes(
                call, as_list(overload(**arguments_for(call, real, lambda tensor: tensor.to("meta"), overload)))
            )
        if run:
            self.shapes(call, run.results)
            self.effects(call, run)
            self.integers(call, run.results)
            self.ignored_operands(overload, call, real, run)
            self.values(call, real, run.results)
            self.offsets(call, real, run.results)

    def shapes(self, call, results):
        for position, result in enumerate(results):
            ours = calls.result_of(ROWS[call.row_name], call.arguments, position)
            if ours is None or not isinstance(result, torch.Tensor):
                continue
            sizes = list(itertools.zip_longest(ours.shape, result.shape, fillvalue=-1))
            detail = f"{position}: {ours}, but torch makes {result.shape} {result.stride()} {result.dtype}"
            if ours.may_be_padded:
                self.expect(math.prod(ours.shape) <= result.numel(), call, "results", detail)
                continue
            is_dense = result.is_meta or result.untyped_storage().nbytes() >= result.nbytes
            reach = 1 + sum((size - 1) * stride for size, stride in zip(result.shape, result.stride(), strict=True))
            is_dense &= reach == result.numel() or not result.numel()
            fits = all(size in (None, made) for size, made in sizes) and ours.dtype in (None, dtype_of(result.dtype))
            self.expect(fits and is_dense, call, "results", detail)

    def effects(self, call, run):
        row = ROWS[call.row_name]
        written = {tensor for tensor, role in calls.roles(call) if role.writes}
        self.expect(run.changed <= written, call, "roles", "omit a write")
        self.expect(run.viewed <= set(calls.viewed_by_results(call)) | written, call, "returns", "omits a view")
        if row.returns in (Returns.VIEW, Returns.FIRST) and any(result.numel() for result in run.tensors):
            self.expect(run.viewed, call, "returns", "names a view that is a copy")
        if run.has_drawn:
            self.expect(calls.is_random(call), call, "is_random")

    def integers(self, call, results):
        for position, result in enumerate(results):
            span = calls.integers_of(ROWS[call.row_name], call.arguments, position)
            if span and result.numel() and not result.is_floating_point():
                self.expect(span[0] <= result.min() and result.max() <= span[1], call, "integers", f"{span} {result}")

    def ignored_operands(self, overload, call, real, run):
        """An operand that is not read can hold anything."""
        unread = {tensor for tensor, role in calls.roles(call) if role in (Role.IGNORE, Role.FILL)}
        if unread and ROWS[call.row_name].returns in (Returns.NEW, Returns.FIRST) and "detach_" not in call.row_name:
            others = {ours: torch.full_like(tensor, 3) if ours in unread else tensor for ours, tensor in real.items()}
            pairs = zip(run.tensors, Run(overload, call, others).tensors, strict=True)
            self.expect(all(torch.allclose(a, b, equal_nan=True) for a, b in pairs), call, "roles", "omit a read")

    def offsets(self, call, real, results):
        if step := views.STEPS.get(operator_of(call.row_name)):
            operand = real[call.arguments["self"]]
            base = Strided(None, None, operand.shape, operand.stride(), operand.storage_offset())
            for position, result in enumerate(results):
                if result.numel() and result.dtype is operand.dtype:
                    offset = base.offset + step(base, call.arguments, position)
                    self.expect(offset == result.storage_offset(), call, "offsets", f"{offset} is not torch's")

    def values(self, call, real, results):
        row = ROWS[call.row_name]
        has_plain_types = all(tensor.dtype in (torch.float32, torch.int64, torch.bool) for tensor in real.values())
        model = model_of(call.row_name)
        if not model or not has_plain_types or not has_declared_types(row, call.arguments):
            return
        arrays = {
            ours: (tensor.double() if tensor.is_floating_point() else tensor).numpy() for ours, tensor in real.items()
        }
        try:
            with np.errstate(all="ignore"):
                computed = model(tree_map_only(Tensor, arrays.get, dict(call.arguments)))
        except (ValueError, TypeError):
            return
        if row.values in ("sort", "topk") and not call.arguments.get("stable"):
            computed = computed[:1]  # the order of ties is not specified
        for ours, result in zip(computed, results, strict=False):
            if ours is not None:
                theirs = np.asarray(result.double() if isinstance(result, torch.Tensor) else result)
                fits = row.returns is Returns.FIRST or ours.size == theirs.size
                self.expect(fits and np.allclose(ours, theirs, 1e-2, 1e-3, equal_nan=True), call, "values")


class Run:
    """One call on the CPU, on copies of its operands."""

    def __init__(self, overload, call, real):
        copies = {ours: copy_of(tensor) for ours, tensor in real.items()}
        owners = {tensor.untyped_storage().data_ptr(): ours for ours, tensor in copies.items() if tensor.numel()}
        state = torch.default_generator.manual_seed(0).get_state()
        self.results = as_list(overload(**arguments_for(call, copies, lambda tensor: tensor, overload)))
        self.has_drawn = not torch.equal(state, torch.default_generator.get_state())
        self.tensors = [leaf for leaf in tree_leaves(self.results) if getattr(leaf, "layout", None) is torch.strided]
        addresses = (tensor.untyped_storage().data_ptr() for tensor in self.tensors if not tensor._is_zerotensor())
        self.viewed = {owners[address] for address in addresses if address in owners}
        self.changed = {ours for ours in real if not is_same(copies[ours], real[ours])}


def copy_of(tensor):
    """Keeps the strides, on which the layout of a result may depend."""
    storage = tensor.untyped_storage().clone()
    return torch.empty(0, dtype=tensor.dtype).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


def is_same(a, b):
    return a.shape == b.shape and bool(((a == b) | ((a != a) & (b != b))).all())


def as_list(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def dtype_of(dtype):
    return BY_TORCH_NAME.get(str(dtype).removeprefix("torch."))


def operand(value, real):
    """Converts an argument as a front end would."""
    if isinstance(value, list | tuple):
        return [operand(item, real) for item in value]
    if isinstance(value, torch.Tensor):
        ours = Tensor(shape=tuple(value.shape), strides=value.stride(), dtype=dtype_of(value.dtype))
        real[ours] = value.detach().resolve_conj().resolve_neg()
        return ours
    if isinstance(value, torch.device):
        return Device(value.type)
    if isinstance(value, complex):
        real[unknown := Tensor()] = torch.tensor(value)
        return unknown
    return dtype_of(value) if isinstance(value, torch.dtype) else value


def arguments_for(call, real, move, overload):
    """Gives torch the arguments as they were bound, defaults included, so that those are tested too."""

    def converted(value):
        if isinstance(value, list):
            return [converted(item) for item in value]
        if isinstance(value, Tensor):
            return move(real[value])
        if isinstance(value, Device):
            return move(torch.empty(0)).device
        if value in ("strided", "contiguous_format"):
            return getattr(torch, value)
        return TORCH_DTYPES.get(value, value) if type(value).__hash__ else value

    arguments = {argument.name: converted(call.arguments[argument.name]) for argument in overload._schema.arguments}
    for argument in overload._schema.arguments:
        if argument.N and arguments[argument.name] and len(arguments[argument.name]) == 1:
            arguments[argument.name] *= argument.N
    return arguments


TORCH_DTYPES = {dtype_of(dtype): dtype for dtype in reversed(vars(torch).values()) if isinstance(dtype, torch.dtype)}
TORCH_DTYPES[dtype_of(torch.uint8)] = torch.uint8
TORCH_DTYPES.pop(None, None)


class Recorder(TorchDispatchMode):
    def __init__(self, checker):
        super().__init__()
        self._checker = checker

    def __torch_dispatch__(self, overload, types, args=(), kwargs=None):
        try:
            self._checker.check(overload, args, kwargs or {})
        except Exception as error:
            self._checker.faults.add(f"{overload}: {error!r}"[:300])
        return overload(*args, **(kwargs or {}))


def run_op_info(checker):
    for test in op_db:
        supported = test.supported_dtypes("cpu")
        dtype = next((dtype for dtype in (torch.float32, torch.int64, torch.complex64) if dtype in supported), None)
        if dtype is None:
            continue
        trains = dtype is torch.float32 and test.supports_autograd
        with contextlib.suppress(Exception):  # a few make their samples only on a GPU
            samples = list(
                itertools.islice(test.sample_inputs("cpu", dtype, requires_grad=trains), 10 * SAMPLES_PER_TEST)
            )
            for sample in samples[:: -(-len(samples) // SAMPLES_PER_TEST)]:
                with contextlib.suppress(Exception), Recorder(checker):
                    results = tree_leaves(test(sample.input, *sample.args, **sample.kwargs))
                    results = [result for result in results if getattr(result, "requires_grad", False)]
                    torch.autograd.backward(results, [torch.ones_like(result) for result in results])


def plain_sample(name):
    """Makes up arguments from a row's signature, which will do for elementwise and random operators."""
    values = {"Scalar": 2, "int": 1, "float": 0.5, "bool": False, "int[]": [2, 3], "str": "floor", "Generator": None}
    values |= {"high": 7, "to": 7, "n": 5, "ScalarType": torch.int64}
    for dtype in (torch.float32, torch.int64):
        sample = {}
        for parameter in parameters_of(ROWS[name].signature):
            if parameter.default is REQUIRED and parameter.type.startswith("Tensor"):
                tensor = (torch.rand(4, 3) + (dtype is torch.int64)).to(dtype).t()
                sample[parameter.name] = [tensor] if parameter.is_list else tensor
            elif parameter.default is REQUIRED:
                sample[parameter.name] = values.get(parameter.name, values.get(parameter.type))
        yield sample


def own_samples():
    x, image, volume = torch.randn(6, 8), torch.randn(2, 4, 9, 10), torch.randn(2, 4, 5, 9, 10)
    query, value, sums = torch.randn(2, 4, 40, 16), torch.randn(2, 4, 40, 16), torch.randn(2, 4, 40)
    ids, seed = torch.tensor([[0, 5], [2, 1]]), torch.zeros((), dtype=torch.int64)
    for kernel, stride, padding, dilation, ceil_mode in itertools.product(
        (2, 3), (1, 5), (0, 1), (1, 2), (False, True)
    ):
        yield "aten.max_pool2d_with_indices.default", image, [kernel], [stride], [padding], [dilation], ceil_mode
    yield "aten.sum.dim_IntList", x * 5, [1], False, {"dtype": torch.int64}
    yield "aten.cumsum.default", x * 5, 1, {"dtype": torch.int32}
    yield "aten.index.Tensor", volume, [None, ids % 4]
    yield "aten.index.Tensor", volume, [torch.rand(2, 4) > 0.5]
    yield "aten.addmm.default", torch.full((6, 6), torch.nan), x, x.t(), {"beta": 0}
    yield "aten._scaled_dot_product_flash_attention.default", query, query, value
    yield "aten._scaled_dot_product_efficient_attention.default", query, query, value, None, True
    yield "aten._scaled_dot_product_cudnn_attention.default", query, query, value, None, True
    saved = query, query, query, value
    yield (
        "aten._scaled_dot_product_flash_attention_backward.default",
        *saved,
        query,
        sums,
        seed,
        seed,
        40,
        40,
        0.0,
        False,
        seed,
        seed,
    )
    yield (
        "aten._scaled_dot_product_efficient_attention_backward.default",
        *saved,
        sums,
        query,
        sums,
        seed,
        seed,
        0.0,
        [True] * 3 + [False],
    )
    yield (
        "aten._scaled_dot_product_cudnn_attention_backward.default",
        *saved,
        query,
        sums,
        *[seed] * 5,
        40,
        40,
        0.0,
        False,
    )
    yield "aten._thnn_fused_lstm_cell.default", x, x, x[:, :2], x[0], x[0]
    yield "aten._embedding_bag_forward_only.default", x, ids.flatten(), torch.tensor([0, 1, 3])
    yield "aten._upsample_bicubic2d_aa.default", image, [4, 5], False
    yield "aten._upsample_bicubic2d_aa_backward.default", image, [9, 10], [2, 4, 5, 6], False
    statistics = torch.rand(4, 4).unbind()
    for name in ("cudnn_batch_norm", "miopen_batch_norm", "_native_batch_norm_legit_functional"):
        yield f"aten.{name}.default", image, *statistics, True, 0.1, 1e-5
    yield "aten._native_batch_norm_legit_no_training.default", image, *statistics, 0.1, 1e-5
    yield "aten.fill.Tensor", x, seed
    yield "aten.fill_.Tensor", x, seed
    yield "aten.item.default", seed
    yield "aten.var.dim", x, [1]
    yield "aten.randint_like.Tensor_generator", x, seed + 5, {"generator": None}
    yield "aten.searchsorted.Scalar", x[0].sort().values, 9
    yield "aten.bucketize.Scalar", 9, x[0].sort().values
    yield "aten.scatter.reduce", x, 0, ids, x, {"reduce": "add"}
    yield "aten.scatter.value_reduce", x, 0, ids, 2, {"reduce": "add"}
    for name, accumulate in itertools.product(("index_put_", "_index_put_impl_"), (False, True)):
        yield f"aten.{name}.default", x, [None, ids], x[:, :4].reshape(6, 2, 2), accumulate
    half, batch = x.half(), x.half().expand(3, 6, 8)
    yield "aten._int_mm.default", torch.ones(32, 8, dtype=torch.int8), torch.ones(8, 16, dtype=torch.int8)
    yield "aten._addmm_activation.default", x[0, :6], x, x.t()
    yield "aten.mm.dtype", half, half.t(), torch.float32
    yield "aten.bmm.dtype", batch, batch.mT, torch.float32
    yield "aten.addmm.dtype", half[0, :6], half, half.t(), torch.float32
    yield "aten.baddbmm.dtype", batch[..., :6], batch, batch.mT, torch.float32
    for library in ("_c10d_functional", "_c10d_functional_autograd"):
        yield f"{library}.all_gather_into_tensor.default", x, 2, "0"
        yield f"{library}.reduce_scatter_tensor.default", x, "sum", 2, "0"


def overload_named(name):
    found = torch.ops
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def modelled_fields(row):
    return {field for field in ("results", "integers", "values") if getattr(row, field)}


def main():
    warnings.simplefilter("ignore")
    checker = Checker()
    for name, *args in own_samples():
        keywords = args.pop() if isinstance(args[-1], dict) else {}
        checker.counts.clear()
        if overload := overload_named(name):
            checker.check(overload, args, keywords)
    run_op_info(checker)
    checker.counts.clear()
    present = {name: overload for name in ROWS if "@" not in name and (overload := overload_named(name))}
    for name, overload in present.items():
        row = ROWS[name]
        is_simple = modelled_fields(row) or row.is_random is True
        if (
            is_simple
            and name.startswith(("aten.", "prims."))
            and not checker.checked[name] >= {"roles", *modelled_fields(row)}
        ):
            for sample in plain_sample(name):
                checker.check(overload, [], sample)
    # Operators that run only on a GPU share their models with others.
    checked_models = {ROWS[name].values for name, fields in checker.checked.items() if "values" in fields}
    unchecked = {name: sorted(modelled_fields(ROWS[name]) - checker.checked[name] - {"values"}) for name in present}
    report = {
        "faults": sorted(checker.faults),
        "unchecked": {name: fields for name, fields in unchecked.items() if fields},
        "unchecked_models": sorted(MODELS.keys() - checked_models - {"nothing"}),
        "ran": sum("roles" in fields for fields in checker.checked.values()),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
