"""Finds the known messages in a log, line by line, each with what the traceback above it says.

    File "/tmp/torchinductor_me/ab/cab...py", line 142, in call        the last frame in generated code
      assert_size_stride(buf2, (8, 32), (32, 1))                       its statement
    AssertionError: expected size 8==8, stride 1==32 at dim=0          the message, which opens a crash
    Error in op: torch.ops.mine.transposed.default                     a line that may hold details

Ranks interleave, so each writer has its own traceback and its own open crash. A message that thousands of threads or
several ranks repeat is one crash.
"""

from __future__ import annotations

import re
from collections import deque
from dataclasses import dataclass, field, replace
from typing import NamedTuple

# Every message has one of these, so that other lines, and whole stretches of a log, cost no pattern.
SIGNS = (
    *("Error", "error:", "ssertion", "CUDA ", "LLVM ERROR", "ptxas", "input_handles", "Invalid __", "-lcuda"),
    *("out of resource", "illegal ", "misaligned", "kernel image", "device context", "side assert", "fault by"),
    *("expected size", "bytes aligned", "Triton", "during launch"),
)
_SIGN = re.compile("|".join(map(re.escape, SIGNS)))
# A frame of a traceback, or the place of a device-side assert.
_PLACE_IN_A_CACHE = re.compile(r"""([/\\]\w\w[/\\]c\w{51}\.py)(?:", line |:)(\d{1,9})""")
_FRAME = re.compile(r'\s*File "([^"]+)", line (\d{1,9})(?:, in (\S+))?')
_NOT_THE_USERS = re.compile(
    r"^<|[/\\](?:torch|functorch|triton)[/\\]|[/\\]python3[.\d]*[/\\](?!(?:site|dist)-packages)"
)
_MARKED_STATEMENT = re.compile(r"\s*(?:-+> *\d+|>) +(\S.*)")  # as IPython and pytest show one
_NAMED_KERNEL = re.compile(r"(?:Failed during launch|Triton compilation failed:) (\w+)")
_HANDLED_BY_PREFIX = re.compile(
    r"\b[VIW]\d{4} \d\d:|\b(?:WARNING|INFO|DEBUG)\b|(?:select_algorithm|triton_heuristics)\.py"
)
_HANDLED_BY_TEXT = re.compile(r"Warning: |for benchmark choice|Ignoring this choice|during autotuning")
_LONGEST_LINE = 4000
_LONGEST_QUOTE = 240
_LINES_BEFORE, _LINES_AFTER = 3, 120  # in which details are sought; Triton 2.0 quotes a whole kernel
_MOST_LINES_AFTER_A_FRAME = 40
_MOST_LINES_AFTER_A_NAME = 400
_MOST_CRASHES = 20
_MOST_WRITERS = 1024


class Frame(NamedTuple):
    path: str
    line: int


@dataclass(frozen=True)
class LoggedCrash:
    """A known message in a log."""

    row: int  # its position in the table
    line: int
    quote: str
    details: dict[str, str]
    is_handled: bool
    generated: Frame | None = None  # the file of an Inductor cache that the message or its traceback names
    statement: str = ""  # what the traceback quotes of that file
    caller: Frame | None = None  # the innermost frame that is neither generated nor torch's


def place_in_a_cache(line: str) -> Frame | None:
    """Return the file of an Inductor cache that a line names. Its path may hold spaces only if it is quoted."""
    if ".py" not in line or not (place := _PLACE_IN_A_CACHE.search(line)):
        return None
    text = line[max(0, place.end(1) - _LONGEST_LINE) : place.end(1)]
    return Frame(text.partition('File "')[2] or re.split(r"""[\s"'`(\u2502]|\]:""", text)[-1], int(place[2]))


@dataclass
class _Writer:
    """What one rank or process has printed lately."""

    generated: Frame | None = None
    statement: str = ""
    caller: Frame | None = None
    lines_since_frame: int = 0
    wants_statement: bool = False
    recent: deque[str] = field(default_factory=lambda: deque(maxlen=_LINES_BEFORE))
    crash: LoggedCrash | None = None  # one whose details may still come
    around: list[str] = field(default_factory=list)

    def forget_traceback(self) -> None:
        self.generated, self.statement, self.caller = None, "", None

    def follow_traceback(self, text: str) -> None:
        self.lines_since_frame += 1
        if self.lines_since_frame > _MOST_LINES_AFTER_A_FRAME or "Traceback (most recent" in text:
            self.forget_traceback()
        frame = _FRAME.match(text)
        if "ssertion `" not in text and (place := place_in_a_cache(text)):
            self.generated, self.statement, self.wants_statement, self.lines_since_frame = place, "", True, 0
        elif frame:
            self.wants_statement, self.lines_since_frame = False, 0
            if not _NOT_THE_USERS.search(frame[1]):
                self.caller = Frame(frame[1], int(frame[2]))
        elif self.wants_statement and (marked := _MARKED_STATEMENT.match(text)):
            self.statement, self.wants_statement = marked[1], False
        elif self.wants_statement and text.startswith(" ") and not text.lstrip()[:1].isdigit():
            self.statement, self.wants_statement = text.strip(), False


class Scanner:
    def __init__(self) -> None:
        self._writers: dict[str, _Writer] = {}
        self._crashes: dict[tuple[object, ...], LoggedCrash] = {}
        self._named_kernel, self._named_at = "", 0  # by Inductor's logger, ahead of the traceback
        self._last_assert = ""

    def pass_over(self) -> None:
        """Note that a long stretch of the log is left out, so that nothing before it belongs to what follows."""
        for writer in self._writers.values():
            self._close(writer)
        self._writers.clear()

    def feed(self, prefix: str, text: str, number: int, writer_key: str) -> None:
        """Take a line, which is split into the prefix of its logger and the rest."""
        if writer_key not in self._writers:
            if len(self._writers) >= _MOST_WRITERS:
                self._close(self._writers.pop(next(iter(self._writers))))
            self._writers[writer_key] = _Writer()
        writer = self._writers[writer_key]
        text = text[text.rfind("\r", 0, -1) + 1 :][:_LONGEST_LINE].rstrip()  # past a progress bar
        is_message = _SIGN.search(text) is not None and self._open(writer, prefix, text, number)
        if writer.crash and not is_message:
            writer.around.append(text)
            if len(writer.around) > _LINES_AFTER or "Traceback (most recent" in text:
                self._close(writer)
        if not is_message:
            writer.follow_traceback(text)
        writer.recent.append(text)

    def finish(self) -> list[LoggedCrash]:
        self.pass_over()
        return sorted(self._crashes.values(), key=lambda crash: crash.line)

    def _open(self, writer: _Writer, prefix: str, text: str, number: int) -> bool:
        """Start a crash if the line is a known message, and return whether it is."""
        from tritonlint.readers.crash_logs import table  # a log without a sign never pays for its patterns

        condition = text.partition("ssertion `")[2]
        if condition and condition == self._last_assert:  # each thread prints it
            return True
        if named := _NAMED_KERNEL.search(text):
            self._named_kernel, self._named_at = named[1], number
        if _is_source_code(text) or not (known := table.look_up(text)):
            return False
        self._close(writer)
        self._last_assert = condition
        row, found = known
        quote = text[text.find("ssertion `") - 1 :] if condition else text.strip()
        is_handled = bool(_HANDLED_BY_PREFIX.search(prefix) or _HANDLED_BY_TEXT.search(text))
        crash = LoggedCrash(row, number, quote[:_LONGEST_QUOTE], _groups(found), is_handled and not condition)
        if condition:  # the driver prints it whenever it notices, so no traceback belongs to it
            writer.crash = replace(crash, generated=place_in_a_cache(text))
        else:
            is_named = self._named_kernel and number - self._named_at <= _MOST_LINES_AFTER_A_NAME
            named_kernel = {"kernel": self._named_kernel} if is_named else {}
            writer.crash = replace(
                crash,
                details=named_kernel | crash.details,
                generated=writer.generated,
                statement=writer.statement,
                caller=writer.caller,
            )
            if not is_handled or "select_algorithm" in prefix:  # which goes on to other kernels
                self._named_kernel = ""
        writer.around = [writer.statement, *writer.recent, text]
        return True

    def _close(self, writer: _Writer) -> None:
        """Add the details that have come, and merge the crash with an earlier one of its message."""
        if (crash := writer.crash) is None:
            return
        from tritonlint.readers.crash_logs import table

        around, details = "\n".join([*writer.around, ""]), dict(crash.details)
        for pattern in table.ROWS[crash.row].details:
            if found := re.search(pattern, around):
                details = _groups(found) | details
        crash, writer.crash, writer.around = replace(crash, details=details), None, []
        key = crash.row, crash.is_handled, details.get("condition")
        if earlier := self._crashes.get(key):
            # Of a chain of exceptions, the first has the cause, and a later one may have the frames.
            first, second = (crash, earlier) if crash.generated and not earlier.generated else (earlier, crash)
            details = second.details | first.details
            self._crashes[key] = replace(first, details=details, caller=first.caller or second.caller)
        elif len(self._crashes) < _MOST_CRASHES or not details.get("condition"):
            self._crashes[key] = crash


def _groups(found: re.Match[str]) -> dict[str, str]:
    """Return the details in a match. An assert's condition stays whole, since its kernel is found by it."""
    groups = found.groupdict().items()
    return {name: text if name == "condition" else text[:_LONGEST_QUOTE] for name, text in groups if text}


def _is_source_code(text: str) -> bool:
    """Whether the line only quotes a message, as a traceback does with the `raise`."""
    return (
        re.match(r"\s*(?:-*> *)?(?:\d+ +)?(?:raise |assert |if |elif |except |#|f?[\"']|tl\.|\w+ = )", text) is not None
    )
