"""Forms that are equal only for kernels which do the same operations on the same operands.

Two copies of one text are equal at once. Any other pair is run through `numbering.py`, once for each release of Triton
that may compile it, since the releases type some operations differently.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property

from tritonlint import limits
from tritonlint.core.graph.facts import Buffer, LaunchFacts
from tritonlint.core.language import interpreter
from tritonlint.core.language.builder import Builder
from tritonlint.core.language.context import Cursor
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.dialect import Dialect
from tritonlint.core.language.refusals import Pruned
from tritonlint.core.language.tuning import Tuning
from tritonlint.readers.inductor.metadata import heuristic_of
from tritonlint.values.compare.proof.decorators import decorators_form
from tritonlint.values.compare.proof.numbering import DoesNotCompile, NotUnderstood, Numbering, Table


class KernelForms:
    """Gives forms to the kernels of both sides of one comparison."""

    def __init__(self) -> None:
        self._table: Table = {}
        self._forms: dict[Hashable, KernelForm] = {}

    def of(self, definition: Definition, facts: LaunchFacts) -> KernelForm:
        """Returns the form of a kernel as it is compiled for a launch. One that is not understood equals no other."""
        text, signature = definition.text, definition.meta.signature
        # The text does not say all if it is cut off, or reads a constant that other statements may have changed.
        is_all_in_the_text = not text.cut_off and all(statement.word == "def" for statement in text.definitions)
        # Triton compiles a kernel for its constants, its tensors' types, and the size of a scalar that has no type.
        arguments = tuple(
            (name, given.dtype, given.descriptor) if isinstance(given, Buffer) else (name, name in signature or given)
            for name, given in facts.arguments
        )
        heuristic = heuristic_of(text.main)  # which the identity covers
        decorators = tuple(
            line.text for function in text.definitions for line in function.decorators if line is not heuristic
        )
        key = definition.identity if is_all_in_the_text else text, decorators, repr(facts.constants), arguments
        return self._forms.setdefault(key, KernelForm(definition, facts, self._table))


class KernelForm:
    def __init__(self, definition: Definition, facts: LaunchFacts, table: Table) -> None:
        self._definition, self._facts, self._table = definition, facts, table

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, KernelForm) or self._declared != other._declared:
            return False
        ours, theirs = self._numbers, other._numbers
        if not ours or not theirs:
            return False
        if self._definition.dialect == other._definition.dialect:
            return ours == theirs
        return len({*ours, *theirs}) == 1

    @cached_property
    def _declared(self) -> Hashable:
        """Returns what the launcher and the compiler are told. A block size keeps its name, as the grid goes by it."""
        meta = self._definition.meta
        params = tuple((meta.signature.get(name), name in meta.divisible_by_16) for name in meta.params)
        blocks = frozenset(meta.choices.items()), frozenset(meta.stated.items())
        return params, blocks, decorators_form(self._definition)

    @cached_property
    def _numbers(self) -> list[int | None]:
        """Returns the kernel's number in each release, with None where it is refused; or nothing, if it has no form."""
        if self._definition.text.cut_off:
            return []
        try:
            numbers = [self._number_in(Dialect(release, release)) for release in self._definition.dialect.releases]
        except (NotUnderstood, Pruned, limits.LimitExceeded):
            return []
        return numbers if any(number is not None for number in numbers) else []

    def _number_in(self, dialect: Dialect) -> int | None:
        definition, text = self._definition._replace(dialect=dialect), self._definition.text
        numbering = Numbering(definition.meta, self._table, limits.Steps(len(text.statements())))
        builder = Builder(numbering, numbering, numbering, numbering, numbering, numbering, numbering)
        try:
            interpreter.run(interpreter.start(definition, self._facts, builder, Cursor(text.main), Tuning()))
        except DoesNotCompile:
            return None
        return numbering.last_effect
