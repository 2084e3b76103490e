"""What Triton will not compile."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

import msgspec

from tritonlint.core.prove.terms import Var
from tritonlint.places import Site


class Refused(Enum):
    OPERATION = "an operation that these operands do not have"
    SHAPE = "blocks that do not fit each other, or Triton's limits"
    NAME = "a name that is not defined"
    CALL = "anything else that the installed Triton raised when it was asked"
    LITERAL = "a literal too large for 32 or 64 bits"
    ARGUMENT = "a constexpr parameter without a value"


class CompileError(NamedTuple):
    kind: Refused
    site: Site
    message: str
    blocks: dict[Var, int]  # the tuned block sizes at which it is refused, if they matter


class Doubts(msgspec.Struct):
    """What Triton may refuse, by circumstances that the input leaves open. The run goes on as if it compiled."""

    # The first line that only some of the dialect's releases refuse, with the reason that nothing is proved.
    release: str = ""
    configs: list[CompileError] = []  # at block sizes that torch may or may not compile


class Pruned(Exception):
    """A static assert fails for this config, so Triton's own autotuner drops it and launches another."""
