"""What the table says about one message."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple


class Lead(Enum):
    """What to look for in the generated code."""

    NONE = auto()  # the cause lies elsewhere
    ASSERT = auto()  # the kernel with this assert, and the tensors that it tests
    OPERATOR = auto()  # the wrapper's calls of the row's `operators`
    MEMORY = auto()  # whatever is not proved to stay in its buffers
    LAUNCH = auto()  # the findings that say that a launch crashes
    LAYOUT = auto()  # the tensor whose size assert failed, and the operator that made it
    STATEMENT = auto()  # the wrapper's statement in the traceback
    COMPILATION = auto()  # the findings that say that a kernel does not compile


class Step(NamedTuple):
    """Advice that applies only if the log gives the detail `needs`, and does not give the detail `unless`."""

    text: str
    needs: str = ""
    unless: str = ""


@dataclass(frozen=True)
class Row:
    """One message in all its spellings. Its texts are templates, whose fields are the details."""

    kind: str  # its name in reports; rows that differ only in wording share one
    pattern: str  # searched for in one line, less the logger's prefix; its named groups are details
    headline: str
    meaning: str
    steps: tuple[str | Step, ...]
    lead: Lead = Lead.NONE
    details: tuple[str, ...] = ()  # patterns for further details, searched for in the lines around the message
    operators: str = ""  # a pattern for the operators whose own kernels have this assert
    is_vague: bool = False


def cuda_error(*spellings: str) -> str:
    """Return a pattern for an error of CUDA's, after any library's word for "error" or alone on its line."""
    return rf"(?:(?:[Ee]rror|[Ff]ailure|[Ff]ailed|CUDA|HIP)\b.{{0,200}}?|^\W{{0,8}}(?:an? )?)(?:{'|'.join(spellings)})"


def device_assert(condition: str) -> str:
    """Return a pattern for a failed assert in a kernel whose condition holds this pattern."""
    return rf"[Aa]ssertion `[^`]{{0,200}}?(?:{condition})"


BLOCKING = "Run with CUDA_LAUNCH_BLOCKING=1, so that the traceback ends at the call that failed."
DOCTOR = (
    "Run `tritonlint doctor` on the machine that crashed. It compares the driver, the GPU, torch and Triton's ptxas, "
    "and names the fix. From another machine, pass it the output of `python -m torch.utils.collect_env` with --report."
)
