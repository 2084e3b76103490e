"""Gives a kernel's parameters their values, from its signature and one launch's facts."""

from __future__ import annotations

from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import ANY, BY_SIGNATURE, FP32, I32, I64, DType
from tritonlint.core.graph.facts import Buffer, LaunchFacts
from tritonlint.core.graph.sizes import Size
from tritonlint.core.language import casts, strided
from tritonlint.core.language.context import Context, Frame
from tritonlint.core.language.definition import HostDescriptor
from tritonlint.core.language.expressions import evaluate
from tritonlint.core.language.values import INDEX, UNKNOWN, Block, Pointer, TensorDescriptor, Unsupported, Value
from tritonlint.core.prove.terms import interval
from tritonlint.core.syntax.parse import Unparsable, parse_expression


def bind_parameters(frame: Frame, facts: LaunchFacts) -> None:
    context, meta = frame.context, frame.context.meta
    arguments, constants = dict(facts.arguments), dict(facts.constants)
    for name in meta.params:
        declared, given = meta.signature.get(name, ""), arguments.get(name)
        expected = declared or context.conventions.presumed_type(name)
        if name in constants and not isinstance(given, Buffer):
            constant = constants[name]
            frame.names[name] = UNKNOWN if sizes.is_symbolic(constant) else constant
        elif name in meta.constexprs:
            frame.names[name] = context.launch.tuned(name)
        elif isinstance(given, Buffer) or expected.startswith("*"):
            frame.names[name] = _tensor(context, name, declared, given if isinstance(given, Buffer) else None)
        elif declared == "constexpr" and context.conventions.is_generated and name not in meta.choices:
            frame.valueless.add(name)
        else:
            dtype = BY_SIGNATURE.get(declared) if declared else _undeclared_type(context, expected, given)
            handle = context.launch.scalar(name, dtype) if dtype else None
            frame.names[name] = Block(dtype, (), handle) if dtype and handle is not None else UNKNOWN
    for name in meta.params:
        if parts := context.conventions.host_descriptor(name):
            frame.names[name] = _host_descriptor(frame, frame.names.get(name), parts)
    frame.declared.update(frame.names)


def _undeclared_type(context: Context, presumed: str, given: Size) -> DType | None:
    """Returns a scalar's type where there is no signature. Only a size that needs 64 bits is known to have them."""
    if given is None:
        return BY_SIGNATURE.get(presumed)
    if isinstance(given, float):
        return FP32
    return I64 if interval(context.launch.size(given))[1] > I32.high else BY_SIGNATURE.get(presumed, I32)


def _tensor(context: Context, name: str, declared: str, given: Buffer | None) -> Value:
    dtype = BY_SIGNATURE.get(declared[1:]) or (given and given.dtype) or ANY
    if dtype.kind == "?":
        dtype = ANY
    pointer = Pointer(dtype, (), context.launch.pointer(name, dtype))
    if given and given.descriptor:
        shape, strides, block_shape = (tuple(map(context.launch.size, part)) for part in given.descriptor)
        if not all(isinstance(extent, int) for extent in block_shape):
            return UNKNOWN
        indices = [tuple(casts.constant(context, size, INDEX) for size in part) for part in (shape, strides)]
        return TensorDescriptor(pointer, indices[0], indices[1], block_shape)
    is_described_elsewhere = declared.startswith("tensordesc") and not context.conventions.host_descriptor(name)
    return UNKNOWN if is_described_elsewhere else pointer


def _host_descriptor(frame: Frame, base: Value, parts: HostDescriptor) -> Value:
    launcher = Frame(frame.context, frame.cursor, frame.names, may_lack_names=True)
    try:
        shape, strides, block = (tuple(evaluate(launcher, parse_expression(text)) for text in part) for part in parts)
        return strided.strided_tensor(frame.context, base, shape, strides, block)
    except (Unparsable, Unsupported):
        return UNKNOWN
