"""Records what could not be read or analysed. Whatever goes wrong costs only its part, and is never silent.

with skips.guard(kernel.name, line):
    ...  # if this raises, the kernel is listed as skipped, and the rest of the file is still checked
"""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import NamedTuple

from tritonlint.limits import LimitExceeded
from tritonlint.version import __version__


class Unreadable(Exception):
    """The input is damaged; the message says how."""


class SkippedPart(NamedTuple):
    line: int
    what: str
    is_our_fault: bool = False  # an internal error, as opposed to input that cannot be read


class Skips(list[SkippedPart]):
    """The parts of one document that were skipped."""

    def add(self, line: int, what: str) -> None:
        self.append(SkippedPart(line, what))

    @contextmanager
    def guard(self, what: str, line: int) -> Iterator[None]:
        """Turn any exception in the block into a skip of the part that `what` names."""
        try:
            yield
        except (Unreadable, LimitExceeded) as error:
            self.add(line, f"{what} cannot be read: {error}")
        except (RecursionError, MemoryError) as error:
            # Lack of memory says nothing of the input, so it must not be cached as its result.
            is_our_fault = isinstance(error, MemoryError)
            self.append(SkippedPart(line, f"{what} is too deeply nested or too large to analyse", is_our_fault))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {str(error)[:200]} at {PurePath(frame.filename).name}:{frame.lineno}"
            plea = "please report it with this line and the file"
            self.append(
                SkippedPart(line, f"internal error in {what} (tritonlint {__version__}, {cause}); {plea}", True)
            )
