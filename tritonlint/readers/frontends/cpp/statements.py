"""Runs a C++ wrapper's statements. A variable that a branch or a loop may change keeps what holds either way."""

from __future__ import annotations

import re

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Bind, Branch, Merge, Opaque
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import is_size
from tritonlint.core.syntax.nodes import Node
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp import externs, numbers
from tritonlint.readers.frontends.cpp.expressions import CppExpressions
from tritonlint.readers.frontends.cpp.parse import CppStatement
from tritonlint.readers.frontends.cpp.state import Changes
from tritonlint.readers.frontends.cpp.values import Extents, Handles, Released, Value, Variable

_SYMBOL = re.compile(r"[su]\d+")
_MOST_ROUNDS = 6


class CppStatements(CppExpressions):
    aliases: dict[str, str]  # for an input that is a number, the symbol that it is copied to

    def run_block(self, block: list[CppStatement]) -> None:
        self.names = self.names.new_child()
        try:
            for statement in block:
                self.steps.take()
                self.statement = statement
                self._run(statement)
        finally:
            self.names = self.names.parents

    def _run(self, statement: CppStatement) -> None:
        kind = statement.kind
        if kind == "simple":
            for node in statement.nodes:
                self._declare(node) if node.kind == "declare" else self.evaluate(node)
        elif kind == "block":
            words = set(statement.words)
            is_innermost = not any(each.kind in ("block", "while") for each in statement.body)
            if words & externs.DISPATCHERS and is_innermost and "launchKernel" not in words and _only_packs(statement):
                self.inputs.settle()
                externs.call_by_dispatcher(self)
            elif "PyImport_ImportModule" not in words or not _only_packs(statement):
                self.run_block(statement.body)
        elif kind == "if":
            self._branch(statement)
        elif kind == "while":
            self._loop(statement)
        elif kind == "switch" and "config_index" in statement.words:  # picks the grid that the kernel declares
            self.is_tuned = True
        elif kind in ("return", "throw"):  # what follows is judged as if it ran
            self.skip(f"a `{kind}` before the wrapper's end")
        elif kind in ("opaque", "switch"):
            self.give_up_on_statement("a statement of the wrapper")

    def _declare(self, node: Node) -> None:
        name, spelled = node.value
        variable = Variable(None, spelled)
        value = self.evaluate(node.args[0]) if node.args else None
        if node.args:
            named = (self.names.get(each.name) for each in node.args[0].walk() if each.kind == "name")
            origins = {each.passed for each in named if each and each.passed and _same(each.value, value)}
            variable.passed = origins.pop() if len(origins) == 1 else None
            if spelled == "auto" and node.args[0].kind == "name" and node.args[0].name in self.names:
                variable.type = self.names[node.args[0].name].type
        if isinstance(value, Tensor) and node.args:
            value = self._reused(value, node.args[0])
            self._take_example(name, value)
        self.names[name] = variable
        if node.args:
            self.assign(variable, name, value)

    def assign(self, variable: Variable, name: str, value: Value) -> None:
        site, dtype = Site(self.statement), numbers.SCALAR_TYPES.get(variable.type)
        if isinstance(value, Handles) and value.index is not None:
            if dtype:
                value = self.inputs.number(name, self.aliases.get(name, name), site) or Tensor()
            else:
                value = self.inputs.tensor(value, name, site)
        elif isinstance(value, Extents) and value.axis is not None:
            source, value = value.tensor, self.inputs.named(value, name)
            if name.startswith("u"):
                self.builder.may_alias(length := Tensor(), [source])
                self.builder.add(Bind, site, str(value), length)
        elif _SYMBOL.fullmatch(name) and not sizes.is_symbolic(value):
            example = value if isinstance(value, int) and name[0] == "s" else None
            symbol = self.inputs.symbol(name, example, name[0] == "s")
            if isinstance(value, Tensor):
                self.builder.add(Bind, site, str(symbol), value)
            value = symbol
        elif dtype and is_size(value) and (dtype.kind == "float") != sizes.is_float(value):
            value = numbers.converted(value, dtype) or 0 if dtype.bits == 64 else value
        self.store(variable, value)

    def _reused(self, heir: Tensor, initializer: Node) -> Tensor:
        """`auto b = std::move(a);  // reuse`, or the same through a view and `a.reset()`."""
        line = self.source.lines[self.source.line_of(self.statement.end - 1) - 1]
        comment = line[-80:].rstrip().rpartition("// ")[2]
        if comment == "alloc":  # a memory planner hands a place on, and keeps the old name
            return self.builder.reuse(Site(self.statement), heir, heir)
        if comment != "reuse":
            return heir
        for node in initializer.walk():
            old = self.names.get(node.name) if node.kind == "name" else None
            if old and isinstance(old.value, Tensor) and old.value.storage is heir.storage:
                new = self.builder.reuse(Site(self.statement), old.value, heir)
                self.store(old, Released(self.site(node)))
                return new
        return heir

    def _take_example(self, name: str, tensor: Tensor) -> None:
        """The tuning block shows how large Inductor took an operator's result to be."""
        example, storage = self.inputs.examples.get(name), tensor.storage
        is_open = storage.extent is None and not storage.spoiled and not storage.allocated and tensor.offset == 0
        if isinstance(example, Tensor) and is_open and tensor.shape is None and "u0" not in self.builder.graph.symbols:
            storage.extent, storage.site, storage.from_example = example.storage.extent, example.storage.site, True
            tensor.dtype = storage.unit = example.dtype
            self.inputs.presumed.add(tensor)

    def _branch(self, statement: CppStatement) -> None:
        builder, site, words = self.builder, Site(statement), statement.words
        only = _only_statement(statement.body) if not statement.otherwise else None
        if only and (only.kind == "break" or (only.kind == "return" and self._asks_for_empty_grid(statement.nodes[0]))):
            return
        if "loadKernel" in words and "launchKernel" not in words and _compares_with_null(statement.nodes[0]):
            return  # on the first call only
        test = self.evaluate(statement.nodes[0])
        holds = numbers.truth(test) if is_size(test) else None
        if isinstance(holds, int):
            self.run_block(statement.body if holds else statement.otherwise)
            return
        opposite = numbers.unary("!", holds)
        if "throw" in words and not statement.otherwise and _last_statement(statement.body).kind == "throw":
            builder.require(opposite)
            return
        if "aoti_torch_clone_preserve_strides" in words and "AOTI_TORCH_WARN" in words and _only_packs(statement):
            self.run_block(statement.body)  # an aligned copy stands for the input
            return
        equals = self._equality(statement.nodes[0])
        builder.add(Branch, site, test if isinstance(test, Tensor) or is_size(test) else None, equals)
        scope, sides = builder.scope, []
        for taken, block, condition in ((True, statement.body, holds), (False, statement.otherwise, opposite)):
            with (
                self.tentatively() as changes,
                builder.within(scope._replace(branches=(*scope.branches, (site, taken)))),
            ):
                builder.require(condition)
                self.run_block(block)
                scope = scope._replace(guard=builder.scope.guard)  # before torch 2.16 only the first side has one
            sides.append(changes)
        builder.scope = builder.scope._replace(guard=scope.guard)
        visible = {variable for level in self.names.maps for variable in level.values()} if any(sides) else set()
        for variable in {**sides[0], **sides[1]}:
            if variable in visible or variable.type == "auto":
                first, second = (side.get(variable, variable.value) for side in sides)
                self.store(variable, self._either(first, second, site))

    def _equality(self, test: Node) -> tuple[Tensor, int] | None:
        """Of `selector == 1`."""
        if test.kind != "binary" or test.name != "==" or test.args[0].name not in self.names:
            return None
        value, number = self.names[test.args[0].name].value, test.args[1].value
        return (value, number) if isinstance(value, Tensor) and isinstance(number, int) else None

    def _asks_for_empty_grid(self, test: Node) -> bool:
        if test.kind != "binary":
            return False
        if test.name == "||":
            return all(map(self._asks_for_empty_grid, test.args))
        count = self.names.get(test.args[0].name)
        return test.name == "==" and test.args[1].value == 0 and count is not None and count.type == "uint32_t"

    def _loop(self, statement: CppStatement) -> None:
        """The body is tried until a round changes no layout. That round stands for all."""
        builder, site = self.builder, Site(statement)
        self.evaluate(statement.nodes[0])
        carried: Changes = {}
        for _ in range(_MOST_ROUNDS):
            start = builder.checkpoint()
            inside = builder.scope._replace(loops=(*builder.scope.loops, site))
            with self.tentatively() as changes, builder.within(inside):
                self.run_block(statement.body)
                guard = builder.scope.guard
            outer = {variable: new for variable, new in changes.items() if variable.value is not None}
            unsteady = [each for each, new in outer.items() if each not in carried or not _alike(each.value, new)]
            end = builder.checkpoint()
            for variable, new in outer.items():
                if variable in unsteady:
                    carried[variable] = self._either(variable.value, new, site)
                    self.store(variable, carried[variable])
                elif isinstance(new, Tensor) and isinstance(variable.value, Tensor) and new is not variable.value:
                    builder.may_alias(variable.value, [new])
                    builder.add(Merge, site, [new], variable.value)
            if not unsteady:
                for variable in changes.keys() - outer.keys():
                    self.store(variable, Tensor())
                builder.scope = builder.scope._replace(guard=guard)
                return
            builder.take_back(start, end, keep=Opaque)
        self.statement = statement
        self.give_up_on_statement("a loop whose variables never settle")

    def _either(self, a: Value, b: Value, site: Site) -> Value:
        if _same(a, b) or isinstance(b, Released | None):
            return a
        if isinstance(a, Released | None):
            return b
        sources, merged = [each for each in (a, b) if isinstance(each, Tensor)], Tensor()
        if isinstance(a, Tensor) and isinstance(b, Tensor) and a.is_laid_out_like(b) and a.shape is not None:
            merged.dtype = merged.storage.unit = a.dtype
            self.builder.declare(site, merged, a.shape, a.strides or ())
        self.builder.may_alias(merged, sources)
        self.builder.add(Merge, site, sources, merged)
        return merged


def _same(a: Value, b: Value) -> bool:
    return a is b or (is_size(a) and is_size(b) and bool(a == b))


def _alike(old: Value, new: Value) -> bool:
    """Whether `old` already stands for `new`."""
    if isinstance(new, Released) or _same(old, new):
        return True
    return isinstance(old, Tensor) and (old.shape is None or (isinstance(new, Tensor) and old.is_laid_out_like(new)))


def _only_packs(statement: CppStatement) -> bool:
    """It neither launches nor allocates, as a subgraph around it would."""
    return not any(word.startswith(("call_", "aoti_torch_empty", "aoti_torch_assign")) for word in statement.words)


def _compares_with_null(test: Node) -> bool:
    return test.kind == "binary" and test.name == "==" and test.args[1].name == "nullptr"


def _last_statement(block: list[CppStatement]) -> CppStatement:
    last = block[-1]
    return _last_statement(last.body) if last.kind == "block" and last.body else last


def _only_statement(block: list[CppStatement]) -> CppStatement | None:
    if len(block) != 1:
        return None
    return _only_statement(block[0].body) if block[0].kind == "block" else block[0]
