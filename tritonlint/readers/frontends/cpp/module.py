"""Reads a C++ wrapper, alone or in the Python module that builds it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from textwrap import dedent

from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.kernels import Kernel, Provenance
from tritonlint.core.language.text import KernelText
from tritonlint.core.syntax.outline import Embedding, outline
from tritonlint.readers.frontends.cpp.interpreter import entry_point, interpret
from tritonlint.readers.frontends.cpp.text import CppText
from tritonlint.readers.frontends.program import Program
from tritonlint.readers.inductor.kernels import GeneratedKernel, find_kernels, is_all_of_its_string, read_kernel
from tritonlint.readers.inductor.origins import origin_of
from tritonlint.readers.inductor.releases import RELEASES
from tritonlint.readers.sources.document import Document, digest_of_text
from tritonlint.skips import Skips

_ENTRY_POINT = re.compile(r"void (?:\w+::run_impl|inductor_entry_impl)\(")
_COMMENT = re.compile(r"^\s*//")
_OPENING = re.compile(r"""(?:\w+ = )?async_compile\.triton\(['"](\w+)['"], *r?('''|\"\"\")""")
_STRINGS = Embedding(_OPENING, re.compile(r"""\s*\*/$|\)TRITON"|async_compile\.wait\(|cpp_wrapper_src = """))
_LAUNCHED_NAME = re.compile(r"""['"]kernel_name['"]: ['"](\w+)""")


def read_cpp(document: Document, guards: Sequence[str | None], skips: Skips) -> list[Program]:
    """Returns one program for a wrapper. A text without one gives a program for each of its kernels."""
    source = CppText(document.text)
    texts = _kernels_in(source.lines, skips)
    kernels: dict[str, GeneratedKernel] = {}
    for name, text in texts.items():
        with skips.guard(name, text.main.line):
            kernels[name] = read_kernel(text, RELEASES[-1])

    @cache
    def commented_as_python() -> list[str]:
        return [_COMMENT.sub("#", line) for line in source.lines]

    def provenance(kernel: Kernel, launch: Launch | None) -> Provenance:
        places = [*([launch.site.statement.line] if launch else []), texts[kernel.name].anchor.line]
        return origin_of(commented_as_python(), kernel.name, *places)

    def program(graph: Graph | None, own: list[KernelText]) -> Program:
        readable = (kernels[text.name] for text in own if text.name in kernels)
        definitions = {read.kernel: read.definition for read in readable}
        # A comment indents the text that the kernel's own file holds.
        copies = [digest_of_text(dedent(text.anchor.source)) for text in own if is_all_of_its_string(text)]
        return Program(document, graph, provenance, [text.digest for text in own], definitions, copies)

    entry = entry_point(source)
    if entry is None:
        skips.add(len(source.lines), "the C++ wrapper's entry point is missing, so no launch is known")
        return [program(None, [text]) for text in texts.values()]
    region, graph = source.functions[entry], Graph()
    if region.is_cut_off:
        skips.add(len(source.lines), f"the wrapper's `{entry}` is cut off")
    for other in _ENTRY_POINT.finditer(document.text):
        if not region.start <= other.start() < region.end:
            skips.add(source.line_of(other.start()), "this wrapper is not read, since the text holds another")
    with skips.guard("the wrapper", source.line_of(region.start)):
        graph = interpret(source, entry, kernels, guards, bool(skips))
    return [program(graph, list(texts.values()))]


def _kernels_in(lines: list[str], skips: Skips) -> dict[str, KernelText]:
    """Finds the Triton kernels in the comments, the raw strings and the tuning block, by their names."""
    starts = [at for at, line in enumerate(lines) if "async_compile" in line and _OPENING.match(line.lstrip())]
    kernels: dict[str, KernelText] = {}
    for start, following in zip(starts, [*starts[1:], len(lines)], strict=False):
        end = next((at + 1 for at in range(start + 1, following) if _closes(lines[at])), following)
        string = outline(lines[start:end], _STRINGS, start + 1)[0]
        named = _LAUNCHED_NAME.search("\n".join(lines[start:end]))
        assigned = lines[start].partition("async_compile")[0].strip(" =")
        string.text = assigned or (named[1] if named else string.text)
        found, _ = find_kernels([string])
        if not found or string.cut_off:
            skips.add(start + 1, f"the source of {string.text} is cut off")
        if found:
            kernels.setdefault(string.text, found[0])
    return kernels


def _closes(line: str) -> bool:
    return line.lstrip().startswith(("''', device_str", "''')", '""", device_str'))
