"""Models the functions of AOTInductor's runtime. A new one is one entry in `FUNCTIONS`.

Each model takes the state, the call's place and its arguments. Most of these functions give their result through their
last argument, which is an address.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.events import DeviceGuard, HostWait, Signal, Stream, Wait
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.cpp.values import Address, Handles, Members, Value, as_layout, as_sizes
from tritonlint.readers.frontends.wrapper import tensors
from tritonlint.readers.frontends.wrapper.reading import takes
from tritonlint.readers.frontends.wrapper.tensors import Place

Model = Callable[..., Value]
# These only look at their arguments, or start the tuning that `launchKernel` waits for.
HARMLESS = re.compile(
    r"AOTI_TORCH_WARN|__check_inputs_outputs|assert_alignment|ensure_triton_kernel_compiles_started|to_string|string"
    r"|aoti_torch_(?:\w+_to_ivalue|check_inf_and_nan|print_tensor_handle|save_tensor_handle|delete_tensor_object)"
    r"|RAIIC10IValueHandle|RAIIAtenRecordFunctionHandle|KernelContextGuard|AOTICudaTunableOpDynamicDimsGuard|vector"
    r"|allocate_scratch_tensor|complex|printf"
)
# These give back their one argument, as far as memory is concerned.
TRANSPARENT = re.compile(
    r"AOTI_\w+_CHECK|CUDA_DRIVER_CHECK|move|RAIIAtenTensorHandle|RAIIPyObject|ConstantHandle|wrap_with_raii_handle_if_needed"
    r"|temporary_reference|\w+_arrayref_tensor_\w+|expensive_copy_to_tensor_if_needed|convert_\w+_tensor"
)


class Misfit(Exception):
    """These are not the arguments that the function takes in any release."""


def call(model: Model, state: CppState, site: Site, args: Sequence[Value]) -> Value:
    if not takes(model, 2 + len(args)):
        raise Misfit
    return model(state, site, *args)


def _tensor(value: Value) -> Tensor:
    if not isinstance(value, Tensor):
        raise Misfit
    return value


def _gives(model: Model) -> Model:
    """Adapts a model to a function that stores its result at an address, and returns an error code."""

    def give(state: CppState, site: Site, *args: Value) -> Value:
        if not args or not isinstance(result := args[-1], Address):
            raise Misfit
        result.variable.value = call(model, state, site, args[:-1])
        return 0

    return give


def _number(value: Value) -> int | None:
    return value if isinstance(value, int) else None


def _empty(
    state: CppState, site: Site, rank: Value, shape: Value, strides: Value, dtype: Value, kind: Value, index: Value
) -> Tensor:
    layout = as_layout(shape, strides, rank)
    device = Device(kind, None if kind == "cpu" else _number(index)) if isinstance(kind, str) else None
    element = dtype if isinstance(dtype, DType) else None
    return state.builder.allocate(site, *layout, element, device) if layout else Tensor()


def _pinned(state: CppState, site: Site, *args: Value) -> Tensor:
    if len(args) != 6:
        raise Misfit
    return _empty(state, site, args[0], args[1], args[2], args[3], "pinned", None)


def _reinterpret(
    state: CppState, site: Site, base: Value, rank: Value, shape: Value, strides: Value, offset: Value
) -> Tensor:
    if not (layout := as_layout(shape, strides, rank)):
        raise Misfit
    return tensors.reinterpreted(Place(state.builder, site), _tensor(base), layout, offset)


def _from_pool(
    state: CppState, site: Site, pool: Value, offset: Value, dtype: Value, rank: Value, shape: Value, strides: Value
) -> Tensor:
    if not isinstance(dtype, DType) or not (layout := as_layout(shape, strides, rank)):
        raise Misfit
    return tensors.from_pool(Place(state.builder, site), _tensor(pool), offset, dtype, layout)


def _retyped(state: CppState, site: Site, base: Value, dtype: Value) -> Tensor:
    if not isinstance(dtype, DType):
        raise Misfit
    return tensors.retyped(Place(state.builder, site), _tensor(base), dtype)


def _assert_layout(state: CppState, site: Site, given: Value, shape: Value, strides: Value, *rest: Value) -> None:
    tensor, layout = _tensor(given), as_layout(shape, strides)
    if layout:
        state.inputs.forget_presumed(tensor)
    dtype = next((argument for argument in rest if isinstance(argument, DType)), None)
    tensors.assert_layout(Place(state.builder, site), tensor, layout, dtype)


def _from_scalar(state: CppState, site: Site, number: Value) -> Value:
    """A size is returned, and handed to operators, as a tensor of one element."""
    return number


def guard(kind: str) -> Model:
    """Makes the model of a device guard's constructor, whose last argument is the device's index."""

    def select(state: CppState, site: Site, *args: Value) -> None:
        selected = DeviceGuard(Device(kind, _number(args[-1]) if args else None), site, sets_device=True)
        state.builder.scope = state.builder.scope._replace(guard=selected)

    return select


def _descriptor(state: CppState, site: Site, target: Value, base: Value, *rest: Value) -> None:
    """The stable form has arrays for the block, the shape and the strides; the first has sizes, blocks and a width."""
    arrays = [as_sizes(array) or () for array in rest if isinstance(array, Members)]
    if not arrays:
        shape = as_sizes(list(rest[: len(rest) // 2])) or ()
        arrays = [as_sizes(list(rest[len(rest) // 2 : -1])) or (), shape, sizes.contiguous_strides(shape)]
    if not isinstance(target, Address) or len(arrays) != 3:
        raise Misfit
    block, shape, strides = arrays
    is_known = len(block) == len(shape) == len(strides) and None not in (*shape, *strides)
    target.variable.value = replace(_tensor(base), descriptor=(shape, strides, block) if is_known else None)


def _on(state: CppState, site: Site, stream: Value, kind: type[Signal | Wait], token: Value) -> None:
    if not isinstance(stream, Stream) or not isinstance(token, int):
        raise Misfit
    tensors.on_stream(Place(state.builder, site), stream, kind, token)


def _synchronize_stream(state: CppState, site: Site, stream: Value) -> None:
    if not isinstance(stream, Stream):
        raise Misfit
    tensors.synchronize_stream(Place(state.builder, site), stream)


def _synchronize_event(state: CppState, site: Site, event: Value) -> None:
    if not isinstance(event, int):
        raise Misfit
    state.builder.add(HostWait, site, event)


def enter_stream(state: CppState, site: Site, stream: Value = None, *_: Value) -> Stream:
    """Makes a stream the current one. Without a stream, goes back to the caller's."""
    entered = stream if isinstance(stream, Stream) else Stream(None, site)
    state.builder.scope = state.builder.scope._replace(queue=entered.queue)
    return entered


# By the last part of the function's name.
FUNCTIONS: dict[str, Model] = {
    "steal_from_raw_handles_to_raii_handles": lambda *_: Handles(are_constants=False),
    "aoti_torch_empty_strided": _gives(_empty),
    "aoti_torch_empty_strided_pinned": _gives(_pinned),
    "aoti_torch_as_strided": _gives(
        lambda state, site, base, shape, strides: _reinterpret(state, site, base, None, shape, strides, 0)
    ),
    "reinterpret_tensor_wrapper": _reinterpret,
    "aoti_torch__reinterpret_tensor": _gives(_reinterpret),
    "aoti_torch__alloc_from_pool": _gives(_from_pool),
    **{f"aoti_torch_{device}_view_dtype": _gives(_retyped) for device in ("cuda", "cpu", "xpu")},
    # A clone stands for an input that is not aligned, or for a constant that is returned.
    **dict.fromkeys(
        (
            f"aoti_torch_{name}"
            for name in ("new_tensor_handle", "assign_tensors_out", "clone", "clone_preserve_strides")
        ),
        _gives(lambda state, site, tensor: tensor),
    ),
    "aoti_torch_new_uninitialized_tensor": _gives(lambda state, site: Members()),
    "scalar_to_tensor_handle": _from_scalar,
    "assert_size_stride": _assert_layout,
    "_check_aoti_runtime_check_inputs_env": lambda *_: 1,  # what it would check is what the model was compiled for
    **dict.fromkeys(("AOTICudaGuard", "AOTICudaStreamGuard"), guard("cuda")),
    **dict.fromkeys(("AOTIXpuGuard", "AOTIXpuStreamGuard"), guard("xpu")),
    **dict.fromkeys(
        ("aoti_torch_get_current_cuda_stream", "aoti_torch_get_current_xpu_stream"),
        _gives(lambda state, site, device: Stream(_number(device), site, state.builder.scope.queue)),
    ),
    "make_unique": enter_stream,
    "cudaEventRecord": lambda state, site, event, stream: _on(state, site, stream, Signal, event),
    "cudaStreamWaitEvent": lambda state, site, stream, event, flags: _on(state, site, stream, Wait, event),
    "cudaEventSynchronize": _synchronize_event,
    **dict.fromkeys(("cuStreamSynchronize", "cudaStreamSynchronize", "hipStreamSynchronize"), _synchronize_stream),
    **dict.fromkeys(
        ("cuCtxSynchronize", "cudaDeviceSynchronize", "hipDeviceSynchronize"),
        lambda state, site: state.builder.add(HostWait, site, None, Device("cuda")),
    ),
    **dict.fromkeys((f"init{form}TMADescriptor" for form in ("", "1D", "2D")), _descriptor),
    "initTMADescriptorWithMetadata": _descriptor,
}
