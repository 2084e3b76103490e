"""What the operators that a wrapper calls do to their operands."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum

from tritonlint.core.graph.events import Event, ExternCall
from tritonlint.core.graph.memory import Tensor


class Role(Enum):
    """Whether it reads, and whether it writes."""

    READ = "reads"
    FILL = "writes all of it"
    UPDATE = "reads it, and writes all of it"
    ACCUMULATE = "reads and writes parts that data decides"
    SCATTER = "writes parts that data decides"
    PASS_ON = "hands it to something that is not followed"
    UNKNOWN = "may do anything to it"
    IGNORE = "does not touch it"


COLLECTIVES = frozenset({"_c10d_functional", "c10d_functional", "_c10d_functional_autograd"})
_TORCHS_OWN = COLLECTIVES | {"aten", "extern_kernels", "prims", "streams"}
_WAITS = ("wait_tensor", "wait_tensors")
_ALWAYS_VIEWS = (
    "view _unsafe_view permute transpose t slice select narrow as_strided expand squeeze unsqueeze alias detach "
    "view_as_real view_as_complex split split_with_sizes unbind diagonal unfold _conj _neg_view"
)
_MAY_VIEW = "reshape contiguous to"
_PRODUCTS = {"mm": 0, "mm_dtype": 0, "_int_mm": 0, "bmm": 0, "bmm_dtype": 0, "addmm": 1, "bias_addmm": 1, "baddbmm": 1}
_EMPTIES = ("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided")
_FIRST_OPERAND = {
    name: role
    for role, names in {
        Role.FILL: "zero_ fill_ copy_ uniform_ normal_ random_ bernoulli_ exponential_ geometric_ cauchy_ log_normal_ "
        "irecv",
        Role.SCATTER: "index_put_ _index_put_impl_ scatter_ index_copy_ index_fill_ masked_fill_ masked_scatter_ put_ "
        "fill_diagonal_",
        Role.ACCUMULATE: "index_add_ index_reduce_ scatter_add_ scatter_reduce_",
        Role.PASS_ON: f"{_ALWAYS_VIEWS} {_MAY_VIEW} clone _to_copy slice_scatter select_scatter index_put scatter "
        "index_copy",
        Role.UNKNOWN: "set_ resize_ resize_as_ as_strided_ broadcast_",
        Role.IGNORE: "wait_tensor wait_tensors record_stream sym_size sym_stride sym_numel sym_storage_offset uniform "
        "bernoulli exponential normal_functional fill zero copy",
    }.items()
    for name in names.split()
}
_WRITES_OTHER_OPERANDS = ("rrelu_with_noise", "set_", "_foreach_", "_fused_", "_amp_", "batch_p2p_ops")


def named(call: ExternCall) -> tuple[str, str]:
    """Its library and its name, without the overload."""
    library, _, rest = call.operator.removeprefix("torch.ops.").partition(".")
    return library, rest.partition(".")[0]


def is_torchs_own(call: ExternCall) -> bool:
    return named(call)[0] in _TORCHS_OWN


def is_collective(event: Event) -> bool:
    library, name = named(event) if isinstance(event, ExternCall) else ("", "")
    return library in COLLECTIVES and name not in (*_WAITS, "_wrap_tensor_autograd")


def is_wait(event: Event) -> bool:
    return isinstance(event, ExternCall) and named(event)[1] in _WAITS


def _is_among(event: Event, names: Iterable[str]) -> bool:
    return isinstance(event, ExternCall) and named(event)[0] == "aten" and named(event)[1] in names


def only_views(event: Event) -> bool:
    """It touches no byte, and its results are views of its first operand."""
    return _is_among(event, _ALWAYS_VIEWS.split())


def may_only_view(event: Event) -> bool:
    return _is_among(event, _MAY_VIEW.split())


def leaves_unwritten(call: ExternCall) -> bool:
    """Of its result."""
    return _is_among(call, _EMPTIES)


def tensors_in(value: object) -> Iterator[Tensor]:
    pending = [value]
    seen: set[int] = set()
    while pending:
        each = pending.pop()
        if isinstance(each, Tensor):
            yield each
        elif isinstance(each, list | tuple) and id(each) not in seen:
            seen.add(id(each))
            pending += reversed(each)


def factors_of(call: ExternCall) -> Sequence[object]:
    """The two, if it is a matrix product. Whatever comes before them is added."""
    name = named(call)[1]
    return call.args[_PRODUCTS[name] :][:2] if name in _PRODUCTS and is_torchs_own(call) else ()


def roles(call: ExternCall) -> Iterator[tuple[Tensor, Role]]:
    library, name = named(call)
    is_known = library in _TORCHS_OWN and not name.startswith(_WRITES_OTHER_OPERANDS)
    is_plain = call.operator.endswith((".default", name))
    for key, value in (*enumerate(call.args), *call.keywords.items()):
        if not is_known:
            role = Role.UNKNOWN
        elif isinstance(key, int):
            role = _positional(call, name, key)
        elif key == "out" and name.endswith("_"):
            role = Role.IGNORE  # C++ names the first operand twice
        else:
            # Overloads name their outputs as they like.
            role = Role.FILL if key == "out" else Role.READ if is_plain else Role.UNKNOWN
        yield from ((tensor, role) for tensor in tensors_in(value))


def _positional(call: ExternCall, name: str, position: int) -> Role:
    args = call.args
    if name == "convolution_backward" and position in (1, 2):
        # The input only gives a shape to its own gradient, and so does the weight.
        wanted = args[-1] if isinstance(args[-1], list | tuple) and len(args[-1]) == 3 else None
        return Role.UNKNOWN if wanted is None else Role.READ if wanted[2 - position] else Role.IGNORE
    if position:
        return Role.READ
    if name.endswith("_like") or name.startswith("new_") or call.keywords.get("beta", 1) == 0:
        return Role.IGNORE
    if "index_put" in name and name.endswith("_") and True in (call.keywords.get("accumulate"), *args[3:4]):
        return Role.ACCUMULATE
    return _FIRST_OPERAND.get(name, Role.UPDATE if name.endswith("_") else Role.READ)
