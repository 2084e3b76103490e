"""Follows the values that eager mode does not fix, such as random numbers, to all that is computed from them."""

from __future__ import annotations

import itertools
import re
from typing import Any

import torch
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

from tritonlint.capture import settings
from tritonlint.capture.compiled.against_eager.rounding import UNINITIALISED, Mode

aten = torch.ops.aten
_RANDOM = "random numbers, which Inductor draws in its own way"
_RANKING = (aten.sort, aten.topk, aten.kthvalue, aten.median, aten.nanmedian, aten.mode)
_OVERWRITING = (
    *(aten.index_put, aten.index_put_, aten._index_put_impl_, aten._unsafe_index_put, aten.put, aten.put_),
    *(aten.scatter, aten.scatter_, aten.index_copy, aten.index_copy_, aten.max_unpool2d, aten.max_unpool3d),
)
_READING_SIGNS = (aten.signbit, aten.copysign, aten.copysign_)
_CHOOSING = (aten.maximum, aten.minimum, aten.fmax, aten.fmin, aten.clamp, aten.clamp_min, aten.clamp_max)
# The operand in which each of these tells -0.0 from 0.0.
_TELLING_ZEROS_APART = {aten.signbit: "self", aten.reciprocal: "self", aten.copysign: "other", aten.div: "other"}
_DIVIDING = (aten.div, aten.div_, aten.floor_divide, aten.floor_divide_, aten.remainder, aten.fmod)
# Their CPU kernels, which the mock GPU runs, give other results than CUDA's for a NaN or an infinity.
_UNLIKE_ON_THE_CPU = re.compile(r"batch_norm|grid_sampler|softshrink_backward")


class Unspecified(Mode):
    """Marks each storage that depends on an unspecified value, with the reason.

    Uninitialised memory is usually written before it is read, so it is not marked. It is filled with `filling`, and the
    caller looks for results that change with that.
    """

    def __init__(self, filling: int = 0) -> None:
        super().__init__()
        self._filling = filling
        self._reasons = WeakIdKeyDictionary()
        # Either zero is right as `maximum(0.0, -0.0)`. They are equal, so that matters only once a sign is read.
        self._with_either_zero = WeakIdKeyDictionary()
        self._of_everything: str | None = None  # once a marked value has become a Python number
        self.has_uninitialised = False

    def reason_for(self, value: Any) -> str | None:
        is_tensor = isinstance(value, torch.Tensor) and torch._C._has_storage(value)
        return (self._reasons.get(value.untyped_storage()) if is_tensor else None) or self._of_everything

    def call(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        operands = [value for value in tree_leaves((args, kwargs)) if isinstance(value, torch.Tensor)]
        reason = next(filter(None, map(self.reason_for, operands)), None)
        if not isinstance(operator, torch._ops.OpOverload):
            state = _random_state()
            result = operator(*args, **kwargs)
            self._mark(result, reason or (None if torch.equal(state, _random_state()) else _RANDOM))
            if "mutation" in operator.name():  # a Triton kernel of the user's, which may write to any operand
                self._mark(operands, reason)
            return result

        given = dict(zip((parameter.name for parameter in operator._schema.arguments), args, strict=False)) | kwargs
        reason = reason or _reason_to_differ(operator, given)
        signed = given.get(_TELLING_ZEROS_APART.get(operator.overloadpacket, ""))
        if isinstance(signed, torch.Tensor) and signed in self._with_either_zero:
            reason = reason or "the sign of the greater or lesser of two zeros, which is unspecified"
        state = None if operator.namespace == "aten" else _random_state()
        result = operator(*args, **kwargs)
        if state is not None and not torch.equal(
            state, _random_state()
        ):  # a custom operator need not say that it draws
            reason = _RANDOM
        if operator.overloadpacket in _CHOOSING and _has_opposite_zeros(given):
            self._with_either_zero[result] = True
        if operator.overloadpacket in UNINITIALISED:
            self.has_uninitialised = True
            return result.fill_(self._filling)
        if reason and isinstance(result, (bool, int, float)):
            self._of_everything = reason
        written = (part.name for part in operator._schema.arguments if part.alias_info and part.alias_info.is_write)
        self._mark((result, [given.get(name) for name in written]), reason)
        if operator.overloadpacket in _RANKING and not reason and _has_ties(operator, given, result):
            self._mark(result[1], f"the order of ties in {operator.overloadpacket.__name__}, which is unspecified")
        return result

    def _mark(self, values: Any, reason: str | None) -> None:
        for value in tree_leaves(values) if reason else ():
            if isinstance(value, torch.Tensor) and torch._C._has_storage(value):
                self._reasons.setdefault(value.untyped_storage(), reason)


def _random_state() -> torch.Tensor:
    of_gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
    return torch.cat([torch.get_rng_state(), *of_gpus])


def _reason_to_differ(operator: Any, given: dict[str, Any]) -> str | None:
    packet = operator.overloadpacket
    if torch.Tag.nondeterministic_seeded in operator.tags and _draws(operator, given):
        return _RANDOM
    if packet in _OVERWRITING and _depends_on_order(operator, given):
        return f"which of several writes to one element {packet.__name__} keeps, which is unspecified"
    if packet is aten._to_copy and _is_out_of_range(given["self"], given.get("dtype")):
        return "a float that its integer type cannot hold, whose conversion is undefined"
    if packet is aten.copy_ and _is_out_of_range(given["src"], given["self"].dtype):
        return "a float that its integer type cannot hold, whose conversion is undefined"
    if packet in _READING_SIGNS and _has_nan(given["self" if packet is aten.signbit else "other"]):
        return "the sign of a NaN, which is unspecified"
    if operator is aten.view.dtype and given["dtype"] != given["self"].dtype and _has_nan(given["self"]):
        return "the bits of a NaN, which are unspecified"
    if packet in (aten.var_mean, aten.std_mean) and given["self"].isinf().any():
        return "a running mean of infinities, whose order decides between an infinity and a NaN"
    if settings.current().gpu and _UNLIKE_ON_THE_CPU.search(packet.__name__) and _has_special_values(given):
        return f"what {packet.__name__} does with a NaN or an infinity, which the mock GPU does not reproduce"
    if packet in _DIVIDING and _divides_integers_by_zero(packet, given):
        return "a division of integers by zero, which is undefined"
    return None


def _has_nan(values: Any) -> bool:
    return isinstance(values, torch.Tensor) and bool(values.isnan().any())


def _has_special_values(given: dict[str, Any]) -> bool:
    on_the_gpu = (value for value in given.values() if isinstance(value, torch.Tensor) and value.is_cuda)
    return not all(value.isfinite().all() for value in on_the_gpu)


def _has_opposite_zeros(given: dict[str, Any]) -> bool:
    """Tell whether 0.0 meets -0.0 among the operands and bounds that an operator chooses from."""
    choices = [torch.as_tensor(value) for name, value in given.items() if value is not None and name != "out"]
    pairs = itertools.combinations(choices, 2)
    return any(((first == 0) & (second == 0) & (first.signbit() != second.signbit())).any() for first, second in pairs)


def _draws(operator: Any, given: dict[str, Any]) -> bool:
    """Attention and dropout are tagged as random, even where they are told to drop nothing."""
    for parameter in operator._schema.arguments:
        value = given.get(parameter.name, parameter.default_value)
        if parameter.name in ("dropout_p", "train", "training") and value is not None and not value:
            return False
    return "backward" not in operator.name()


def _depends_on_order(operator: Any, given: dict[str, Any]) -> bool:
    """Tell whether a scatter writes several values to one element, by letting it write their numbers."""
    name = next((name for name in ("values", "src", "source") if name in given), None)
    if given.get("accumulate") or given.get("reduce") or "out" in given:
        return False
    if name is None:  # unpooling has its values in `self`, and the others then write one number
        return "unpool" in operator.name() and _repeats(given["indices"].flatten(-len(given["output_size"])), -1)
    if given[name].numel() <= 1:
        return False
    if "dim" in given and operator.overloadpacket in (aten.scatter, aten.scatter_):
        return _repeats(given["index"], given["dim"])
    if "index" in given:
        return _repeats(given["index"].flatten() % max(1, given["self"].numel()), 0)
    numbers = torch.arange(given["self"].numel(), device=given["self"].device).view(given["self"].shape)
    return _repeats(aten.index(numbers, given["indices"]).flatten(), 0)


def _repeats(values: torch.Tensor, dimension: int) -> bool:
    if not values.dim():
        return False
    ordered = values.sort(dimension).values.movedim(dimension, 0)
    later, earlier = ordered[1:], ordered[:-1]
    return bool(((later == earlier) | (later != later) & (earlier != earlier)).any())


def _has_ties(operator: Any, given: dict[str, Any], result: Any) -> bool:
    """Tell whether an operator has chosen among equal values for the indices that it returns."""
    if not isinstance(result, tuple) or given.get("stable"):
        return False
    values, dimension = given["self"], given.get("dim", -1)
    if operator.overloadpacket is aten.topk and values.dim():
        if not given.get("sorted", True):
            return True
        count = min(given["k"] + 1, values.size(dimension))
        values = values.topk(count, dimension, given.get("largest", True)).values
    return _repeats(values, dimension)


def _is_out_of_range(values: Any, dtype: torch.dtype | None) -> bool:
    if not isinstance(values, torch.Tensor) or not values.is_floating_point():
        return False
    if dtype is None or dtype.is_floating_point or dtype.is_complex or dtype == torch.bool:
        return False
    limits, wide = torch.iinfo(dtype), values.double().trunc()
    return not bool(((wide >= float(limits.min)) & (wide < float(limits.max + 1))).all())


def _divides_integers_by_zero(packet: Any, given: dict[str, Any]) -> bool:
    if packet in (aten.div, aten.div_) and not given.get("rounding_mode"):
        return False
    dtype = torch.result_type(given["self"], given["other"])
    return not (dtype.is_floating_point or dtype.is_complex) and bool(torch.as_tensor(given["other"] == 0).any())
