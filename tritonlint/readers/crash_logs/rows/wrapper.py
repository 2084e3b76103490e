"""The checks that a wrapper makes on the host. Each message gives what is there first, and then what was expected."""

from __future__ import annotations

from tritonlint.readers.crash_logs.row import Lead, Row, Step

_DETAILS = (
    r"(?:Error in op|for op): (?:torch\.ops\.)?(?P<operator>\w+(?:\.\w+)+)",
    r"Error in op: (?P<of_input>input)\b",
    r"assert_(?:size_stride|alignment)\((?:(?P<of_input>(?:arg\d+_1|primals_\d+|tangents_\d+))|\w+)\b",
)
_FROM_A_FAKE = (
    "Inductor plans with the layout that an operator's fake (meta) function gives, and checks the real result against "
    "it. For an input, it checks the layout that the graph was compiled for."
)
_STEPS = (
    Step(
        "If the operator is yours, make its `register_fake` return what the real one does, or end the real one with "
        "`.contiguous()`. `torch.library.opcheck` tests that.",
        unless="of_input",
    ),
    Step(
        "If it is torch's own, upgrade torch, or keep that call out of the graph with `torch.compiler.disable`.",
        unless="of_input",
    ),
    Step(
        "An input changed without a recompilation: look for a weight whose `.data` was replaced, or a gradient with "
        "other strides. If the model or an operator was edited, delete the cache.",
        needs="of_input",
    ),
    "Do not set TORCHINDUCTOR_SIZE_ASSERTS=0: the kernels would then read the wrong elements.",
)


def _size_assert(pattern: str, headline: str) -> Row:
    return Row("size-assert", pattern, headline, _FROM_A_FAKE, _STEPS, Lead.LAYOUT, _DETAILS)


ROWS = (
    _size_assert(
        r"expected size (?P<real>\d+)==(?!(?P=real),)(?P<size>\d+), stride \d+==(?P<stride>\d+) at dim=(?P<dim>\d+)",
        "a tensor's dimension {dim} has size {real}, and the compiled code expects {size}",
    ),
    _size_assert(
        r"expected size \d+==(?P<size>\d+), stride (?P<real>\d+)==(?P<stride>\d+) at dim=(?P<dim>\d+)",
        "a tensor's dimension {dim} has stride {real}, and the compiled code expects {stride}",
    ),
    _size_assert(
        r"Error: wrong number of dimensions|expected ndim \d+ but got \d",
        "a tensor has another number of dimensions than the compiled code expects",
    ),
    _size_assert(
        r"expected dtype (?P<dtype>[\w.]+) but got (?P<real>dtype code \d+|torch\.\w+)",
        "a tensor has the type {real}, and the compiled code expects {dtype}",
    ),
    Row(
        "alignment-assert",
        r"Expect the tensor to be (?P<bytes>\d+) bytes aligned\. Fail due to storage_offset=(?P<offset>\d+)",
        "a tensor with the storage offset {offset} is not aligned to {bytes} bytes",
        "Inductor takes an operator's result to be aligned if its fake (meta) result is, and makes wide loads from it. "
        "The real one is a slice.",
        (
            "Return a `.clone()` from the operator, or make its `register_fake` return the same slice.",
            "Or set `torch._inductor.config.assume_unaligned_fallback_output = True`, at some cost in speed.",
        ),
        Lead.LAYOUT,
        _DETAILS,
    ),
    Row(
        "input-check",
        r"input_handles\[(?P<position>\d+)\]: (?P<problem>unmatched [a-z ]+(?: at \d+)?|dim value is too \w+ at \d+)",
        "input {position} of an exported model does not fit it: {problem}",
        "Nothing recompiles an exported model, so each input needs the type, strides and sizes that it was made for.",
        ("Convert the input, or export again with a `torch.export.Dim` that covers its sizes.",),
    ),
    Row(
        "runtime-check",
        r"Runtime assertion failed for expression .{1,300}? on node"
        r"|Error: (?:Expected )?(?:(?=.{0,100}\bu\d+\b)(?:\w+\(.{1,200}?\)|[^:]{1,100}? [<>=]=? [^:]{1,100}?))"
        r"(?: but received|$)",
        "a size that comes from data breaks what the graph assumes of it",
        "A name such as u0 stands for a number read from a tensor, by `.item()`, `nonzero` or a mask. The condition is "
        "a `torch._check` of yours, or one that an operator needs.",
        ("Print that number in eager mode, and correct the data or widen the `torch._check`.",),
        Lead.STATEMENT,
    ),
)
