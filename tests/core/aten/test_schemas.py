"""Each row of the operator table agrees with the installed torch's schema, and Inductor calls nothing without one."""

import re

import pytest

from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Returns, Role
from tritonlint.core.aten.signatures import REQUIRED, parameters_of
from tritonlint.core.aten.table import ROWS, resolve
from tritonlint.core.graph.dtypes import BY_TORCH_NAME
from tritonlint.core.graph.events import ExternCall
from tritonlint.core.graph.memory import Tensor
from tritonlint.readers.frontends.python.streams import OPERATORS as STREAM_OPERATORS

torch = pytest.importorskip("torch")
lowering = pytest.importorskip("torch._inductor.lowering")
pytest.importorskip("torch.distributed._functional_collectives")
pytest.importorskip("torch.distributed._symmetric_memory")

# Rows of older releases, of Python functions and of tensor methods have no schema.
WITH_SCHEMAS = [name for name in ROWS if "@" not in name and not name.startswith(("extern_kernels.", "Tensor."))]
# These change an operand although their schemas do not say so.
UNDECLARED_WRITES = re.compile(r"aten\.(\w+_batch_norm|_?(cudnn|miopen)_rnn(_backward)?|set_|shallow_copy_data_)\.")
UNDECLARED_WRITES_ELSEWHERE = (
    "irecv",
    "batch_p2p_ops",
    "resize_storage_bytes_",
    "one_shot_all_reduce_copy",
    "qlinear_pointwise",
)
RENAMED = {(f"aten._{kind}dist_backward.default", "grad"): "grad_output" for kind in "cp"}  # after torch 2.11
ENUMS = {"ScalarType": {4: BY_TORCH_NAME["int64"]}, "Layout": {0: "strided"}, "MemoryFormat": {0: "contiguous_format"}}


def overload_named(name):
    found = torch.ops
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def plain_type(argument):
    spelled = str(argument.real_type).replace("SymInt", "int").replace("number", "Scalar")
    for pattern, shorter in (
        (r"Optional\[(\w+)\]", r"\1?"),
        (r"List\[(\w+\??)\]", r"\1[]"),
        (r"Optional\[(.*)\]", r"\1"),
    ):
        spelled = re.sub(pattern, shorter, spelled)
    return re.sub(r"Dict.*|Storage|Stream", "Any", spelled).removesuffix("?")


def default_of(argument):
    if not argument.has_default_value():
        return REQUIRED
    value = argument.default_value
    if isinstance(value, list):
        return value[:1] if len(set(value)) == 1 else value
    return ENUMS[plain_type(argument)].get(value, value) if plain_type(argument) in ENUMS else value


def is_written(argument):
    return argument.alias_info is not None and argument.alias_info.is_write


def call_of(name, arguments):
    """Gives each parameter of a schema a value, with every flag set."""
    made = {"Tensor": Tensor, "Tensor[]": lambda: [Tensor()], "bool": lambda: True, "bool[]": lambda: [True] * 3}
    values = [(argument, made.get(plain_type(argument), lambda: 1)()) for argument in arguments]
    args = [value for argument, value in values if not argument.kwarg_only]
    keywords = {argument.name: value for argument, value in values if argument.kwarg_only}
    return ExternCall(None, None, name, *resolve(name, args, keywords), Tensor())


@pytest.mark.parametrize("name", WITH_SCHEMAS)
def test_a_row_agrees_with_its_schema(name):
    overload = overload_named(name)
    if overload is None:
        pytest.skip(f"torch {torch.__version__} has no {name}")
    row, schema = ROWS[name], overload._schema
    # An `out=` need not be in a row's signature, and a later release may add parameters that have defaults.
    ours = {parameter.name: parameter for parameter in parameters_of(row.signature)}
    theirs = [argument for argument in schema.arguments if argument.name in ours or not argument.is_out]
    names = [RENAMED.get((name, argument.name), argument.name) for argument in theirs]
    assert list(ours)[: len(theirs)] == names, f"torch declares {schema}"
    assert all(parameter.default is not REQUIRED for parameter in list(ours.values())[len(theirs) :])
    for argument, parameter in zip(theirs, ours.values(), strict=False):
        assert parameter.type in (plain_type(argument), "Any"), f"torch declares {schema}"
        assert parameter.is_keyword_only == argument.kwarg_only
        assert default_of(argument) in (parameter.default, REQUIRED), argument.name
        assert parameter.is_optional or parameter.type == "Any" or not str(argument.real_type).startswith("Optional")

    call = call_of(name, schema.arguments)
    assert call.row_name == name
    written = {parameter for parameter, role in calls.roles_by_parameter(call).items() if role.writes}
    declared = {argument.name for argument in schema.arguments if is_written(argument)}
    if name.split(".")[1] in ("detach_", "record_stream"):  # declared as writes, but they touch no byte
        assert not written
    elif UNDECLARED_WRITES.match(name) or name.split(".")[1] in UNDECLARED_WRITES_ELSEWHERE:
        assert written >= declared
    else:
        assert written == declared
    if any(result.alias_info for result in schema.returns):
        assert row.returns not in (Returns.NEW, Returns.UNWRITTEN) or calls.outputs_of(row, call.arguments)
    assert set(row.roles) | set(row.factors) <= set(ours)


def test_no_name_is_in_two_rows():
    assert sum(len(row.names.split()) for row in {id(row): row for row in ROWS.values()}.values()) == len(ROWS)


def test_few_rows_are_skipped():
    """A misspelt name would be skipped under every torch."""
    assert sum(overload_named(name) is None for name in WITH_SCHEMAS) < len(WITH_SCHEMAS) // 20


def is_dispatched(overload):
    """TorchScript has operators of the same names for its lists and numbers, and no graph has named dimensions."""
    has_names = (
        any("name" in argument.name for argument in overload._schema.arguments) or "name" in overload._overloadname
    )
    return torch._C._dispatch_has_kernel(overload.name()) and not has_names


def called_by_inductor():
    """Leaves out the higher-order operators, which do whatever the operator that they are given does."""
    from torchgen.aoti import fallback_ops

    shims = map(overload_named, (*fallback_ops.inductor_fallback_ops, *getattr(fallback_ops, "aten_shimified_ops", ())))
    found = set()
    for operator in (*lowering.fallbacks, *shims):
        if isinstance(operator, torch._ops.OpOverloadPacket):
            found.update(getattr(operator, overload) for overload in operator.overloads())
        elif isinstance(operator, torch._ops.OpOverload):
            found.add(operator)
    # Other tests compile custom operators, which Inductor adds to its set.
    own = (
        overload for overload in found if overload.namespace in ("aten", "prims", "quantized", "_quantized", "streams")
    )
    return [overload for overload in own if is_dispatched(overload)]


def test_every_fallback_and_shim_has_a_row():
    missing = []
    for overload in called_by_inductor():
        call = call_of(str(overload), overload._schema.arguments)
        if str(overload).removesuffix(".default") in STREAM_OPERATORS:
            continue
        roles = calls.roles_by_parameter(call)
        outputs = [argument.name for argument in overload._schema.arguments if argument.is_out]
        if not call.row_name or any(roles[name] is not Role.FILL for name in outputs):
            missing.append(str(overload._schema))
    assert sorted(missing) == []


def test_every_extern_kernel_has_a_row():
    from torch._inductor.kernel import bmm, conv, mm, mm_plus_mm  # noqa: F401 (they register the kernels)
    from torch._inductor.select_algorithm import extern_kernels

    from tritonlint.core.aten.rows.products import EXTERN_KERNELS

    names = {f"extern_kernels.{name}" for name in vars(extern_kernels)}
    assert "extern_kernels.mm" in names
    assert [name for name in names if name not in EXTERN_KERNELS and f"{name}.default" not in ROWS] == []


def dispatched_operators(*libraries):
    names = (name.replace("::", ".") for name in torch._C._dispatch_get_all_op_names())
    return [name if name.count(".") == 2 else f"{name}.default" for name in names if name.startswith(libraries)]


def test_every_functional_collective_has_a_row():
    assert [name for name in dispatched_operators("_c10d_functional") if name not in ROWS] == []


def test_every_operator_that_changes_a_layout_says_so():
    """Without that, a launch after it would be proved on an extent that no longer holds."""
    tagged = [name for name in dispatched_operators("aten.") if torch.Tag.inplace_view in overload_named(name).tags]
    relevant = [name for name in tagged if is_dispatched(overload_named(name)) and name != "aten.detach_.default"]
    assert relevant and [name for name in relevant if name not in ROWS or not ROWS[name].changes_layout] == []
