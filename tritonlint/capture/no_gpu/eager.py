"""Overrides the CUDA kernel of each ATen operator with one that computes on the CPU (`operators`)."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tritonlint.capture.no_gpu.unknown import NOTHING_IS_COMPUTED, Use, can_compute, notice_read
from tritonlint.capture.patching import hide_from_dynamo, wrap

# These plan their work with cuDNN, cuFFT or cuSOLVER, which need a real GPU to answer, so they cannot make a dry run.
# Nor can `isin`, `2 ** x` and a search for a number: see `operators`. With cuDNN off, Inductor would pick other
# layouts and operators.
_PLANNED_OPERATOR = re.compile(
    r"aten::(convolution(_backward)?|cudnn_batch_norm(_backward)?|_scaled_dot_product_cudnn_attention(_backward)?"
    r"|_fft_\w+|_?linalg_\w+|cholesky\w*|triangular_solve|ormqr|geqrf|isin\.\w+(?<!_out)"
    r"|(pow|searchsorted|bucketize)\.Scalar)"
)
# These have one kernel for all devices, which launches CUDA code without calling another operator.
_LAUNCH_BY_DEVICE = frozenset({"aten::copy_", "aten::ldexp.Tensor", "aten::ldexp_", "aten::ldexp.out"})
# These allocate, view or ask about a tensor, and touch none of its values.
_WITHOUT_VALUES = frozenset({
    "empty", "empty_strided", "_efficientzerotensor", "resize_", "set_", "as_strided", "view", "view_as_real",
    "view_as_complex", "unfold", "_reshape_alias", "_nested_view_from_buffer", "is_set_to", "record_stream",
    "_fused_sdp_choice", "_use_cudnn_ctc_loss", "_use_miopen_ctc_loss",
})  # fmt: skip
# These make tensors that are not dense. They are left as they are, and any CUDA code of theirs counts as foreign.
_NOT_DENSE = re.compile(r"to_sparse|nested_tensor_from_mask$|_nested_from|^quantize_per|_make_per_")
_libraries: list[object] = []  # a registration lasts only as long as its library


def replace_kernels(torch: ModuleType) -> None:
    from tritonlint.capture.no_gpu import operators

    library = torch.library.Library("aten", "IMPL")
    _libraries.append(library)
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    cuda = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is being overridden
        for name in torch._C._dispatch_get_all_op_names():
            kernel: Callable[..., Any]
            if _PLANNED_OPERATOR.fullmatch(name) and not has_kernel(name, "CompositeImplicitAutograd"):
                kernel = functools.partial(_results_without_work, name.removeprefix("aten::"))
            elif can_compute() and _is_computing(name) and _launches(name, has_kernel):
                kernel = functools.partial(torch.library.get_kernel(name, "CUDA").call_boxed, cuda)
            else:
                continue
            library.impl(name, functools.partial(operators.call, name, kernel) if can_compute() else kernel, "CUDA")
        if not can_compute():
            library.impl("_local_scalar_dense", _unknown_number, "CUDA")
    hide_from_dynamo(_unknown_number)
    hide_from_dynamo(operators.call)
    hide_from_dynamo(_results_without_work)
    _avoid_libraries(torch)


def _unknown_number(tensor: Any) -> Any:
    """Stand in for `.item()`, `int()` and `bool()` under a torch in which the mock cannot compute."""
    number = tensor.cpu().item()
    kind: Use = "branch" if isinstance(number, bool) else "value"
    notice_read(kind, NOTHING_IS_COMPUTED, is_float=isinstance(number, float))
    return number


def _is_computing(name: str) -> bool:
    namespace, _, base = name.partition(".")[0].partition("::")
    return namespace == "aten" and base not in _WITHOUT_VALUES and not _NOT_DENSE.search(base)


def _launches(name: str, has_kernel: Callable[[str, str], bool]) -> bool:
    """Whether an operator runs CUDA code of its own. In older releases `ldexp` only calls other operators."""
    return has_kernel(name, "CUDA") or (name in _LAUNCH_BY_DEVICE and not has_kernel(name, "CompositeImplicitAutograd"))


def _avoid_libraries(torch: ModuleType) -> None:
    def without_cudnn(call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        was_enabled = torch._C._get_cudnn_enabled()
        torch._C._set_cudnn_enabled(False)
        try:
            return call(*args, **kwargs)
        finally:
            torch._C._set_cudnn_enabled(was_enabled)

    # Dynamo leaves recurrent layers to eager mode, and cuDNN's have no rule for their shapes.
    wrap(torch.nn.RNNBase, "flatten_parameters", without_cudnn)
    for layer in (torch.nn.RNN, torch.nn.LSTM, torch.nn.GRU):
        wrap(layer, "forward", without_cudnn)
    # DistributedDataParallel compares the ranks' models, and the mock's collectives do not reach other ranks.
    wrap(torch.distributed, "_verify_params_across_processes", lambda *_args, **_kwargs: None)


def _results_without_work(name: str, *args: Any, **kwargs: Any) -> Any:
    """Return fresh tensors with the sizes and strides that the compiler expects of this operator."""
    import torch
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.utils._pytree import tree_map_only

    base, _, overload = name.partition(".")

    def like(tensor: torch.Tensor) -> torch.Tensor:
        return torch.empty_strided(tensor.size(), tensor.stride(), dtype=tensor.dtype, device=tensor.device)

    with FakeTensorMode(allow_fallback_kernels=False):
        args, kwargs = tree_map_only(torch.Tensor, like, (args, kwargs))
        results = getattr(getattr(torch.ops.aten, base), overload or "default")(*args, **kwargs)
    return tree_map_only(torch.Tensor, like, results)
