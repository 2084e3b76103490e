"""Finds the Triton kernels in an outline, each with the helpers and module-level names that it can see."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from .. import limits
from .outline import KERNEL_STRING, Statement, outline

_HEURISTIC = re.compile(
    r"@(?:\w+\.)*(pointwise|reduction|persistent_reduction|cooperative_reduction|split_scan|template|foreach"
    r"|user_autotune|fixed_config)\("
)
_JIT = re.compile(r"@(?:\w+\.)*jit\b")
_GENERATED_PARAMETER = re.compile(r"\b(?:(?:in|out|in_out)_ptr\d+|xnumel|arg_[A-Z]\w*)\b")
_USUAL_IMPORTS = frozenset({"tl", "triton", "libdevice", "tl_math", "triton_helpers", "math", "torch"})
ACCESS = re.compile(r"\b(?:load|store|atomic_\w+)\(")
_WORD = re.compile(r"[A-Za-z_]\w*")
_ASSIGNED = re.compile(r"(\w+) *(?::[^=]+)?=")
# What differs between two copies of one kernel.
_INCIDENTAL = re.compile(r"filename=(?:__file__|os\.path\.join\(.*\))|'kernel_name': '\w+'")


@dataclass(frozen=True, eq=False)
class Scope:
    """A module's top level."""

    functions: dict[str, Statement]
    constants: dict[str, Statement]
    imported: frozenset[str]
    # False when lines may be missing, so that a name that is not here proves nothing.
    complete: bool


@dataclass(frozen=True, eq=False)
class KernelText:
    name: str  # as the wrapper calls it
    main: Statement
    scope: Scope
    anchor: Statement  # where its definition starts
    cut_off: bool = False  # its string is not closed
    at_the_end: bool = False  # the text stops within it

    @cached_property
    def heuristic(self) -> Statement | None:
        return next((line for line in self.main.decorators if _HEURISTIC.match(line.text)), None)

    @cached_property
    def definitions(self) -> list[Statement]:
        """The kernel's def, then the helpers and constants that it reaches."""
        named = {**self.scope.constants, **self.scope.functions}
        if len(named) == 1:
            return [self.main]
        reached = {self.main: None}
        pending = [self.main]
        while pending:
            for word in dict.fromkeys(_WORD.findall(_text_of(pending.pop()))):
                if word in named and named[word] not in reached:
                    reached[named[word]] = None
                    pending.append(named[word])
        return list(reached)

    @cached_property
    def recursive_helpers(self) -> frozenset[str]:
        helpers = {each.name: each for each in self.definitions[1:] if each.word == "def"}
        calls = [
            (name, word)
            for name, helper in helpers.items()
            for statement in helper.body
            for word in _WORD.findall(_text_of(statement))
            if word in helpers
        ]
        if not calls:
            return frozenset()
        import networkx

        graph = networkx.DiGraph(calls)
        cycles = (group for group in networkx.strongly_connected_components(graph) if len(group) > 1)
        return frozenset().union(*cycles, networkx.nodes_with_selfloops(graph))

    @cached_property
    def digest(self) -> str:
        """Equal for copies of a kernel, under whatever name."""
        heuristic = self.heuristic
        text = "\n".join([_INCIDENTAL.sub("", heuristic.text) if heuristic else "", *map(_text_of, self.definitions)])
        text = text.replace(f"def {self.main.name}(", "def (").replace(f"_{self.main.name}", "")
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]

    @cached_property
    def usual_imports(self) -> frozenset[str]:
        """Those that may be taken for granted. Only a kernel's string is sure to come with all of its own."""
        return (
            _USUAL_IMPORTS & self.scope.imported
            if self.scope.complete and self.anchor.word == KERNEL_STRING
            else _USUAL_IMPORTS
        )

    @cached_property
    def unfinished(self) -> Statement | None:
        """The last statement, if it may have been cut in the middle of a name."""
        *_, last = max(self.scope.functions.values(), key=lambda each: each.line).walk()
        return last if self.at_the_end and last.text[-1:] != ")" else None

    def accesses(self) -> list[Statement]:
        return [each for each in self.statements() if ACCESS.search(each.text)]

    def statements(self) -> list[Statement]:
        """In an order in which two copies correspond."""
        return [*filter(None, [self.heuristic]), *(each for top in self.definitions for each in top.walk())]


def _text_of(top: Statement) -> str:
    return "\n".join([" " * (each.indent - top.indent) + each.text for each in top.walk()])


def scope_of(block: list[Statement], excerpt: bool) -> Scope:
    functions, constants = {}, {}
    imported: set[str] = set()
    for statement in block:
        if statement.word == "def":
            if any(_JIT.match(line.text) for line in statement.decorators) or _is_bare_kernel(statement):
                functions[statement.name] = statement
        elif statement.word in ("import", "from"):
            imported.update(_WORD.findall(statement.text.partition("import ")[2].replace("*", "_star_")))
        elif statement.word == "class":
            imported.add(statement.name)
        elif statement.word != KERNEL_STRING and (assigned := _ASSIGNED.match(statement.text)):
            constants[assigned[1]] = statement
    return Scope(
        functions, constants, frozenset(imported), not excerpt and "tl" in imported and "_star_" not in imported
    )


def _is_bare_kernel(function: Statement) -> bool:
    """Tracebacks and data sets leave the decorators out."""
    return bool(_GENERATED_PARAMETER.search(function.text)) and any("tl." in each.text for each in function.walk())


def find_kernels(block: list[Statement], excerpt: bool = False) -> tuple[list[KernelText], list[Statement]]:
    """The module's kernels, and the kernel strings in which none was left."""
    kernels, lost = [], []
    for statement in block:
        if statement.word == KERNEL_STRING:
            scope = scope_of(statement.body, statement.cut_off)
            if mains := _mains(scope) or list(scope.functions.values())[-1:]:
                kernels.append(
                    KernelText(statement.text, mains[0], scope, statement, statement.cut_off, statement.cut_off)
                )
            else:
                lost.append(statement)
    if any(statement.word == "def" and statement.name != "call" for statement in block):
        scope = scope_of(block, excerpt)
        last = block[-1] in scope.functions.values()
        kernels += [
            KernelText(main.name, main, scope, (*main.decorators, main)[0], False, last) for main in _mains(scope)
        ]
    return kernels, lost


def _mains(scope: Scope) -> list[Statement]:
    functions = scope.functions.values()
    decorated = [each for each in functions if any(_HEURISTIC.match(line.text) for line in each.decorators)]
    bare = [each for each in functions if each not in decorated and _GENERATED_PARAMETER.search(each.text)]
    if not bare:
        return decorated
    called = {word for each in functions for line in each.body for word in _WORD.findall(_text_of(line))}
    return decorated + [each for each in bare if each.name not in called and not (decorated and "arg_" in each.text)]


def digests_in(text: str) -> list[str]:
    """Of a module's kernels; none if it is past a limit."""
    try:
        return [kernel.digest for kernel in find_kernels(outline(text.split("\n")))[0]]
    except limits.LimitExceeded:
        return []
