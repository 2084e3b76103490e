"""Tells which tensors hold unknown values, and notices when the host reads one.

A value that has reached Python cannot be followed. Any number in the program may be made of it from then on, such as
a grid or the size of a buffer, and `may_have_spread` says so.
"""

from __future__ import annotations

import linecache
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, Literal, NamedTuple

from tritonlint.capture.no_gpu import memory

Use = Literal["branch", "size", "value"]
# The user's interpreter may be Python 3.9, which does not list its own modules.
_NOT_THE_USERS = frozenset({"tritonlint", "torch", "triton", "numpy", *getattr(sys, "stdlib_module_names", ())})
NOTHING_IS_COMPUTED = "the mock GPU computes only under torch 2.9 or later"
_ROUNDINGS = frozenset({"int", "round", "ceil", "floor", "trunc", "long", "astype"})


class HostRead(NamedTuple):
    """One place at which the program took an unknown value from the GPU."""

    path: str
    line: int
    source: str
    kind: Use  # a truth value, the size of a result such as that of `nonzero`, or any other
    cause: str  # the first thing on its way that was not computed


class _Thread(threading.local):
    is_unnoticed = False


# Each is called at every read of an unknown value.
listeners: list[Callable[[HostRead], None]] = []
_thread = _Thread()
_spread: tuple[str | None, HostRead] | None = None  # the first read of a number, with the pytest test that made it


def why_unknown(tensor: Any) -> str | None:
    """Return why a tensor's values are not those that it would have on a GPU, or None if they are."""
    if not memory.is_mocked():
        return None
    torch = sys.modules["torch"]
    if hasattr(tensor, "__tensor_flatten__"):  # a subclass that wraps other tensors
        inner = (getattr(tensor, name) for name in tensor.__tensor_flatten__()[0])
        return next(filter(None, (why_unknown(part) for part in inner if isinstance(part, torch.Tensor))), None)
    if not tensor.is_cuda or isinstance(tensor, torch._subclasses.FakeTensor):
        return None
    if not can_compute():
        return NOTHING_IS_COMPUTED
    if not torch._C._has_storage(tensor):
        return "the mock GPU computes only dense tensors"
    with torch._C.DisableTorchFunction():
        block = memory.block_of(tensor)
    return block.cause if block else None


def can_compute() -> bool:
    """Return whether this torch lets an operator's CUDA kernel be called after it has been overridden."""
    return hasattr(sys.modules["torch"].library, "get_kernel")


def notice_read(kind: Use, cause: str, *, is_float: bool = False) -> None:
    """Tell the listeners that the host reads an unknown value.

    A float is mostly printed or compared. It counts as a number that spreads only where the code around it rounds.
    """
    global _spread
    if _thread.is_unnoticed:
        return
    read = HostRead(*users_line(), kind, cause)
    if kind != "branch" and not may_have_spread() and (not is_float or _makes_integers(_users_frame())):
        _spread = os.environ.get("PYTEST_CURRENT_TEST"), read
    for listener in listeners:
        listener(read)


def may_have_spread() -> HostRead | None:
    """Return the first read of an unknown number that the program's own numbers may be made of by now.

    What the body of one pytest test has read is taken not to reach the next. What a fixture has read does.
    """
    if _spread is None:
        return None
    test, read = _spread
    is_over = test and test.endswith("(call)") and test != os.environ.get("PYTEST_CURRENT_TEST")
    return None if is_over else read


@contextmanager
def unnoticed() -> Iterator[None]:
    """Let tritonlint's own code read unknown values, which are then not counted as the program's reads."""
    was_unnoticed, _thread.is_unnoticed = _thread.is_unnoticed, True
    try:
        yield
    finally:
        _thread.is_unnoticed = was_unnoticed


def users_line() -> tuple[str, int, str]:
    """Return the file, the number and the text of the line of the user's code that is running."""
    frame = _users_frame()
    path, line = (os.path.abspath(frame.f_code.co_filename), frame.f_lineno) if frame else ("", 0)
    return path, line, linecache.getline(path, line).strip()


def _makes_integers(frame: FrameType | None) -> bool:
    """Return whether a running function, or a caller of it in the same file, can turn a float into an integer."""
    path = frame and frame.f_code.co_filename
    while frame:
        if frame.f_code.co_filename == path and not _ROUNDINGS.isdisjoint(frame.f_code.co_names):
            return True
        frame = frame.f_back
    return False


def _users_frame() -> FrameType | None:
    """Return the innermost frame that is not torch's or Python's, or else the innermost that is not tritonlint's."""
    frame: FrameType | None = sys._getframe()
    fallback = None
    while frame:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in _NOT_THE_USERS:
            return frame
        if package != "tritonlint":
            fallback = fallback or frame
        frame = frame.f_back
    return fallback
