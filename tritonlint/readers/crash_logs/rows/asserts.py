"""Failed asserts on values: those in Inductor's kernels, and those in the kernels of torch's own operators."""

from __future__ import annotations

from tritonlint.readers.crash_logs.row import BLOCKING, Lead, Row, Step, device_assert

_INDEX = r"index out of bounds: (?P<condition>"
_TEXT = r"""[^`'"]{1,1500}?"""
_STARTS = r"(?:[Aa]ssertion `|^.{0,100}?Error: (?:kernel, \S{1,300} )?)"
_IN_THE_DATA = (
    "The check is Inductor's own, and eager mode rejects the same index, so the fault is nearly always in the data: "
    "token ids past an embedding's rows, labels past the classes, or positions past the longest sequence."
)
_EAGER_TOO = "If eager mode takes the same inputs without an error, the compiled index is wrong: report it to PyTorch."
_CHECK_THE_INDICES = (
    Step("Print the indices' `min()` and `max()` before the call. Each must be below that size.", unless="computed"),
    Step(
        "The graph computes the indices. Print their `min()` and `max()` in eager mode: each must be below that size.",
        needs="computed",
    ),
    _EAGER_TOO,
)
_ON_THE_CPU = "Or run that step on the CPU, where the error comes at once and gives the index."
_OF_TORCH = "The assert is in a kernel of torch's own, which runs in eager mode or where Inductor calls the operator."


def _in_operator(condition: str, headline: str, cause: str, check: str, operators: str) -> Row:
    steps = (check, BLOCKING, _ON_THE_CPU)
    return Row(
        "operator-assert",
        device_assert(condition),
        headline,
        f"{cause} {_OF_TORCH}",
        steps,
        Lead.OPERATOR,
        (),
        operators,
    )


ROWS = (
    Row(
        "index-out-of-range",
        rf"{_STARTS}{_INDEX}(?:-?\w+ <= )?{_TEXT} < (?P<limit>\d+)L*)(?:[`']|$)",
        "an index is out of range for a dimension of size {limit}",
        _IN_THE_DATA,
        _CHECK_THE_INDICES,
        Lead.ASSERT,
    ),
    Row(
        "index-out-of-range",
        rf"{_STARTS}{_INDEX}(?:-?\w+ <= )?{_TEXT} < (?P<limit>{_TEXT}))(?:[`']|$)",
        "an index is out of range for a dimension whose size is dynamic",
        _IN_THE_DATA,
        _CHECK_THE_INDICES,
        Lead.ASSERT,
    ),
    Row(
        "index-out-of-range",
        rf"{_STARTS}{_INDEX}-?\w+ <= {_TEXT})(?:[`']|$)",
        "an index is too far below zero",
        _IN_THE_DATA,
        ("Print the indices' `min()` before the compiled call. A padding value such as -100 is no index.", _EAGER_TOO),
        Lead.ASSERT,
    ),
    _in_operator(
        r"t >= 0 && t < n_classes|cur_target >= 0 && cur_target < n_classes",
        "a label is out of range in `cross_entropy` or `nll_loss`",
        "Each label must be a class from 0 up to the logits' class dimension, or equal `ignore_index`.",
        "Print `labels.min()`, `labels.max()` and the logits' shape. Labels that count from 1, a padding label other "
        "than `ignore_index`, and a head with too few classes are the usual causes.",
        "nll_loss|cross_entropy",
    ),
    _in_operator(
        r"srcIndex < srcSelectDimSize|ind < ind_dim_size|index_select\(\): index out of bounds",
        "an index is out of range in `embedding`, `index_select` or `gather`",
        "Most often token ids or positions lie past an embedding's rows.",
        "Compare the ids' `min()` and `max()` with `num_embeddings`. After adding tokens, resize the embedding; for "
        "positions, shorten the sequence.",
        "embedding|index_select|gather|index$",
    ),
    _in_operator(
        r"input index in EmbeddingBag|input\[emb\] < numRows|input_idx < numRows",
        "an index is out of range in `embedding_bag`",
        "Some ids lie past the table's rows.",
        "Compare the ids' `min()` and `max()` with `num_embeddings`.",
        "embedding_bag",
    ),
    _in_operator(
        r"idx_dim >= 0 && idx_dim < index_size|indexValue >= 0 && indexValue <",
        "an index is out of range in `gather`, `scatter` or `one_hot`",
        "These take no negative index, so a padding label such as -100 fails too.",
        "Compare the index tensor's `min()` and `max()` with the size of the indexed dimension.",
        "gather|scatter",
    ),
    _in_operator(
        r"sizes\[i\]|dstIndex < dst|out of bounds\"",
        "an index is out of range in `x[index]` or another indexing operator",
        "A tensor is indexed, or written to, at a position that it does not have.",
        "Compare the index tensor's `min()` and `max()` with the size of the indexed dimension.",
        "index|take|put",
    ),
    _in_operator(
        r"(?:input|target)_val >= zero|input >= 0\. && input <= 1\.",
        "`binary_cross_entropy` got a value outside 0 to 1",
        "It takes probabilities, and got logits or a NaN.",
        "Use `binary_cross_entropy_with_logits`, and check the input with `isnan()`.",
        "binary_cross_entropy",
    ),
    _in_operator(
        r"probability tensor contains|invalid multinomial distribution",
        "`multinomial` got a probability that is NaN, infinite or negative, or only zeros",
        "The logits are broken before they are sampled, as by an overflow in float16 or a row that is all masked.",
        "Check the logits with `isfinite()`, and try bfloat16 or float32.",
        "multinomial",
    ),
    Row(
        "operator-assert",
        r"IndexError: (?:index out of range in self|Target -?\d+ is out of bounds)"
        r"|Error: index -?\d+ is out of bounds for dimension",
        "an index or a label is out of range, in an operator on the CPU",
        "Token ids past an embedding's rows and labels past the classes are the usual causes.",
        (Step("Print the indices' `min()` and `max()` at {caller}.", needs="caller"),),
    ),
    Row(
        "device-assert",
        r"(?:block: \[|global id: \[|Device-side |^).{0,80}?[Aa]ssertion `(?P<condition>.{1,500}?)[`'] failed",
        "an assert failed in a kernel",
        "A kernel tests this condition on its data, for `torch._assert_async`, `tl.device_assert` or an operator.",
        ("Check the tensors that the condition is about, before the call.", BLOCKING),
        Lead.ASSERT,
    ),
)
