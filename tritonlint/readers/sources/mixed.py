"""Streams a log or other mixed text, and routes each line to the module that its writer is printing.

Writers interleave line by line, so a line's prefix decides where it goes:

    [rank0]:V0101 10:00:00.000000 41 graph.py:9] [0/0] [__output_code] def call(args):
    [rank1]:V0101 10:00:00.000001 42 graph.py:9] [0/0] [__output_code] def call(args):
    [rank0]: step 3, loss 0.5
    [rank0]:V0101 10:00:00.000002 41 graph.py:9] [0/0] [__output_code]     arg0_1, = args

The first and last lines have one writer, "[rank0] 41 [0/0]", and go to one `LoggedCode` without their prefixes. The
second goes to another. The third is not marked as code, so it goes to a `CodeInProse`, which finds no Python in it.
Each of these streams gives up a document when its module ends.

TORCH_TRACE has no prefixes of this kind. It puts a record's payload on the lines after it, each behind a tab.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from tritonlint.readers.crash_logs import scanner
from tritonlint.readers.sources import limits, prefixes
from tritonlint.readers.sources.document import Document, Mention
from tritonlint.readers.sources.json_text import JsonText, is_picture
from tritonlint.readers.sources.lines import Lines
from tritonlint.readers.sources.logged import LoggedCode
from tritonlint.readers.sources.logged_graphs import RECORDS, LoggedGraphs
from tritonlint.readers.sources.prose import CodeInProse
from tritonlint.results import Skip

_GRAPH_LOGGER = "__post_grad_graphs"
# Outside a module, a chunk that has none of these is passed over without being split into lines.
_SIGNS_OF_CODE = (
    "triton",
    "output_code",
    "has_payload",
    "import ",
    "def ",
    "tl.",
    "# ",
    '"""',
    "File ",
    "#include",
    "=== ",
)
_SIGNS = (*_SIGNS_OF_CODE, _GRAPH_LOGGER, *scanner.SIGNS)
# The fields of a TORCH_TRACE record that say which compilation it belongs to.
_COMPILATION = re.compile(r'"(?:rank|frame_id|frame_compile_id|compiled_autograd_id)": \d+')


def read_mixed(chunks: Iterable[str], path: str) -> Iterator[Document | Skip | Mention]:
    """Yield the modules in the text as they end, then what was skipped, then what its tracebacks name."""
    router = _Router(path)
    json_text = None
    number = 0
    skips: dict[str, int] = {}  # each kind of line that was not read, with the first such line
    for chunk in chunks:
        json_text = json_text or JsonText(chunk)
        if len(chunk) <= limits.MAX_LINE_CHARACTERS and not json_text.needs_every_line and router.can_skip(chunk):
            number += chunk.count("\n")
            continue
        for line in chunk.removesuffix("\n").split("\n"):
            number += 1
            if len(line) > limits.MAX_LINE_CHARACTERS:
                if not is_picture(line):
                    skips.setdefault(f"lines longer than {limits.MAX_LINE_CHARACTERS:,} characters", number)
            elif json_text.is_json(line):
                try:
                    for inner in json_text.lines(line, number):
                        yield from router.feed(*inner)
                except ValueError:
                    if "triton" in line or "output_code" in line:
                        skips.setdefault("JSON strings that are damaged or cut off", number)
            elif results := router.feed(line, number):
                yield from results
        yield from router.enforce_limits(number)
    if json_text:
        for inner in json_text.finish():
            yield from router.feed(*inner)
    yield from router.finish()
    yield from (Skip(path, f"{what} were not read; the first is line {first}") for what, first in skips.items())
    if (crashes := router.scanner.finish()) or router.mentioned:
        yield Mention(tuple(router.mentioned), tuple(crashes))


class _Router:
    """The modules that are being printed at one point of a log."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._streams: dict[tuple[bool, str], LoggedCode | CodeInProse] = {}  # by (is output_code, writer)
        self._learned = prefixes.LearnedPrefix()
        self.mentioned: dict[str, None] = {}  # an ordered set of paths
        self.scanner = scanner.Scanner()
        self._graphs = LoggedGraphs()
        # The rest is for TORCH_TRACE, where a payload is code, a graph, or neither.
        self._is_in_payload = False
        self._code_payload: LoggedCode | None = None
        self._graph_payload: Lines | None = None
        self._compilation = ""  # of the code's payload

    def can_skip(self, chunk: str) -> bool:
        """Return whether a chunk can neither start a module nor belong to one, and has no message of a crash."""
        streams = self._streams.values()
        if self._is_in_payload or any(isinstance(stream, CodeInProse) and stream.is_in_code for stream in streams):
            return False
        if any(sign in chunk for sign in _SIGNS):
            return False
        self.scanner.pass_over()
        return True

    def feed(self, raw: str, number: int, offset: int = 0) -> list[Document | Skip]:
        """Take the next line, and return the modules that it ends. `offset` is its column, if it stood within JSON."""
        results: list[Document | Skip] = []
        if self._is_in_payload:
            cut = 0 if raw[:1] == "\t" else prefixes.known_prefix_length(raw)
            if raw[cut : cut + 1] in ("\t", ""):
                text = raw[cut + 1 :]
                if self._graph_payload:
                    self._graph_payload.add(text, number, 0)
                return self._code_payload.feed(text, number, offset + cut + 1) if self._code_payload else []
            results = self._end_payload()
        if '{"inductor_output_code"' in raw or '"name": "inductor_aot_wrapper_code"' in raw:
            self._is_in_payload, self._code_payload = True, LoggedCode(self._path)
            self._compilation = _compilation_of(raw)
        elif '"has_payload": ' in raw:
            self._is_in_payload = True
            if form := next((form for name, form in RECORDS.items() if name in raw), None):
                self._graph_payload = self._graphs.start(_compilation_of(raw), form, number)
        else:
            results += self._route(raw, number, offset)
        return results

    def _route(self, raw: str, number: int, offset: int) -> list[Document | Skip]:
        """Hand a line that is no part of TORCH_TRACE to its writer's stream, without its prefix and colours."""
        has_escapes = "\x1b" in raw
        line = prefixes.without_escapes(raw) if has_escapes else raw
        if len(self.mentioned) < limits.MAX_MENTIONED_FILES and (place := scanner.place_in_a_cache(line)):
            self.mentioned[place.path] = None
        cut = prefixes.output_code_prefix_length(line)
        is_logged = cut > 0
        if not is_logged:
            cut = prefixes.known_prefix_length(line)
            cut += self._learned.length_in(line[cut:])
        key = (is_logged, prefixes.writer_of(line[:cut]))
        if not is_logged:
            self.scanner.feed(line[:cut], line[cut:], number, key[1])
            if _GRAPH_LOGGER in line[:cut]:
                self._note_graph(line[cut:], number, key[1])
        # Taken out and put back, so that the dict stays ordered by last use.
        stream = self._streams.pop(key, None)
        if stream is None:
            stream = LoggedCode(self._path) if is_logged else CodeInProse(self._path)
        column = prefixes.column_with_escapes(raw, cut) if has_escapes else cut
        results = stream.feed(line[cut:], number, offset + column)
        if stream.memory:
            self._streams[key] = stream
        return self._with_graphs(results, key[1]) if results and is_logged else results

    def enforce_limits(self, number: int) -> Iterator[Document | Skip]:
        """End the streams that have been idle longest, until the rest fit the limits."""
        memory = sum(stream.memory for stream in self._streams.values())
        while len(self._streams) > limits.MAX_OPEN_STREAMS or memory > limits.MAX_BUFFERED_BYTES:
            oldest = self._streams.pop(next(iter(self._streams)))
            memory -= oldest.memory
            for result in oldest.finish():
                yield result
                if isinstance(result, Document) and "\nif __name__" not in result.text:
                    start = result.locate(1, 1)[0]
                    reason = f"too many modules are unfinished at line {number}; the one from line {start} ends there"
                    yield Skip(self._path, reason)

    def finish(self) -> Iterator[Document | Skip]:
        yield from self._end_payload()
        for (is_logged, writer), stream in self._streams.items():
            yield from self._with_graphs(stream.finish(), writer) if is_logged else stream.finish()

    def _end_payload(self) -> list[Document | Skip]:
        payload, self._code_payload, self._is_in_payload = self._code_payload, None, False
        self._graph_payload = None
        return self._with_graphs(payload.finish(), self._compilation) if payload else []

    def _with_graphs(self, results: list[Document | Skip], writer: str) -> list[Document | Skip]:
        return [self._graphs.given_to(result, writer) if isinstance(result, Document) else result for result in results]

    def _note_graph(self, text: str, number: int, writer: str) -> None:
        """Take a line of TORCH_LOGS=post_grad_graphs."""
        if "===== AFTER POST GRAD" in text:
            self._graphs.start(writer, "post-grad", number)
        elif graph := self._graphs.latest(writer, "post-grad"):
            graph.add(text, number, 0)


def _compilation_of(record: str) -> str:
    return "trace " + " ".join(_COMPILATION.findall(record))
