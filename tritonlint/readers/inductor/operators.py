"""What the names of torch's operators say of their effect. `aten.add_.Tensor` and `aten.add_` are one."""

from __future__ import annotations

_CHANGE_LAYOUT = frozenset({
    "set_", "resize_", "resize_as_", "resize_storage_bytes_", "_resize_output_", "as_strided_", "swap_tensors", "t_",
    "transpose_", "swapaxes_", "swapdims_", "squeeze_", "unsqueeze_",
})  # fmt: skip
_ALWAYS_COPY = frozenset({"clone", "item", "sum", "prod", "amax", "amin", "stack", "cat"})


def _name(operator: str) -> str:
    return (*operator.split("."), "")[1]


def changes_layout(operator: str) -> bool:
    """Of its first operand, or that operand's storage."""
    return _name(operator) in _CHANGE_LAYOUT


def returns_self(operator: str) -> bool:
    name = _name(operator)
    return name == "wait_tensor" or (operator.startswith(("aten.", "_c10d_")) and name[-1:] == "_" and name[0] != "_")


def may_return_view(operator: str) -> bool:
    return not operator.startswith("extern_kernels.") and _name(operator) not in _ALWAYS_COPY
