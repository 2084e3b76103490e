"""What one run of a kernel shares: the builder, the dialect, and the place that has been reached."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from tritonlint.core.graph.dtypes import ANY, DType
from tritonlint.core.language.builder import Builder
from tritonlint.core.language.census import Census
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.dialect import FUTURE, Dialect, Version
from tritonlint.core.language.identity import TypeObjects
from tritonlint.core.language.refusals import CompileError, Doubts, Refused
from tritonlint.core.language.tuning import Setting, Tuning, blocks_in
from tritonlint.core.language.values import Function, Helper, Shape, Unsupported, Value
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.terms import Expr
from tritonlint.core.syntax.outline import Statement
from tritonlint.places import Site

_LONGEST_QUOTE = 60


@dataclass(slots=True)
class Cursor:
    """The place in the kernel's text that is being run. The front end moves it, and builders read it."""

    statement: Statement
    mark: int = -1

    @property
    def site(self) -> Site:
        return Site(self.statement, self.mark)


Inline = Callable[["Context", Helper, Sequence[Value] | None, Mapping[str, Value]], Value]


class Context:
    """The first argument of every rule of the language, and of every function of the library."""

    def __init__(
        self,
        definition: Definition,
        builder: Builder,
        cursor: Cursor,
        tuning: Tuning,
        library: Mapping[str, Function],
        inline: Inline,
    ) -> None:
        self.kernel, self.meta, self.dialect, self.conventions = definition
        self.launch, self.arithmetic, self.layout, self.reductions, self.memory, self.control, self.policy = builder
        self.cursor = cursor
        self.tuning = tuning
        self.library = library
        self.inline = inline
        self.synonyms = self.conventions.synonyms
        self.appends_axes = self.dialect.newest == (2, 0) and self.conventions.appends_axes
        self.census = Census(self.kernel)
        self.doubts = Doubts()
        self.type_objects = TypeObjects() if self.kernel.tests_identity else None
        self.depth = 0  # of the helpers that are being inlined
        self.globals: dict[str, Value] = {}  # those that have been looked up
        self.common_shapes: dict[tuple[Shape, ...], Shape] = {}  # of those that have been broadcast

    def refuse(self, message: str, kind: Refused = Refused.OPERATION, setting: Setting | None = None) -> NoReturn:
        """Reports what Triton will not compile, and gives up on the current expression."""
        self.note_refusal(message, kind, setting)
        raise Unsupported

    def note_refusal(self, message: str, kind: Refused = Refused.OPERATION, setting: Setting | None = None) -> None:
        if self.control.is_surely_compiled():
            self.policy.refuse(CompileError(kind, self.cursor.site, message, setting or {}))

    def all_refuse(self, refuses: Callable[[Dialect], bool]) -> bool:
        """Tells whether every release refuses the current line. If only some do, that is noted as a doubt."""
        releases = self.dialect.releases
        refusing = [release for release in releases if refuses(Dialect(release, release))]
        if 0 < len(refusing) < len(releases) and not self.doubts.release:
            release = "a later Triton" if refusing[0] == FUTURE else "Triton {}.{}".format(*refusing[0])
            line = self.cursor.statement.text.partition("\n")[0][:_LONGEST_QUOTE]
            self.doubts.release = f"{release} refuses `{line}`, and the file does not say which release compiles it"
        return len(refusing) == len(releases)

    def refuse_where(
        self, fails: Callable[..., object], expr: Expr, say: Callable[[Setting], str], kind: Refused
    ) -> None:
        """Reports a line that does not compile at some block sizes: those at which `fails` holds of `expr`.

        Inductor's tuner drops a config only for want of resources, so any that it compiles fails the whole kernel.
        It is certain if it is so at a size that the heuristic always takes, or at all that it may take.
        """
        blocks = {var: self.meta.compiled.get(var.name) for var in blocks_in([expr])}
        known = {var: block for var, block in blocks.items() if block}
        settings = [
            at
            for at in self.settings(expr)
            if all(block.least <= at[var] <= block.most for var, block in known.items())
        ]
        failing = [at for at in settings if fails(Evaluator(at)(expr))]
        if len(known) < len(blocks) and len(failing) < len(settings):
            return  # an unknown heuristic may well avoid those sizes
        certain = [
            at for at in failing if all(block.is_least_taken and at[var] == block.least for var, block in known.items())
        ]
        if failing and (certain or len(failing) == len(settings)):
            setting = (certain or failing)[0]
            self.refuse(say(setting), kind, setting)
        if failing and self.control.is_surely_compiled():
            self.doubts.configs.append(CompileError(kind, self.cursor.site, say(failing[0]), failing[0]))

    def agreed(self, result_in: Callable[[Version], DType]) -> DType:
        """Returns an operation's type, given its type in each release. The builder decides if they differ."""
        by_release = [result_in(release) for release in self.dialect.releases]
        if len(set(by_release)) == 1 and by_release[0] is not ANY:
            return by_release[0]
        return self.policy.open_type(by_release, result_in(FUTURE))

    def settings(self, *exprs: Expr) -> Iterator[Setting]:
        """Yields each setting of the block sizes in `exprs` at which the current statement is compiled."""
        return self.tuning.settings(exprs, self.control.constexpr_conditions())

    def setting_where(self, test: Callable[..., object], *exprs: Expr) -> Setting | None:
        """Returns the first such setting at which the values of `exprs` pass a test."""
        return next((setting for setting in self.settings(*exprs) if test(*map(Evaluator(setting), exprs))), None)


@dataclass(slots=True)
class Frame:
    """One call of a function: its variables, and what is needed to tell how Triton scopes them."""

    context: Context
    # The context's own, except in a function of tritonlint's library, whose statements are no place in the input.
    cursor: Cursor
    names: dict[str, Value]
    is_kernel: bool = False
    is_ours: bool = False  # the function belongs to tritonlint's library
    in_python: bool = False  # it is a `constexpr_function`, where a number stays a number
    in_loop: bool = False  # one that runs at run time
    may_lack_names: bool = False  # an undefined name is no fault of the kernel's
    valueless: set[str] = field(default_factory=set)  # constexpr parameters to which nothing gives a value
    declared: set[str] = field(default_factory=set)  # parameters and annotated names, which a constexpr may not hide
    out_of_scope: dict[str, str] = field(default_factory=dict)  # names that only a loop or a branch defined, and which
    assigned_at: dict[str, Statement] = field(default_factory=dict)
    returned: list[tuple[object, Value]] = field(default_factory=list)  # each `return` so far, with its path

    def restore(self, names: Mapping[str, Value]) -> None:
        """Replaces all variables. The dictionary stays the same one, since a builder may be watching the kernel's."""
        self.names.clear()
        self.names.update(names)
