"""Replaces the operators that plan their work with cuDNN, cuFFT, cuSOLVER or NCCL, which need a real GPU to answer."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tritonlint.capture.patching import wrap

_PLANNED_OPERATOR = re.compile(
    r"aten::(convolution(_backward)?|cudnn_batch_norm(_backward)?|_scaled_dot_product_cudnn_attention(_backward)?"
    r"|_fft_\w+|_?linalg_\w+|cholesky\w*|triangular_solve|ormqr)"
)
_libraries: list[object] = []  # a registration lasts only as long as its library


def replace_library_calls(torch: ModuleType) -> None:
    """Register a CUDA kernel that computes nothing for each such operator.

    Switching cuDNN off would be simpler, but Inductor then picks other layouts and operators.
    """
    library = torch.library.Library("aten", "IMPL")
    _libraries.append(library)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is being overridden
        for name in filter(_PLANNED_OPERATOR.fullmatch, torch._C._dispatch_get_all_op_names()):
            if not torch._C._dispatch_has_kernel_for_dispatch_key(name, "CompositeImplicitAutograd"):
                name = name.removeprefix("aten::")
                library.impl(name, functools.partial(_results_without_work, name), "CUDA")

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

    def like(tensor: torch.Tensor) -> torch.Tensor:
        return torch.empty_strided(tensor.size(), tensor.stride(), dtype=tensor.dtype, device=tensor.device)

    with FakeTensorMode(allow_fallback_kernels=False):
        args, kwargs = tree_map_only(torch.Tensor, like, (args, kwargs))
        results = getattr(torch.ops.aten, name).default(*args, **kwargs)
    return tree_map_only(torch.Tensor, like, results)
