"""Reads a file of Triton source that has no launch. Only what Triton would always refuse can be found there."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from tritonlint.core.graph.kernels import Kernel, KernelMeta, Provenance
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.dialect import Dialect
from tritonlint.core.language.text import KernelText, TopLevel, scope_of, words_in
from tritonlint.core.syntax.outline import Statement, outline
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.readers.frontends.recorded.linker import digest_of
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips

_JIT = re.compile(r"@(?:triton\.)?jit\b")
_WORD = re.compile(r"[A-Za-z_]\w*")
_STAR_IMPORT = re.compile(r"import \*")


def read_source(document: Document, skips: Skips) -> list[Program]:
    """Returns a program for each `@triton.jit` function that no other calls."""
    block = outline(document.text.split("\n"))
    everything = [statement for top in block for statement in top.walk()]
    functions = list(filter(_is_jit_function, everything))
    inside = {statement for function in functions for statement in function.walk()}
    # How often each name may be bound outside of the kernels.
    outer = Counter(word for statement in everything if statement not in inside for word in _bound_words(statement))
    outer.update(function.name for function in functions)
    if document.excerpt or _STAR_IMPORT.search(document.text):
        outer.update(dict.fromkeys(_WORD.findall(document.text), 0))
    scope, top_level = _scope(block, outer), set(block)
    nested_scope = replace(scope, constants={}, imported=frozenset(outer))  # a closure may hide any of them
    called = {word for caller in functions for line in caller.body for word in words_in(line) if word != caller.name}
    programs = []
    for function in (function for function in functions if function.name not in called):
        with skips.guard(function.name, function.line):
            programs.append(_program(document, function, scope if function in top_level else nested_scope))
    return programs


def _is_jit_function(statement: Statement) -> bool:
    return statement.word == "def" and any(_JIT.match(decorator.text) for decorator in statement.decorators)


def _bound_words(statement: Statement) -> list[str]:
    """Lists every name that a statement may bind, and some more."""
    binds_all = statement.word in ("import", "from", "def", "class", "for", "with", "global")
    return _WORD.findall(statement.text if binds_all else statement.text.rpartition(" = ")[0] or _target(statement))


def _target(statement: Statement) -> str:
    return statement.text.partition("=")[0] if "=" in statement.text else ""


def _scope(block: list[Statement], outer: Counter[str]) -> TopLevel:
    """A name that is bound twice, as under `if` or `try`, is not known."""
    scope = scope_of(block, False)
    functions = {name: function for name, function in scope.functions.items() if outer[name] == 1}
    constants = {name: line for name, line in scope.constants.items() if outer[name] == 1 or name not in outer}
    return replace(scope, functions=functions, constants=constants, imported=scope.imported | outer.keys())


def _program(document: Document, function: Statement, scope: TopLevel) -> Program:
    parameters = function.nodes[0].args
    constexprs = frozenset(param.name for param in parameters if param.args[0].dotted().endswith("constexpr"))
    meta = KernelMeta(tuple(param.name for param in parameters), constexprs, {})
    text = KernelText(function.name, function, scope, function)
    kernel = Kernel(function.name, Site(function), meta)
    definitions = {kernel: Definition(text, meta, Dialect((3, 0)))}
    return Program(document, None, lambda _kernel, _launch: Provenance(), [digest_of(function)], definitions)
