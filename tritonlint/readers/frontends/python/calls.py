"""Calls in a wrapper. One that is not known spoils what it is given."""

from __future__ import annotations

import re
from collections.abc import Callable

from tritonlint import limits
from tritonlint.core.aten import table
from tritonlint.core.aten.calls import add_call
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.core.syntax.nodes import Node
from tritonlint.places import Site
from tritonlint.readers.frontends.python import streams, torch_calls
from tritonlint.readers.frontends.python.launches import Launches
from tritonlint.readers.frontends.python.values import (
    Closure,
    Imported,
    Launcher,
    Method,
    Names,
    Queue,
    Token,
    Value,
    tensors_in,
)
from tritonlint.readers.inductor import arithmetic, grids

_GRID_FUNCTION = re.compile(r"grid|\w+_grid|grid_combo_kernels")
_OPERATOR = re.compile(r"(?:torch\.ops\.|(?=aten\.|extern_kernels\.|cpu_kernel\.))(.+)|torch\.([a-z]\w*)")
# These only look at their arguments.
_HARMLESS = frozenset({
    "assert_alignment", "run_intermediate_hooks", "isinstance", "print", "RuntimeError", "Runner", "str", "repr",
    "bool", "range", "zip", "enumerate", "reversed", "track_tensor", "check_memory_step",
    "_print_debugging_tensor_value_info",
})  # fmt: skip


class Calls(Launches):
    def spread(self, nodes: tuple[Node, ...]) -> tuple[list[Value], bool]:
        """The items, and whether their number is in doubt."""
        items: list[Value] = []
        doubt = False
        for node in nodes:
            if node.kind != "star":
                items.append(self.evaluate(node))
            elif isinstance(value := self.evaluate(node.args[0]), list | tuple):
                items += value
            else:
                items.append(value)
                doubt = True
        if len(items) > limits.SEQUENCE_LENGTH:
            raise limits.LimitExceeded(f"a sequence has more than {limits.SEQUENCE_LENGTH:,} items")
        return items, doubt

    def call(self, node: Node) -> Value:
        callee = self.evaluate(node.args[0])
        is_run = node.args[0].kind == "attr" and node.args[0].name == "run"
        if is_run or isinstance(callee, Launcher):
            self.launch_calls.setdefault(self.statement, set()).add(node.mark)
        args: list[Value] = []
        keywords: Names = {}
        places: dict[int | str, Node] = {}
        doubt = False
        for arg in node.args[1:]:
            if arg.kind == "keyword":
                keywords[arg.name], places[arg.name] = self.evaluate(arg.args[0]), arg.args[0]
            elif arg.kind != "star":
                places[len(args)] = arg
                args.append(self.evaluate(arg))
            elif isinstance(value := self.evaluate(arg.args[0]), dict) and arg.value == "**":
                keywords.update({str(key): each for key, each in value.items()})
            else:
                if isinstance(value, grids.GridCall) and (counts := grids.unpacked(value)):
                    value = list[Value](counts)
                items, unsure = (value, False) if isinstance(value, list | tuple) else ([value], True)
                args, doubt = [*args, *items], doubt or unsure
        if doubt or len(args) > limits.SEQUENCE_LENGTH:
            return self.give_up(callee, *args, *keywords.values())
        if isinstance(callee, Launcher):
            sites = {key: self.site(each) for key, each in places.items()}
            self.launch(callee, self.site(node.args[0]), args, keywords, sites)
            return None
        if is_run and "stream" in keywords:
            self.skip(f"the launch of {node.args[0].args[0].dotted()}, whose source is missing")
            return None
        return self.call_value(callee, self.site(node), args, keywords)

    def call_value(self, callee: Value, site: Site, args: list[Value], keywords: Names) -> Value:
        at = torch_calls.Where(self.builder, site)
        if isinstance(callee, Closure):
            return self.call_function(callee, args, keywords)
        if isinstance(callee, Imported):
            return self.named_call(callee.path, at, args, keywords)
        owner, name = (callee.owner, callee.name) if isinstance(callee, Method) else (callee, "")
        if isinstance(owner, Method):
            owner = self.unknown(owner)
        if isinstance(owner, Tensor) and name:
            return self.tensor_method(name, at, [owner, *args], keywords)
        if isinstance(owner, Queue | Token) and name in streams.METHODS:
            return self.modelled(streams.METHODS[name], at, [owner, *args], keywords)
        if isinstance(owner, list) and name == "append":
            owner += args
            return None
        if isinstance(owner, list) and name == "extend":
            owner += args[0] if args and isinstance(args[0], list | tuple) else [self.unknown(*args)]
            del owner[limits.SEQUENCE_LENGTH :]
            return None
        return None if name == "clear" else self.give_up(owner, *args, *keywords.values())

    def modelled(self, model: Callable[..., Value], at: torch_calls.Where, args: list[Value], keywords: Names) -> Value:
        try:
            result = model(at, *args, **keywords)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
            return self.give_up(*args, *keywords.values())  # not the arguments that it takes in any release
        if isinstance(result, Tensor) and result.shape is None:
            self.builder.may_alias(result, tensors_in(args))
        return result

    def named_call(self, path: str, at: torch_calls.Where, args: list[Value], keywords: Names) -> Value:
        name, scope = path.rpartition(".")[2], self.builder.scope
        operator = _OPERATOR.fullmatch(path)
        if operator and operator[1]:
            if model := streams.OPERATORS.get(operator[1].removesuffix(".default")):
                return self.modelled(model, at, args, keywords)
            if operator[1] == "aten.view.dtype" and len(args) == 2:
                return self.tensor_method("view", at, args, {})
            return self.extern(operator[1], at, args, keywords)
        if name in arithmetic.FUNCTIONS and not keywords and (size := arithmetic.FUNCTIONS[name](*args)) is not None:
            return size
        if name == "set_device" and scope.guard and args:
            device = Device(scope.guard.device.type, args[0] if isinstance(args[0], int) else None)
            self.builder.scope = scope._replace(guard=scope.guard._replace(device=device, sets_device=True))
        if _GRID_FUNCTION.fullmatch(name):
            return grids.GridCall(name, tuple(args), keywords)
        if model := torch_calls.FUNCTIONS.get(name) or streams.FUNCTIONS.get(name):
            return self.modelled(model, at, args, keywords)
        if operator:
            return self.extern(f"aten.{operator[2]}", at, args, keywords)
        if name in ("int", "bool") and len(args) == 1 and isinstance(args[0], Tensor):
            return args[0]
        if path in ("exec", "eval"):
            self.skip(f"code that is given to `{path}`")
            return self.give_up_on(list(self.locals))
        if name in _HARMLESS or name in arithmetic.FUNCTIONS:
            return self.unknown(*args)
        return self.give_up(*args, *keywords.values())

    def tensor_method(self, name: str, at: torch_calls.Where, args: list[Value], keywords: Names) -> Value:
        if name in torch_calls.VIEWS:
            return self.modelled(torch_calls.VIEWS[name], at, args, keywords)
        # What is not known to be a tensor may be any object, and its method may do anything to the arguments.
        bound = self.bound(f"Tensor.{name}", args, keywords)
        bound = bound if bound.row_name else self.bound(f"aten.{name}", args, keywords)
        if not bound.row_name:
            return self.give_up(*args, *keywords.values())
        self.lose_launchers([*args, *keywords.values()])
        return add_call(self.builder, at.site, f"aten.{name}", bound, torch_calls.result_of_method(at, bound))

    def bound(self, operator: str, args: list[Value], keywords: Names) -> table.BoundCall:
        named = {name: torch_calls.operand(each) for name, each in keywords.items()}
        return table.resolve(operator, list(map(torch_calls.operand, args)), named)

    def extern(self, operator: str, at: torch_calls.Where, args: list[Value], keywords: Names) -> Tensor:
        self.lose_launchers([*args, *keywords.values()])
        return add_call(self.builder, at.site, operator, self.bound(operator, args, keywords), Tensor())
