"""Dispatch modes that show what rounding can do to a graph's results, as `values/compare` does for generated code.

`InFloat64` gives the value that the graph means. `Shaken` puts a seeded error wherever an operator rounds, somewhat
larger than a real one. An operator whose result is exact, such as `floor`, `cat` or `2.0 * 3.0`, is not shaken.
"""

from __future__ import annotations

from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from tritonlint.capture.compiled.against_eager.snapshot import NotComparable, is_inexact, widest

aten = torch.ops.aten
# Triton's division, exp and their like are good to a few units in the last place of float32 and float64.
_WIDE_ERROR_IN_ULPS = 32
_TF32_ERROR = 2.0**-10
_CANCELLED = 2.0**-6  # a sum that is less than this share of a term
_NOISE_PERIOD = 65521  # a prime, so that no two rows get the same noise
_MATMULS = (aten.mm, aten.addmm, aten.bmm, aten.baddbmm, aten.addbmm, aten.mv, aten.addmv, aten.dot)
_ADDING = (aten.add, aten.add_, aten.sub, aten.sub_, aten.rsub, aten.addcmul, aten.addcmul_)
_SUMS = (aten.sum, aten.nansum, aten.mean, aten.cumsum)
UNINITIALISED = (aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided)
_TRACING_MODES = tuple(torch._C._TorchDispatchModeKey.__members__.values())
_ASSERTS = (aten._assert_async, aten._assert_tensor_metadata)


class Mode(TorchDispatchMode):  # type: ignore[misc]
    """A mode that lets `cond`, flex attention and the user's Triton kernels run, without seeing into them."""

    supports_higher_order_operators = True

    def __torch_dispatch__(self, operator: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        # Flex attention and its like trace their subgraphs first, on tensors that have no values.
        if types or any(torch._C._get_dispatch_mode(key) for key in _TRACING_MODES):
            return operator(*args, **(kwargs or {}))
        return self.call(operator, args, kwargs or {})

    def call(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError


class InFloat64(Mode):
    """Turns every float type that the graph asks for into float64. The inputs must have that type already."""

    def call(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        packet = getattr(operator, "overloadpacket", None)
        if packet in _ASSERTS:
            return None
        if operator is aten.view.dtype and args[0].dtype != args[1]:
            raise NotComparable("it reads the bits of a float")
        _check_indices(operator, args)
        args, kwargs = tree_map_only(torch.dtype, _widened, (args, kwargs))
        return _widely(operator, args, kwargs)


class Shaken(Mode):
    """Adds an error to each inexact result. The seed `-n` gives the opposite errors of `n`."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._sign = 1 if seed > 0 else -1
        self._generator = torch.Generator().manual_seed(abs(seed))

    def call(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        packet = getattr(operator, "overloadpacket", None)
        if packet in _ASSERTS:
            return None
        _check_indices(operator, args)
        if packet in UNINITIALISED or not _may_round(operator):
            return operator(*args, **kwargs)
        if packet in _SUMS and (dtype := kwargs.get("dtype")) and dtype.is_floating_point:
            args = self._as_terms(args[0], dtype), *args[1:]
        # These come first, since the operator may overwrite an operand.
        exact = _in_float64(operator, args, kwargs)
        is_pointwise = torch.Tag.pointwise in getattr(operator, "tags", ()) or packet in (aten._to_copy, aten.copy_)
        # A sum errs by a share of its terms, which may be far larger than the result.
        of_shaken_terms = None if is_pointwise or not exact else self._of_shaken_operands(operator, args, kwargs)
        residue = self._residue(args[0], exact[0]) if packet in _ADDING and exact else None
        result = operator(*args, **kwargs)
        tensors = [value for value in tree_leaves(result) if isinstance(value, torch.Tensor)]
        for number, tensor in enumerate(tensors):
            if is_inexact(tensor.dtype) and tensor.numel() and 0 not in tensor.stride():
                self._shake(tensor, exact and exact[number], of_shaken_terms and of_shaken_terms[number])
        return result if residue is None else result.add_(residue.to(result.dtype))

    def _as_terms(self, operand: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        """Cast integers for a sum of floats. Those too large for `dtype` may cancel, so the order decides the rest."""
        if is_inexact(operand.dtype):
            return operand
        wide = operand.double()
        is_large = wide.abs() * torch.finfo(dtype).eps > 2
        return torch.where(is_large, self._with_error(wide, _error_of(dtype)), wide).to(dtype)

    def _residue(self, term: Any, total: torch.Tensor) -> torch.Tensor | None:
        """Return what a fused multiply-add may leave of terms that cancel, as `a * b` and `a * b` do."""
        if not isinstance(term, torch.Tensor) or not term.is_floating_point() or not total.is_floating_point():
            return None
        wide = term.double().expand(total.shape)
        cancels = (total.abs() < wide.abs() * _CANCELLED) & (wide != wide.round())
        error = _error_of(torch.promote_types(term.dtype, torch.float32))
        return torch.where(cancels, self._with_error(wide, error) - wide, 0.0)

    def _shake(self, result: torch.Tensor, exact: torch.Tensor | None, of_shaken_terms: torch.Tensor | None) -> None:
        if exact is None or exact.shape != result.shape:
            result.copy_(self._with_error(_widened(result), _error_of(result.dtype)))
            return
        if result.dtype == exact.dtype:  # there is no wider type, so only short numbers are taken to be exact
            is_rounded = result != result.to(torch.complex64 if result.is_complex() else torch.float32)
        else:
            is_rounded = (exact != result) & ~exact.isnan()
        if of_shaken_terms is not None and is_rounded.any():
            exact, is_rounded = of_shaken_terms, torch.ones_like(is_rounded)
        shaken = self._with_error(exact, _error_of(result.dtype)).to(result.dtype)
        result.copy_(torch.where(is_rounded, shaken, result))

    def _of_shaken_operands(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> list[torch.Tensor] | None:
        def shaken(operand: Any) -> Any:
            if not isinstance(operand, torch.Tensor) or not is_inexact(operand.dtype):
                return operand
            if operand.dtype == torch.float32 and _may_use_tf32(operator):
                return self._with_error(_widened(operand), _TF32_ERROR)
            accumulator = torch.promote_types(operand.dtype, torch.float32)
            return self._with_error(_widened(operand), _error_of(accumulator))

        return _in_float64(operator, *tree_map(shaken, (args, kwargs)))

    def _with_error(self, values: torch.Tensor, error: float) -> torch.Tensor:
        """Move each value by between half of `error` and all of it, up or down."""
        count = values.numel()
        drawn = torch.rand(max(1, min(count, _NOISE_PERIOD)), generator=self._generator, device="cpu").double() - 0.5
        factors = (1 + (drawn + drawn.sign() / 2) * error * self._sign).to(values.device)
        return values * factors.repeat(-(-count // len(factors)))[:count].view(values.shape)


def _error_of(dtype: torch.dtype) -> float:
    number = torch.finfo(dtype)
    return float(number.eps * (1 if number.bits == 16 else _WIDE_ERROR_IN_ULPS))


def _widened(value: Any) -> Any:
    if isinstance(value, torch.dtype):
        return widest(value) if is_inexact(value) else value
    return value.to(widest(value.dtype)) if is_inexact(value.dtype) else value


def _widely(operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Call an operator whose floats are all float64, and return its new floats as float64 too."""
    result = operator(*args, **kwargs)
    if _promotes_integers(operator, result):
        # As in `sin` of integers, which torch converts to float32 first and then computes on in float32.
        args = tree_map_only(torch.Tensor, lambda tensor: _as_float(tensor, result.dtype), args)
        result = operator(*args, **kwargs)
    return result if _returns_operand(operator) else tree_map_only(torch.Tensor, _widened, result)


def _promotes_integers(operator: Any, result: Any) -> bool:
    """Whether a pointwise operator has given a narrow float, although all floats that it was given are float64."""
    is_narrow = isinstance(result, torch.Tensor) and result.is_floating_point() and result.dtype != torch.float64
    return is_narrow and torch.Tag.pointwise in getattr(operator, "tags", ()) and not _returns_operand(operator)


def _as_float(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Return integers as float64, rounded to `dtype` on the way. Truth values may be a mask, so they stay."""
    return tensor if tensor.dtype is torch.bool or is_inexact(tensor.dtype) else tensor.to(dtype).double()


def _in_float64(operator: Any, args: Any, kwargs: dict[str, Any]) -> list[torch.Tensor] | None:
    """Return an operator's tensors for float64 copies of its operands, or None if it has no such form."""
    if getattr(operator, "namespace", None) != "aten":
        return None
    args, kwargs = tree_map_only(torch.Tensor, lambda tensor: _widened(tensor).clone(), (args, kwargs))
    args, kwargs = tree_map_only(torch.dtype, _widened, (args, kwargs))
    try:
        return [value for value in tree_leaves(_widely(operator, args, kwargs)) if isinstance(value, torch.Tensor)]
    except (RuntimeError, TypeError):
        return None


def _returns_operand(operator: Any) -> bool:
    return hasattr(operator, "_schema") and any(result.alias_info for result in operator._schema.returns)


def _may_round(operator: Any) -> bool:
    """Tell an operator that computes from one that only makes a view."""
    if not isinstance(operator, torch._ops.OpOverload):
        return True
    makes_view = operator.is_view or torch.Tag.inplace_view in operator.tags or operator is aten._unsafe_view.default
    return not makes_view


def _may_use_tf32(operator: Any) -> bool:
    """Tell whether one side may multiply in TF32, which the settings allow and do not demand."""
    if "convolution" in operator.name():
        return _allows_tf32(getattr(torch.backends.cudnn, "conv", torch.backends.cudnn))
    is_matmul = operator.overloadpacket in _MATMULS or "attention" in operator.name()
    return is_matmul and _allows_tf32(torch.backends.cuda.matmul)


def _allows_tf32(backend: Any) -> bool:
    if hasattr(torch.backends, "fp32_precision"):  # from torch 2.9, where the older flag may raise
        return bool(backend.fp32_precision == "tf32")
    return bool(backend.allow_tf32)


def _check_indices(operator: Any, args: Any) -> None:
    """Stop a run in which other rounding has put an index out of range. On a GPU that would end the program."""
    if not isinstance(operator, torch._ops.OpOverload):
        return
    given = dict(zip((parameter.name for parameter in operator._schema.arguments), args, strict=False))
    if operator.overloadpacket is aten.embedding:
        indexed = [(given["indices"], len(given["weight"]))]
    elif isinstance(given.get("index"), torch.Tensor) and "self" in given:
        tensor = torch.atleast_1d(given["self"])
        indexed = [(given["index"], tensor.size(given["dim"]) if "dim" in given else tensor.numel())]
    elif isinstance(given.get("indices"), list) and "self" in given:
        indexed, dimension = [], 0
        for index in given["indices"]:
            is_mask = index is not None and index.dtype in (torch.bool, torch.uint8)
            if index is not None and not is_mask:
                indexed.append((torch.where(index < 0, -1 - index, index), given["self"].size(dimension)))
            dimension += index.dim() if is_mask else 1
    else:
        return
    if any(((index < 0) | (index >= size)).any() for index, size in indexed):
        raise NotComparable("rounding decides whether an index is in range")
