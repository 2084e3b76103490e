"""Stream a log or other mixed text, and sort its lines by who wrote them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tritonlint.results import Skip
from tritonlint.sources import limits, prefixes
from tritonlint.sources.document import Document
from tritonlint.sources.logged import LoggedCode
from tritonlint.sources.prose import CodeInProse

_SIGNS_OF_CODE = ("triton", "output_code", "has_payload", "import ", "def ", "tl.", "# ", '"""')


def read_mixed(chunks: Iterable[str], path: str) -> Iterator[Document | Skip]:
    router = _Router(path)
    number = 0
    has_long_line = False
    for chunk in chunks:
        if len(chunk) <= limits.MAX_LINE_CHARACTERS and router.can_skip(chunk):
            number += chunk.count("\n")
            continue
        for line in chunk.removesuffix("\n").split("\n"):
            number += 1
            if len(line) <= limits.MAX_LINE_CHARACTERS:
                if results := router.feed(line, number):
                    yield from results
            elif not has_long_line:
                has_long_line = True
                limit = f"{limits.MAX_LINE_CHARACTERS:,} characters"
                yield Skip(path, f"lines longer than {limit} were not read; the first is line {number}")
        yield from router.enforce_limits(number)
    yield from router.finish()


class _Router:
    def __init__(self, path: str) -> None:
        self._path = path
        self._streams: dict[tuple[bool, str], LoggedCode | CodeInProse] = {}  # by (is output_code, writer)
        self._learned = prefixes.LearnedPrefix()
        self._is_in_payload = False
        self._code_payload: LoggedCode | None = None

    def can_skip(self, chunk: str) -> bool:
        if self._is_in_payload or any(isinstance(s, CodeInProse) and s.is_in_code for s in self._streams.values()):
            return False
        return not any(sign in chunk for sign in _SIGNS_OF_CODE)

    def feed(self, raw: str, number: int) -> list[Document | Skip]:
        """TORCH_TRACE puts a record's payload on the lines after it, each behind a tab."""
        results: list[Document | Skip] = []
        if self._is_in_payload:
            cut = 0 if raw[:1] == "\t" else prefixes.known_prefix_length(raw)
            if raw[cut : cut + 1] in ("\t", ""):
                return self._code_payload.feed(raw[cut + 1 :], number, cut + 1) if self._code_payload else results
            results = self._end_payload()
        if '{"inductor_output_code"' in raw:
            self._is_in_payload, self._code_payload = True, LoggedCode(self._path)
        elif '"has_payload": ' in raw:
            self._is_in_payload = True
        else:
            results += self._route(raw, number)
        return results

    def _route(self, raw: str, number: int) -> list[Document | Skip]:
        has_escapes = "\x1b" in raw
        line = prefixes.without_escapes(raw) if has_escapes else raw
        cut = prefixes.output_code_prefix_length(line)
        is_logged = cut > 0
        if not is_logged:
            cut = prefixes.known_prefix_length(line)
            cut += self._learned.length_in(line[cut:])
        key = (is_logged, prefixes.writer_of(line[:cut]))
        # Taken out and put back, so that the dict stays ordered by last use.
        stream = self._streams.pop(key, None) or (LoggedCode(self._path) if is_logged else CodeInProse(self._path))
        results = stream.feed(line[cut:], number, prefixes.column_with_escapes(raw, cut) if has_escapes else cut)
        if stream.memory:
            self._streams[key] = stream
        return results

    def enforce_limits(self, number: int) -> Iterator[Document | Skip]:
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
        for stream in self._streams.values():
            yield from stream.finish()

    def _end_payload(self) -> list[Document | Skip]:
        payload, self._code_payload, self._is_in_payload = self._code_payload, None, False
        return payload.finish() if payload else []
