"""Computes one call of an eager operator on the mock GPU.

1. Torch's own CUDA kernel makes a dry run. It raises what it would on a GPU, and allocates the results with the types
   and strides that they have there.
2. The CPU kernel computes the values, and they are copied into those results.

The second step is left out past the budget, and then all that the operator writes is unknown. It is unknown too if an
operand is. Such a result is still computed where that is cheap, or where it is an integer or a truth value, since those
steer the program: `isfinite` of an unknown loss must not skip the backward pass.
"""

from __future__ import annotations

import contextlib
import functools
import math
import re
from collections.abc import Callable
from typing import Any

import torch

from tritonlint.capture.no_gpu import budget, memory, on_cpu, unknown
from tritonlint.capture.no_gpu.on_cpu import Operator, alias, flattened, mapped, tensors_in

# The values of their operands decide the sizes of their results.
_SIZED_BY_VALUES = frozenset({
    "nonzero", "masked_select", "bincount", "repeat_interleave", "_unique", "_unique2", "unique_dim",
    "unique_consecutive", "unique_dim_consecutive",
})  # fmt: skip
# These cannot make a dry run either: their CUDA code checks what it has computed, or hands on a scalar that no Python
# kernel can take.
_WITHOUT_DRY_RUN = re.compile(
    r"aten::(linalg_lstsq|geqrf|segment_reduce|isin|(pow|searchsorted|bucketize)\.Scalar)(\W\w+|_out)?"
)
_READ_BY_THE_HOST = frozenset({"_local_scalar_dense", "equal", "_nested_tensor_from_mask_left_aligned"})
_ASSERTS = frozenset({"_assert_async", "_linalg_check_errors"})
_MULTIPLIES = re.compile(r"mm|conv|attention|linalg|cholesky|solve|dist")
_PRODUCTS_PER_UNIT = 32  # of work
_COST_OF_RANDOM = 4  # for each element
# On a GPU, these errors of a CPU kernel are device-side asserts.
_FAILED_CHECK = re.compile(r"out of (?:range|bounds)|probability tensor|multinomial distribution|between 0 and 1")
_described = functools.cache(Operator)


def call(name: str, cuda_kernel: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Stand in for the CUDA kernel of the operator with this name."""
    operator = _described(name)
    arguments = {**dict(zip(operator.names, args, strict=False)), **kwargs}
    # A CUDA kernel calls other operators, of which only the size of `x[mask]` matters to a dry run.
    if memory.thread.is_dry_run and operator.base != "nonzero":
        return operator.call(cuda_kernel, arguments, len(args))
    with torch._C.DisableTorchFunction(), memory.dry_run():
        return _Call(operator, cuda_kernel, arguments, len(args)).results()


class _Call:
    def __init__(self, operator: Operator, cuda_kernel: Callable[..., Any], arguments: dict[str, Any], positional: int):
        self._operator, self._cuda_kernel = operator, cuda_kernel
        self._arguments, self._positional = arguments, positional
        self._read, self._written = tensors_in(arguments, operator.read), tensors_in(arguments, operator.written)
        self._cause = next(filter(None, map(_cause_of, self._read)), None)  # why the results are unknown, if they are
        self._seed = on_cpu.seed_for(arguments, self._read + self._written) if operator.is_random else None
        self._results: Any = None
        self._fresh: list[Any] = []  # the results that are not among the arguments

    def results(self) -> Any:
        base = self._operator.base
        if base in _SIZED_BY_VALUES and self._arguments.get("output_size") is None:
            return self._results_of_the_cpu(is_for_the_host=True)
        if _WITHOUT_DRY_RUN.fullmatch(self._operator.name):
            return self._results_of_the_cpu(is_for_the_host=False)
        if base in _ASSERTS and self._cause:
            return None
        self._dry_run()
        outputs = self._fresh + self._written
        is_for_the_host = base in _READ_BY_THE_HOST or (base == "copy_" and not self._written[0].is_cuda)
        if not (self._is_worth_computing(outputs, is_for_the_host) and self._compute()):
            self._guess_truth_values(outputs)
        self._mark(outputs)
        if is_for_the_host and self._cause:
            is_truth = base == "equal" or (self._read[0].dtype is torch.bool and self._read[0].numel() == 1)
            is_float = all(tensor.is_floating_point() for tensor in self._read + self._written)
            unknown.notice_read("branch" if is_truth else "value", self._cause, is_float=is_float)
        return self._results

    def _dry_run(self) -> None:
        self._results = self._operator.call(self._cuda_kernel, self._arguments, self._positional)
        given = {id(tensor) for tensor in self._read + self._written}
        self._fresh = [tensor for tensor in flattened(self._results) if tensor is not None and id(tensor) not in given]

    def _is_worth_computing(self, outputs: list[Any], is_for_the_host: bool) -> bool:
        """Decide whether to run the CPU kernel, and charge for it. If not, the results have a cause to be unknown."""
        operator, tensors = self._operator, self._read + outputs
        sizes = [tensor.numel() for tensor in tensors]
        if operator.cpu_kernel is None:
            return self._give_up(f"{operator.name} has no CPU kernel")
        if max(sizes, default=0) > budget.most_elements():
            return self._give_up(f"{operator.name} has a tensor of more than {budget.most_elements():,} elements")
        work = sum(sizes) * (_COST_OF_RANDOM if operator.is_random else 1)
        if _MULTIPLIES.search(operator.base):  # the three matrices of a product have (m * n * k) ** 2 as their product
            work += math.isqrt(math.prod((sorted(sizes) * 3)[-3:])) // _PRODUCTS_PER_UNIT
        if is_for_the_host or work <= budget.FREE_WORK:
            return True
        if self._cause and all(tensor.is_floating_point() for tensor in outputs):
            return False
        return budget.take(work) or self._give_up(budget.SPENT)

    def _give_up(self, cause: str) -> bool:
        self._cause = self._cause or cause
        return False

    def _compute(self) -> bool:
        """Fill the results and the written arguments. Return False if the CPU kernel could not."""
        outputs = self._fresh + self._written
        compares = bool(outputs) and all(tensor.dtype is torch.bool for tensor in outputs)
        computed = self._run_on_cpu(self._on_cpu(), keeps_width=compares)  # both devices round a compared scalar
        if computed is NotImplemented:
            return False
        if self._operator.base in _READ_BY_THE_HOST:
            self._results = computed
        fresh = {id(tensor) for tensor in self._fresh}
        for result, values in zip(flattened(self._results), flattened(computed), strict=False):
            if id(result) not in fresh or values is None:
                continue
            if values.numel() == result.numel():
                self._prepare(result, is_overwritten=True)
                _copy(alias(result), values)
            elif block := memory.block_of(result):  # the two devices keep other things for the backward pass
                block.forget(f"a result of {self._operator.name} has another size on the CPU")
        if self._cause:
            for tensor in outputs:
                if tensor.is_floating_point() and tensor.element_size() > 1 and 0 not in tensor.stride():
                    alias(tensor).nan_to_num_(0.0, 0.0, 0.0)  # such as the mean over no tokens
        return True

    def _on_cpu(self) -> dict[str, Any]:
        """Return the arguments with an alias for each tensor."""
        for tensor in self._read:
            self._prepare(tensor)
        for tensor in tensors_in(self._arguments, self._operator.only_written):
            self._prepare(tensor, is_overwritten=True)
        return {name: mapped(alias, value) for name, value in self._arguments.items()}

    def _prepare(self, tensor: Any, *, is_overwritten: bool = False) -> None:
        if block := memory.block_of(tensor):
            covers_block = is_overwritten and tensor.numel() * tensor.element_size() == block.size
            if not (is_overwritten and self._cause):
                block.prepare(is_overwritten=covers_block and torch._debug_has_internal_overlap(tensor) == 0)
            if not is_overwritten:
                self._cause = self._cause or block.cause

    def _run_on_cpu(self, arguments: dict[str, Any], *, keeps_width: bool) -> Any:
        """Return the CPU kernel's results, or NotImplemented if it has none."""
        operator = self._operator
        try:
            with on_cpu.seeded(self._seed):
                return on_cpu.run(operator, arguments, self._positional, keeps_width=keeps_width)
        except (RuntimeError, IndexError, ValueError, TypeError, AssertionError) as error:
            is_check = operator.base in _ASSERTS or isinstance(error, IndexError | torch.linalg.LinAlgError)
            if not self._cause and (is_check or _FAILED_CHECK.search(str(error))):
                raise
            self._give_up(f"{operator.name} fails on the CPU: {str(error).partition(chr(10))[0][:120]}")
            return NotImplemented

    def _guess_truth_values(self, outputs: list[Any]) -> None:
        """Take each large operand to hold its first element throughout, so that `allclose` of unknown zeros is True."""
        operator = self._operator
        is_logic = operator.is_pointwise or operator.base.rstrip("_") in ("all", "any", "equal", "copy", "fill")
        if not is_logic or any(tensor.dtype is not torch.bool for tensor in outputs) or not operator.cpu_kernel:
            return

        def first(tensor: Any) -> Any:
            return alias(tensor).as_strided([min(size, 1) for size in tensor.shape], tensor.stride()).clone()

        with contextlib.suppress(RuntimeError):
            small = {name: mapped(first, value) for name, value in self._arguments.items()}
            guess = on_cpu.run(operator, small, self._positional, keeps_width=True)
            if operator.base == "equal":
                self._results = guess and self._read[0].shape == self._read[1].shape
            for output in outputs:
                self._mark([output])
                whole = alias(output)
                if guess.any() or self._written:
                    (whole if whole.numel() <= budget.most_elements() else whole[(0,) * whole.dim()]).fill_(guess.any())

    def _mark(self, outputs: list[Any]) -> None:
        if self._cause:
            for tensor in outputs:
                if block := memory.block_of(tensor):
                    block.forget(self._cause)

    def _results_of_the_cpu(self, *, is_for_the_host: bool) -> Any:
        """Take the results' sizes and types from the CPU kernel too. The host waits for sizes that values decide."""
        computed = NotImplemented
        if self._is_worth_computing([], is_for_the_host=True):
            arguments = self._on_cpu()
            arguments.update({name: arguments[name].new_empty(0) for name in self._operator.outs})
            computed = self._run_on_cpu(arguments, keeps_width=True)
        if computed is NotImplemented:
            with unknown.unnoticed():
                self._dry_run()
        else:
            outs = iter(self._written)
            self._results = mapped(lambda values: self._on_the_gpu(values, next(outs, None)), computed)
        self._mark([tensor for tensor in flattened(self._results) if tensor is not None])
        if self._cause and is_for_the_host:
            unknown.notice_read("size", self._cause)
        return self._results

    def _on_the_gpu(self, values: Any, out: Any) -> Any:
        if out is not None:
            result = out.resize_(values.shape)
        else:
            device = next(tensor.device for tensor in self._read if tensor.is_cuda)
            result = torch.empty_strided(values.shape, values.stride(), dtype=values.dtype, device=device)
        self._prepare(result, is_overwritten=True)
        _copy(alias(result), values)
        return result


def _cause_of(tensor: Any) -> str | None:
    block = memory.block_of(tensor)
    return block.cause if block else None


def _copy(target: Any, values: Any) -> None:
    values = values.reshape(target.shape)
    if 0 in target.stride():  # a result that is expanded holds each value once
        once = tuple(slice(None, 1 if stride == 0 else None) for stride in target.stride())
        target, values = target[once], values[once]
    target.copy_(values)
