"""Splits what loggers, launchers and people put before a line from the line itself."""

from __future__ import annotations

import re
from functools import lru_cache

from tritonlint.readers.sources.limits import MAX_PREFIX_CHARACTERS
from tritonlint.readers.sources.recognise import is_statement

_ESCAPE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_OUTPUT_CODE = re.compile(r"__output_code(?:\]|: \[[A-Z]+\])(?: |$)")
_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_COMPILE_ID = r"(?:\ \[[\d/_!-]+\])?"
_PREFIX = re.compile(
    rf"""(?:(?:
        \ {{0,8}}>                                                       # quotation
      | \[[A-Za-z_]*\d+(?:,\d+)?\](?:<std\w+>)?:                         # torchrun, mpirun
      | \d+:(?=\ |$)                                                     # srun
      | \([\w\ .=-]{{0,80}}pid=\d+[^)]{{0,80}}\)                         # Ray, vLLM
      | [\w.]+[-_]\d+\ +\|                                               # docker compose
      | E(?=\ \ \ |\ *$)                                                 # pytest
      | [VIWEC]\d{{4}}\ {_TIME}\ +\d+\ \S+:\d+\]{_COMPILE_ID}(?:\ \[__\w+\])?   # torch's logger
      | \[[\d-]{{10}}\ {_TIME}\]{_COMPILE_ID}\ [\w.]+:\ \[[A-Z]+\]       # the logger of older torch releases
      | [A-Z]{{4,8}}\ \d\d-\d\d\ {_TIME}\ \[?[\w./]+:\d+\]               # vLLM
      | [\d-]{{10}}T{_TIME}Z                                             # CI runners
    )\ ?){{1,12}}""",
    re.VERBOSE,
)
# The parts of a prefix that say who wrote the line. Clocks and progress bars are left out: they change mid-module.
_WRITER = re.compile(
    r"\[[A-Za-z_!]*\d+(?:[/_,]\d+)*\]|\b(?:pid|rank|ip)[= ]?[\d.]+|(?<=\.\d{6}) +\d+ "
    r"|^ *\d+: |^[\w.-]+ +\| |^\[[a-z][\w./-]*\]"
)
_CODE_START = re.compile(r"# AOT ID: |from ctypes import c_void_p|import triton$|@triton\.jit|def triton_")
_ZERO_DIGITS = str.maketrans("123456789", "0" * 9)


def without_escapes(line: str) -> str:
    """Remove a terminal's colour and cursor codes."""
    return _ESCAPE.sub("", line)


def column_with_escapes(line: str, column: int) -> int:
    """Map a 0-based column of `without_escapes(line)` back to `line`."""
    for escape in _ESCAPE.finditer(line):
        if escape.start() > column:
            break
        column += escape.end() - escape.start()
    return column


def output_code_prefix_length(line: str) -> int:
    """Return the length of a TORCH_LOGS=output_code prefix with all that precedes it, or 0 if there is none."""
    match = _OUTPUT_CODE.search(line)
    return match.end() if match else 0


def known_prefix_length(line: str) -> int:
    match = _PREFIX.match(line, 0, MAX_PREFIX_CHARACTERS)
    return match.end() if match else 0


def writer_of(prefix: str) -> str:
    """Return a key that is equal for the lines of one rank, process and compilation."""
    if not prefix:
        return ""
    after_progress_bar = prefix[prefix.rfind("\r") + 1 :]
    return _writer_of(after_progress_bar[-MAX_PREFIX_CHARACTERS:])


@lru_cache(maxsize=2048)
def _writer_of(prefix: str) -> str:
    return "".join(part.strip() + " " for part in _WRITER.findall(prefix))


class LearnedPrefix:
    """A prefix of no known style, which is learnt from whatever stands before an unmistakable line of code.

    After `node7 12:00| import triton`, any line that starts as `node0 00:00| ` does, with any digits, has that prefix.
    """

    def __init__(self) -> None:
        self._shape = ""

    def length_in(self, line: str) -> int:
        """Return the length of the prefix in `line`, or 0. A line of unmistakable code may teach a new prefix."""
        if self._shape:
            start = line[: len(self._shape)].translate(_ZERO_DIGITS)
            if start in (self._shape, self._shape.rstrip()) and not line.startswith("# AOT ID: "):
                return len(start)
        if "triton" not in line and "ctypes" not in line and "AOT ID" not in line:
            return 0
        code = _CODE_START.search(line, 0, MAX_PREFIX_CHARACTERS)
        if code is None:
            return 0
        prefix = line[: code.start()]
        is_comment = prefix.lstrip().startswith("#") and prefix.strip("# ") != ""
        is_usable = prefix.strip() and not is_comment and not is_statement(line.lstrip())
        self._shape = prefix.translate(_ZERO_DIGITS) if is_usable else ""
        return len(self._shape)
