"""Reads one of Inductor's Python modules, or a fragment of one."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.kernels import Kernel, Provenance
from tritonlint.core.language.text import KernelText
from tritonlint.core.syntax.outline import KERNEL_STRING, Statement
from tritonlint.readers.frontends.program import Program
from tritonlint.readers.frontends.python.interpreter import entry_point, interpret
from tritonlint.readers.inductor.kernels import (
    GeneratedKernel,
    find_kernels,
    is_all_of_its_string,
    outline_module,
    read_kernel,
)
from tritonlint.readers.inductor.origins import origin_of
from tritonlint.readers.inductor.releases import newest_release_of
from tritonlint.readers.sources.document import Document, digest_of_text
from tritonlint.skips import Skips

_LAUNCH = re.compile(r"(?m)^\s+\w+\.run\((?!\*args)")


def read_module(document: Document, guards: Sequence[str | None], skips: Skips) -> list[Program]:
    """Returns one program for a wrapper. A module without one gives a program for each of its kernels."""
    lines = document.text.split("\n")
    block = outline_module(lines)
    texts, empty = find_kernels(block, document.excerpt)
    cut_off = [*empty, *(text.anchor for text in texts if text.cut_off)]
    for statement in cut_off:
        skips.add(statement.line, f"the source of {statement.text} is cut off")
    entry = entry_point(block)
    ends_early = entry is not None and _ends_early(block, entry, skips)
    newest, kernels = newest_release_of(document.text), dict[KernelText, GeneratedKernel]()
    for text in texts:
        with skips.guard(text.name, text.main.line):
            kernels[text] = read_kernel(text, newest)
    anchors = {read.kernel: text.anchor.line for text, read in kernels.items()}

    def provenance(kernel: Kernel, launch: Launch | None) -> Provenance:
        return origin_of(lines, kernel.name, *([launch.site.statement.line] if launch else []), anchors[kernel])

    def program(graph: Graph | None, own: list[KernelText]) -> Program:
        definitions = {kernels[text].kernel: kernels[text].definition for text in own if text in kernels}
        copies = [digest_of_text(text.anchor.source) for text in own if is_all_of_its_string(text)]
        return Program(document, graph, provenance, [text.digest for text in own], definitions, copies)

    if entry is None:
        if _LAUNCH.search(document.text) or any(top.word == KERNEL_STRING for top in block):
            skips.add(len(lines), "the wrapper's `call` is missing, so its kernels are checked without their launches")
        elif not texts and not skips:
            skips.add(1, "no kernel or wrapper could be made out in this generated code")
        return [program(None, [text]) for text in texts]
    graph = Graph()
    with skips.guard("the wrapper", entry.line):
        is_damaged = ends_early or document.excerpt or bool(cut_off)
        graph = interpret(lines, block, entry, kernels.values(), guards, is_damaged)
    return [program(graph, texts)]


def _ends_early(block: list[Statement], entry: Statement, skips: Skips) -> bool:
    """Whether the text stops inside `call`, which is then counted as a skip."""
    last = block[-1].walk()[-1]
    if last not in entry.walk() or (last.word == "return" and last.text.endswith(")")):
        return False
    skips.add(last.line, "the wrapper's `call` is cut off")
    return True
