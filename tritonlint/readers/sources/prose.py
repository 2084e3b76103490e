"""Lifts generated code out of other text: issues, Markdown, tracebacks, and logs that do not mark their code.

A run is a stretch of lines that can be Python. It starts at a statement or a comment, and ends at the first line that
cannot continue it:

    This kernel crashes:
    triton_poi_0 = async_compile.triton('triton_poi_0', '''     a run starts
    ...
    ''')
    and here is the launch:                                     a sentence ends it
    def call(args):                                             a second run starts
        ...

A run is kept only if it is generated code. The first run here has kernels but no `call`, so it waits, and the second is
joined to it. The result is one document whose lines keep their numbers in the file.
"""

from __future__ import annotations

import re

from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.lines import Lines
from tritonlint.readers.sources.recognise import (
    has_call_function,
    is_generated,
    is_sentence,
    is_statement,
    starts_wrapper,
)
from tritonlint.results import Skip

_TRIPLE_QUOTE = re.compile(r"'''|\"\"\"")
_ESCAPED_TRIPLE_QUOTE = re.compile(r"(?:\\['\"]){3}")
_KERNEL_OPENING = re.compile(r"(?:async_compile\.triton|TritonCodeCache\.load)\(")
_CARET = re.compile(r"~*\^[\^~]*\s*$")  # a traceback's pointer, at which Triton stops quoting a kernel
_FENCE = ("```", "~~~")
_TEMPORARY = re.compile(r"^tmp\d+ = .*\btl\.", re.MULTILINE)
_DEFINITION_WITH_BODY = re.compile(r"^ *def .*\n+ ", re.MULTILINE)
# Remarks between the functions of an AOTInductor wrapper do no harm, so all is taken from its start to the end of its
# entry point or of its code block.
_CPP_START = re.compile(
    r"#include <torch/csrc/inductor/aoti_|template <typename \w+_type_|AOTInductorModel\w*::AOTInductorModel"
    r"|void AOTInductorModel\w*::run_impl\("
)
_CPP_END = re.compile(r"\} // AOTInductorModel\w*::run_impl|```|~~~")


class _Run:
    """Consecutive lines of Python, with the first one's indentation removed."""

    def __init__(self, indent: int) -> None:
        self.indent = indent
        self.lines = Lines()
        self.has_statement = False
        self.code_length = 0  # lines up to the last that is certainly code
        self._kernel_quote = ""  # set inside a kernel's string, which holds Python
        self.text_quote = ""  # set inside a string that holds no Python: C++ or a docstring

    def accepts(self, code: str, indent: int) -> bool:
        """Return whether a line outside any text string can continue the run."""
        if indent < self.indent:
            return code.startswith("#") or bool(self._kernel_quote and code.startswith(self._kernel_quote))
        if indent == self.indent:
            return code.startswith("#") or is_statement(code)
        if not self.has_statement:  # the comments so far were Markdown headings
            return False
        return not (code.startswith(('File "', *_FENCE)) or _CARET.match(code) or is_sentence(code))

    def add(self, text: str, number: int, cut: int, indent: int) -> None:
        removed = min(indent, self.indent)
        self.lines.add(text[removed:], number, cut + removed)
        code = text[indent:]
        if not self.text_quote and (not code or code[0] == "#"):
            return
        self.has_statement |= not self.text_quote and not code.startswith(('"""', 'r"""'))
        if "\\" in code:  # the docstrings of embedded user kernels are escaped
            code = _ESCAPED_TRIPLE_QUOTE.sub('"""', code)
        if "'''" in code or '"""' in code:
            self._track_strings(code)
        if not self.text_quote:
            self.code_length = len(self.lines.texts)

    def _track_strings(self, code: str) -> None:
        """Follow the triple quotes of a line into and out of strings."""
        opens_kernel = _KERNEL_OPENING.search(code) is not None
        for quote in _TRIPLE_QUOTE.findall(code):
            if self.text_quote:
                if quote == self.text_quote:
                    self.text_quote = ""
            elif opens_kernel:
                self._kernel_quote, opens_kernel = quote, False
            elif quote == self._kernel_quote or (self._kernel_quote == "" and code.startswith(("''')", "''',"))):
                self._kernel_quote = ""
            else:
                self.text_quote = quote


class CodeInProse:
    """The code that one writer is printing amid other text."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._run: _Run | None = None
        self._cpp: Lines | None = None  # a C++ wrapper that has started
        self._awaiting_call: Lines | None = None  # a wrapper's kernels, whose `call` may follow after a remark

    @property
    def memory(self) -> int:
        held = (self._run and self._run.lines, self._cpp, self._awaiting_call)
        return sum(lines.memory for lines in held if lines)

    @property
    def is_in_code(self) -> bool:
        return self._run is not None or self._cpp is not None

    def feed(self, text: str, number: int, cut: int) -> list[Document | Skip]:
        """Take the next line, and return the modules that it ends."""
        text = text.replace("\xa0", " ")  # web pages indent with no-break spaces
        code = text.lstrip(" \t")
        indent = len(text) - len(code)
        results: list[Document | Skip] = []
        if not self._cpp and not (self._run and self._run.text_quote) and _CPP_START.match(code):
            results = self.finish()
            self._cpp = Lines()
        if self._cpp:
            self._cpp.add(text, number, cut)
            if _CPP_END.match(text.lstrip()):
                results += self.finish()
            return results
        if run := self._run:
            if self._continues(run, code, indent):
                run.add(text, number, cut, indent)
                return results
            results = self._end_run(run, is_cut_off=_CARET.match(code) is not None)
        if code.startswith("#") or is_statement(code):
            self._run = _Run(indent)
            self._run.add(text, number, cut, indent)
        return results

    def finish(self) -> list[Document | Skip]:
        results = self._end_run(self._run, is_cut_off=False) if self._run else []
        cpp, self._cpp = self._cpp, None
        return results + self._release_waiting() + (cpp.result(self._path) if cpp else [])

    @staticmethod
    def _continues(run: _Run, code: str, indent: int) -> bool:
        if not code:
            return True
        if starts_wrapper(code) and (run.has_statement or run.text_quote):
            return False
        if run.text_quote:
            return indent > run.indent or not code.startswith(_FENCE)
        return run.accepts(code, indent)

    def _end_run(self, run: _Run, *, is_cut_off: bool) -> list[Document | Skip]:
        """Close a run. It is dropped, joined to the kernels that wait, made to wait itself, or returned as a module."""
        self._run = None
        lines = run.lines
        lines.truncate(run.code_length)
        if len(lines.texts) < 2:  # a traceback's frame
            return []
        text = lines.text()
        if not is_generated(text):
            if is_cut_off and _TEMPORARY.search(text):
                reason = f"the traceback at line {lines.origins[0][0]} shows a kernel's last lines without its start"
                return [Skip(self._path, reason)]
            return []

        results: list[Document | Skip] = []
        waiting = self._awaiting_call
        if waiting and not is_cut_off and "AsyncCompile()" not in text and self._belongs_to(waiting, text):
            waiting.extend(lines)
            lines, self._awaiting_call = waiting, None
        else:
            results = self._release_waiting()
        if not is_cut_off and "async_compile" in text and not has_call_function(text):
            self._awaiting_call = lines
        elif _DEFINITION_WITH_BODY.search(text):
            results += lines.result(self._path, is_cut_off=is_cut_off)
        return results

    @staticmethod
    def _belongs_to(waiting: Lines, text: str) -> bool:
        """Return whether `text` continues the waiting wrapper: as its `call`, or as the kernels under its header."""
        if has_call_function(text):
            return True
        return "async_compile." in text and "async_compile = AsyncCompile()" in waiting.texts[:100]

    def _release_waiting(self) -> list[Document | Skip]:
        waiting, self._awaiting_call = self._awaiting_call, None
        return waiting.result(self._path) if waiting and _DEFINITION_WITH_BODY.search(waiting.text()) else []
