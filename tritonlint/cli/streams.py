"""Standard output and standard error, whatever they are connected to."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

import click

from tritonlint.report.escaping import terminal_text

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class Refusal(click.ClickException):
    """The run cannot give an answer: one line on stderr, and exit status 2."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(terminal_text(message))


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    """Turn an InputError into a Refusal. It also serves as a decorator."""
    from tritonlint.results import InputError

    try:
        yield
    except InputError as error:
        raise Refusal(str(error)) from None


class _Pipe(io.FileIO):
    """An output that ignores a reader which has left, as `head` does, so that the exit status stays as it is."""

    def write(self, data: ReadableBuffer, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return memoryview(data).nbytes


def make_streams_tolerant() -> None:
    """Make standard output and error survive a reader that leaves, and text that their encoding lacks."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        is_original = stream is getattr(sys, f"__{name}__")  # a test runner's replacement is left in place
        if is_original and stream and not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            stream = io.TextIOWrapper(pipe, stream.encoding, line_buffering=True)
            setattr(sys, name, stream)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour() -> bool:
    return is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")


def write_output(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        # Python flushes again at exit, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise Refusal(f"the output cannot be written: {error.strerror}") from None


def tell(message: str) -> None:
    """Print one line on standard error, which keeps standard output for the report."""
    click.echo(terminal_text(message), err=True)
