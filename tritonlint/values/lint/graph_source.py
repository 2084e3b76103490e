"""Writes parsed nodes back as a Python function. Text of the input is copied only if it has a known form."""

from __future__ import annotations

import keyword
import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from tritonlint.core.graph.fx import FxNode, Reference, SourceLine, Spelled
from tritonlint.engine.user_frames import is_in_torch
from tritonlint.rules.repro.plan import Unstageable
from tritonlint.values.reference.operators.allowed import ALLOWED, plain_form

_OPERATOR = re.compile(r"torch\.ops\.[a-z_]\w*\.\w+\.[A-Za-z]\w*", re.ASCII)
_ON_SIZES = re.compile(r"math\.(?:ceil|floor|trunc|sqrt|pow)|torch\._?sym_[a-z0-9]+|abs|round")
_INFIX = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**", "lshift": "<<",
    "rshift": ">>", "and_": "&", "or_": "|", "xor": "^", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">",
    "ge": ">=",
}  # fmt: skip
_PREFIX = {"neg": "-", "pos": "+", "invert": "~", "not_": "not "}
_DEVICE = re.compile(r"(?:torch\.)?device\((?:type=)?'(cuda|cpu)(?::\d+)?'(?:, (?:index=)?\d+)?\)")
_CONSTANT = re.compile(
    r"torch\.(?:u?int\d+|b?float\d+\w*|complex\d+|bool|strided|[a-z]+_format|channels_last(?:_3d)?)"
    r"|-?(?:inf|nan)|[-+. \de]+j|complex\((?:-?(?:inf|nan)|[-+.\de]+), (?:-?(?:inf|nan)|[-+.\de]+)\)",
    re.ASCII,
)
_TAKEN_NAMES = ("torch", "math", "inf", "nan", "abs", "round", "complex")
# These operators exist only once that module has been imported.
_OF_INDUCTOR = re.compile(r"prims\.(?:inductor_|_low_memory|fma|prepare_softmax|_unsafe_index_put)")
_LONGEST_COMMENT = 110


def function_text(
    name: str,
    parameters: Sequence[str],
    nodes: Sequence[FxNode],
    returned: Sequence[object],
    *,
    is_for_people: bool,
    preamble: Sequence[str] = (),
) -> str:
    """Write a function of these calls. Raises Unstageable for a call or an argument that it cannot vouch for.

    For people, it has the model's lines as comments and calls only listed operators. Otherwise it is for `--verify`,
    which executes the input anyway, and it frees each value after its last use.
    """
    lines, source = list(preamble), None
    last_use = {operand: node for node in nodes for operand in node.operands}
    kept = {value.name for value in returned if isinstance(value, Reference)}
    for node in nodes:
        if is_for_people and node.source and node.source != source and not is_in_torch(node.source.path):
            lines.append(_comment(node.source))
            source = node.source
        lines.append(f"{identifier(node.name)} = {_call(node, is_for_people)}")
        dead = [
            operand for operand in dict.fromkeys(node.operands) if last_use[operand] is node and operand not in kept
        ]
        if dead and not is_for_people:
            lines.append(f"del {', '.join(map(identifier, dead))}")
    lines.append(f"return {_argument(list(returned))}")
    head = f"def {name}({', '.join(map(identifier, parameters))}):"
    text = "\n    ".join([head, *lines])
    needs_import = any(_OF_INDUCTOR.match(node.operator) for node in nodes)
    return f"import torch._inductor.inductor_prims\n\n\n{text}" if needs_import else text


def identifier(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name) or name in _TAKEN_NAMES:
        raise Unstageable("a node of the graph has a name that a script cannot use")
    return name


def _comment(source: SourceLine) -> str:
    text = f"{PureWindowsPath(source.path).name}:{source.line}: {source.code}"[:_LONGEST_COMMENT]
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)


def _call(node: FxNode, only_listed: bool) -> str:
    args = [_argument(value) for value in node.args]
    library, _, function = node.target.partition(".")
    if library == "operator" and not node.kwargs:
        if function == "getitem" and len(args) == 2:
            return f"{args[0]}[{args[1]}]"
        if function in _INFIX and len(args) == 2:
            return f" {_INFIX[function]} ".join(f"({text})" if text.startswith("-") else text for text in args)
        if function in _PREFIX and len(args) == 1:
            return _PREFIX[function] + args[0]
    target = node.target.replace("math_", "math.", 1) if node.target.startswith("math_") else node.target  # its import
    is_operator = _OPERATOR.fullmatch(node.target) and (not only_listed or plain_form(node.operator) in ALLOWED)
    if not is_operator and not _ON_SIZES.fullmatch(target):
        raise Unstageable(f"the graph calls {node.target[:200]}, which no script is written for")
    keywords = [f"{identifier(name)}={_argument(value)}" for name, value in node.kwargs.items()]
    return f"{target}({', '.join([*args, *keywords])})"


def _argument(value: object) -> str:
    if isinstance(value, Reference):
        return identifier(value.name)
    if isinstance(value, Spelled):
        if device := _DEVICE.fullmatch(value.text):
            return f'"{device[1]}"'
        if _CONSTANT.fullmatch(value.text.replace("math.", "")):
            return value.text.replace("math.", "")
        raise Unstageable(f"the graph has an argument that no script is written for: {value.text[:200]}")
    if isinstance(value, list):
        return f"[{', '.join(map(_argument, value))}]"
    if value is None or isinstance(value, int | float | complex | str):
        return ascii(value)
    raise Unstageable("the graph has an argument that no script is written for")
