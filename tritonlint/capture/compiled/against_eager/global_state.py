"""Keeps the comparison from showing in the state of the process: its random streams, its modes and its hooks."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Iterator

import torch
from torch.utils._python_dispatch import _disable_current_modes

from tritonlint.capture import settings
from tritonlint.capture.no_gpu import budget, unknown

_one_at_a_time = threading.RLock()  # two threads would put back each other's state


class GlobalState:
    """The random generators, and the modes of autograd and autocast, as they are at one moment."""

    def __init__(self) -> None:
        self._grad, self._inference = torch.is_grad_enabled(), torch.is_inference_mode_enabled()
        self._autocast = {
            device: (torch.is_autocast_enabled(device), torch.get_autocast_dtype(device)) for device in ("cuda", "cpu")
        }
        self._cpu_generator = torch.get_rng_state()
        self._gpu_generators = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Run in this state. The present one comes back afterwards, even if a graph has changed it."""
        present = GlobalState()
        with torch.inference_mode(self._inference), torch.set_grad_enabled(self._grad):
            self._restore()
            try:
                yield
            finally:
                present._restore()

    def _restore(self) -> None:
        for device, (is_enabled, dtype) in self._autocast.items():
            torch.set_autocast_enabled(device, is_enabled)
            torch.set_autocast_dtype(device, dtype)
        torch.set_rng_state(self._cpu_generator)
        torch.cuda.set_rng_state_all(self._gpu_generators)


@contextlib.contextmanager
def unseen() -> Iterator[None]:
    """Hide what runs inside from the program's modes and hooks, from Dynamo and from the capture."""
    set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame
    with contextlib.ExitStack() as stack:
        stack.callback(set_eval_frame, set_eval_frame(None))
        stack.enter_context(_one_at_a_time)
        stack.enter_context(torch.autograd.set_multithreading_enabled(False))  # most of the below is for this thread
        stack.enter_context(settings.paused())
        stack.enter_context(unknown.unnoticed())
        stack.enter_context(budget.separate())
        stack.enter_context(_disable_current_modes())
        stack.enter_context(torch._C.DisableTorchFunction())
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        # Autocast would hold on to its casts of the copies.
        stack.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
        torch.set_autocast_cache_enabled(False)
        # Activation checkpointing and offloading count the tensors that are saved.
        if _may_have_saved_tensors_hooks():
            stack.enter_context(torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda saved: saved))
        yield


def _may_have_saved_tensors_hooks() -> bool:
    """torch 2.7 does not tell whether there are any, but only whether there can be."""
    autograd = torch._C._autograd
    top_hooks = getattr(autograd, "_top_saved_tensors_default_hooks", None)
    return bool(top_hooks(True) if top_hooks else autograd._saved_tensors_hooks_is_enabled())
