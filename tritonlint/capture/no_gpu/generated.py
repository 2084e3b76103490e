"""Hands the launches of Inductor's kernels to the evaluator, which reads each kernel once, from its module."""

from __future__ import annotations

import linecache
import weakref
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from tritonlint.capture.no_gpu.launching import Bound, Launch, as_argument, evaluator

# For each of Inductor's autotuners: the evaluator's kernel, and what it accesses under each set of constexprs.
_generated = weakref.WeakKeyDictionary[Any, tuple[Any, dict[Hashable, Any]]]()


def run_generated(autotuner: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """Compute a launch of one of Inductor's kernels, under the config that it was given."""
    function = autotuner.fn.fn

    def bind() -> Bound:
        if autotuner not in _generated:
            path, config = function.__code__.co_filename, autotuner.launchers[0].config.all_kwargs()
            text = "".join(linecache.getlines(path, function.__globals__))
            _generated[autotuner] = evaluator().GeneratedKernel(path, text, function.__name__, config), {}
        kernel, accessed = _generated[autotuner]
        arguments = {name: as_argument(value) for name, value in kernel.bind(args, kwargs).items() if value is not None}
        if kernel.constants not in accessed:
            accessed[kernel.constants] = kernel.accessed(arguments)
        return Bound(kernel, arguments, accessed[kernel.constants], None)

    Launch(function.__name__, [*args, *kwargs.values()]).run(bind)
