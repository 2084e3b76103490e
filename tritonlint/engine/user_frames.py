"""Picks the user's own frame out of a stack trace, since a line inside torch tells them nothing about their model."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

_FRAME = re.compile(r'File "([^"\n]{1,1000})", line (\d+), in .*\n *(.*)')
# An installed torch, a checkout of it, or code that it generated.
_OF_TORCH = re.compile(
    r"-packages[/\\]torch[/\\]|^<"
    r"|(?:^|[/\\])torch[/\\](?:_\w+|functional\.py|(?:amp|ao|autograd|distributed|distributions|fx|nn|optim)[/\\])"
)
_LONGEST_CODE = 200


class Frame(NamedTuple):
    path: str
    line: int
    code: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.code.strip()[:_LONGEST_CODE]}".removesuffix(": ")


def is_in_torch(source: str) -> bool:
    """Whether a path, or a line that is spelled `path:line: code`, lies in torch itself."""
    return _OF_TORCH.search(re.split(r":\d", source)[0]) is not None


def users_frames(trace: str) -> list[Frame]:
    """List the frames of a trace that are not torch's, the innermost last."""
    return [frame for frame in _frames(trace) if not is_in_torch(frame.path)]


def caller_of(source: str, traces: Iterable[str]) -> Frame | None:
    """Find the user's frame that led to a line of torch's, in the first of the traces that has both."""
    for trace in traces:
        caller = None
        for frame in _frames(trace):
            if not is_in_torch(frame.path):
                caller = frame
            elif caller and f"{source}:".startswith(f"{frame.path}:{frame.line}:"):
                return caller
    return None


def _frames(trace: str) -> list[Frame]:
    return [Frame(path, int(line[:9]), code) for path, line, code in _FRAME.findall(trace)]
