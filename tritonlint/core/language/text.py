"""A kernel's text, with the helpers and module-level names that it can see."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter

from tritonlint.core.language.refusals import CompileError
from tritonlint.core.syntax.outline import KERNEL_STRING, Statement
from tritonlint.core.syntax.tokens import blank_strings, running_code

_JIT = re.compile(r"@(?:\w+\.)*(?:jit|constexpr_function)\b")
ACCESS = re.compile(r"(?=[lsa])\b(?:(?:load|store)(?:_tensor_descriptor)?|atomic_\w+)\s*\(")
_IMPORTED = re.compile(r"([\w.]+)(?:\s+as\s+(\w+))?")
_IDENTITY_TEST = re.compile(r" is (?!(?:not )?None\b)")
_WORD = re.compile(r"[A-Za-z_]\w*")
_CALLED = re.compile(r"(?<![\w.])([A-Za-z_]\w*)\s*\(")
_ASSIGNED = re.compile(r"(\w+) *(?::[^=]+|[-+*/%&|^<>]+)?=")


@dataclass(frozen=True, eq=False)
class TopLevel:
    """What a module defines and imports at its top level."""

    functions: dict[str, Statement]
    constants: dict[str, Statement]
    imported: frozenset[str]
    # False when lines may be missing, so that a name that is not here proves nothing.
    complete: bool
    origins: Mapping[str, str] = field(default_factory=dict)  # what each imported name is, as a dotted path


@dataclass(frozen=True, eq=False)
class KernelText:
    """A kernel's `def`, and the module that it stands in."""

    name: str  # as the wrapper calls it
    main: Statement
    scope: TopLevel
    anchor: Statement  # where its definition starts
    presumed: frozenset[str] = frozenset()  # imports that may be taken for granted
    settings: str = ""  # whatever else makes two kernels with one body differ
    cut_off: bool = False  # its string is not closed
    at_the_end: bool = False  # the text stops within it
    refusal: CompileError | None = None  # what Triton itself said of it, where it was asked
    is_accepted: bool = False  # by Triton's own front end

    @cached_property
    def definitions(self) -> list[Statement]:
        """Returns the kernel's def, and then the helpers and constants that it reaches."""
        named = {**self.scope.constants, **self.scope.functions}
        if len(named) == 1:
            return [self.main]
        reached = {self.main: None}
        pending = [self.main]
        while pending:
            for word in dict.fromkeys(words_in(pending.pop())):
                if word in named and named[word] not in reached:
                    reached[named[word]] = None
                    pending.append(named[word])
        return list(reached)

    @cached_property
    def recursive_helpers(self) -> frozenset[str]:
        """Returns the names of the helpers that call themselves, directly or through others."""
        helpers = {top.name: top for top in self.definitions[1:] if top.word == "def"}
        calls = [
            (name, word)
            for name, helper in helpers.items()
            for top in helper.body
            for statement in top.walk()
            for word in _CALLED.findall(running_code(statement.text))
            if word in helpers
        ]
        order: TopologicalSorter[str] = TopologicalSorter()
        for caller, callee in calls:
            order.add(caller, callee)
        with suppress(CycleError):
            order.prepare()
            return frozenset()
        import networkx  # which is slow to import, and needed only if there is a cycle

        graph = networkx.DiGraph(calls)
        cycles = (group for group in networkx.strongly_connected_components(graph) if len(group) > 1)
        return frozenset().union(*cycles, networkx.nodes_with_selfloops(graph))

    @cached_property
    def digest(self) -> str:
        """Returns a hash that is equal for copies of a kernel, under whatever name."""
        text = "\n".join([self.settings, *map(_text_of, self.definitions)])
        text = text.replace(f"def {self.main.name}(", "def (").replace(f"_{self.main.name}", "")
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]

    @cached_property
    def unfinished(self) -> Statement | None:
        """Returns the last statement, if it may have been cut in the middle of a name."""
        *_, last = max(self.scope.functions.values(), key=lambda function: function.line).walk()
        return last if self.at_the_end and last.text[-1:] != ")" else None

    @cached_property
    def tests_identity(self) -> bool:
        """Tells whether it may use `is` on something other than None."""
        likely = (statement.text for statement in self.statements() if "is" in statement.text)
        return any(_IDENTITY_TEST.search(" ".join(running_code(text).split())) for text in likely)

    def accesses(self) -> list[Statement]:
        """Returns each statement once for each access that it spells."""
        return [statement for statement, count in self.access_counts.items() for _ in range(count)]

    @cached_property
    def access_counts(self) -> dict[Statement, int]:
        counts = {}
        for statement in self.statements():
            text = statement.text
            is_likely = statement.word != "def" and ("load" in text or "store" in text or "atomic_" in text)
            if is_likely and (count := len(ACCESS.findall(running_code(text)))):
                counts[statement] = count
        return counts

    def statements(self) -> list[Statement]:
        """Returns all statements, in an order in which two copies correspond."""
        return self._statements

    @cached_property
    def _statements(self) -> list[Statement]:
        return [statement for top in self.definitions for statement in top.walk()]


def _text_of(top: Statement) -> str:
    return "\n".join([" " * (statement.indent - top.indent) + statement.text for statement in top.walk()])


def words_in(top: Statement) -> list[str]:
    return _WORD.findall(_text_of(top))


@lru_cache(maxsize=512)
def _imports(statement: str) -> tuple[list[str], dict[str, str]]:
    """Returns the words after `import`, and the dotted path behind each name."""
    module, _, names = statement.partition("import ")
    package = module.removeprefix("from").strip()
    named = _IMPORTED.findall(blank_strings(names))
    if package:
        origins = {alias or name: f"{package}.{name}" for name, alias in named}
    else:
        origins = {alias: name for name, alias in named if alias}
    return _WORD.findall(names.replace("*", "_star_")), origins


def scope_of(
    block: list[Statement], excerpt: bool, is_kernel: Callable[[Statement], bool] = lambda _: False
) -> TopLevel:
    """Reads a module's top level. `is_kernel` vouches for functions that have lost their decorator."""
    functions, constants = {}, {}
    imported: set[str] = set()
    origins: dict[str, str] = {}
    for statement in block:
        if statement.word == "def":
            if any(_JIT.match(line.text) for line in statement.decorators) or is_kernel(statement):
                functions[statement.name] = statement
        elif statement.word in ("import", "from"):
            words, paths = _imports(statement.text)
            imported.update(words)
            origins.update(paths)
        elif statement.word == "class":
            imported.add(statement.name)
        elif statement.word != KERNEL_STRING and (assigned := _ASSIGNED.match(statement.text)):
            constants[assigned[1]] = statement
    complete = not excerpt and "tl" in imported and "_star_" not in imported
    return TopLevel(functions, constants, frozenset(imported), complete, origins)
