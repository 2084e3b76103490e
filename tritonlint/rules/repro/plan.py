"""What a rule decides for one finding, before that becomes a script."""

from __future__ import annotations

import pprint
from typing import NamedTuple

import msgspec


class Unstageable(Exception):
    """No script can show this finding; the message says why."""


class Plan(NamedTuple):
    """An experiment that says whether a fault is there."""

    subject: str  # the code under test: a kernel, or a wrapper's text
    call: str  # an expression that gives the verdict
    method: str  # for the reader of the script
    needs_gpu: bool = True


class ShortScript(NamedTuple):
    """A script for people to read, which `short` builds."""

    kernel: str
    body: list[str]  # statements that raise if the fault is there
    error: str  # a pattern for what they then say
    method: str
    needs_gpu: bool = True


def call_of(function: str, *names: str, **values: object) -> str:
    """Return the text of a call, with variables as its first arguments and literals as its keywords.

    It is laid out to stand after `return` in the script's `check` function, with one argument on each line.
    """
    arguments = [*names]
    for keyword, value in values.items():
        text = pprint.pformat(msgspec.to_builtins(value), width=108 - len(keyword), sort_dicts=False, compact=True)
        arguments.append(f"{keyword}=" + text.replace("\n", "\n" + " " * (9 + len(keyword))))
    return f"{function}(\n" + "".join(f"        {argument},\n" for argument in arguments) + "    )"
