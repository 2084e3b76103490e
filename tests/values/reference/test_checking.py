"""Real wrappers agree with their graphs, and an edit of either is found and traced to its operator."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from mock_gpu import run_module

from tritonlint import limits, lint_paths
from tritonlint.core.language.dialect import FUTURE
from tritonlint.values.evaluate.kernel import old_helpers
from tritonlint.values.lint.subjects import compiled_in
from tritonlint.values.reference.checking import Subject, check_graphs

pytest.importorskip("torch")

from tritonlint.values.reference.graph_pair import check_graph


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """Return a function that lists a program's graphs, the forward one first."""
    folder, script = tmp_path_factory.mktemp("reference"), Path(__file__).with_name("reference_programs.py")
    done = run_module("tritonlint", "run", "--no-gpu", "--", sys.executable, script, folder, cwd=folder)
    assert done.returncode == 0, done.stderr
    every = compiled_in(lint_paths([folder]), [str(folder)])

    def graphs_of(name):
        own = [graph for graph in every if Path(graph.document.path).is_relative_to(folder / name) and graph.has_graph]
        return sorted(own, key=lambda graph: graph.is_backward)

    return graphs_of


def edited(graph, /, **edits):
    """Return a graph's wrapper with a substitution made in some of `text`, `graph` and `given_graph`."""
    changed = {field: re.sub(old, new, getattr(graph.document, field)) for field, (old, new) in edits.items()}
    assert all(text != getattr(graph.document, field) for field, text in changed.items())
    return replace(getattr(graph, "wrapper", graph), document=replace(graph.document, **changed))


def verdict_on(graph, /, **edits):
    return check_graph(edited(graph, **edits), [forward.wrapper for forward in graph.forwards])


@pytest.mark.parametrize(
    "name",
    [
        *("three_kernels", "cpp", "updates", "constants", "unspecified", "pooling", "attention", "random"),
        *("generator", "harmless_cast", "promotes", "mean_of_integers", "softmax", "above_the_mean", "norms"),
        *("left_open", "scatters_bits", "free_stride", "float64", "narrow_scan", "sums"),
    ],
)
def test_a_right_program_is_the_same(compiled, name):
    verdicts = [verdict_on(graph) for graph in compiled(name)]
    assert verdicts and [(verdict.verdict, verdict.reason) for verdict in verdicts] == [("same", "")] * len(verdicts)


def test_the_maximum_that_a_softmax_saves_may_leave_out_a_nan(compiled):
    forward = compiled("softmax")[0]
    assert verdict_on(forward, text=(r"triton_helpers\.f?max2\((\w+), 1\)", r"tl.max(\1, 1)")).verdict == "same"
    assert verdict_on(forward, text=(r"triton_helpers\.f?max2\((\w+), 1\)", r"tl.min(\1, 1)")).verdict == "differs"


@pytest.mark.parametrize(("old", "new"), [(r"libdevice\.j0", "libdevice.j1"), (r"\b8\.0\b", "8.01")])
def test_a_fault_beside_what_is_left_open_is_found(compiled, old, new):
    assert verdict_on(compiled("left_open")[0], text=(old, new)).verdict == "differs"


def test_a_literal_negative_zero_has_no_sign_where_triton_drops_it(compiled):
    """Up to Triton 3.8 the edited kernel multiplies by +0.0, so its 3 keeps its sign."""
    graph = compiled("three_kernels")[0]
    drops = all(kernel.dialect.drops_sign_of_zero for kernel in graph.program.definitions.values())
    edit = r"(tmp\d+) = (tl\.full\(\[1, 1\], 3\.0, tl\.float32\))", r"\1 = libdevice.copysign(\2, \2 * -0.0)"
    assert verdict_on(graph, text=edit).verdict == ("same" if drops else "differs")


@pytest.mark.parametrize(("helper", "output"), [("bucketize", "output 0"), ("frexp", "output 1")])
def test_the_helpers_of_torch_2_11_are_wrong_for_a_nan(compiled, monkeypatch, helper, output):
    others = {
        name: function
        for name, function in old_helpers._CORRECTIONS.items()
        if ("frexp" in name) == (helper == "frexp")
    }
    monkeypatch.setattr(old_helpers, "_CORRECTIONS", others)
    monkeypatch.setattr(old_helpers, "_LAST_TRITON", (0, 0))
    assert verdict_on(compiled("searches")[0]).verdict == "same"
    monkeypatch.setattr(old_helpers, "_LAST_TRITON", FUTURE)
    assert verdict_on(compiled("searches")[0]).wrong.output == output


def test_a_sum_may_not_drop_a_nan_though_other_terms_are_infinite(compiled):
    edit = r"tl\.sum\((\w+), 1\)", r"tl.sum(tl.where(\1 == \1, \1, 0.0), 1)"
    assert verdict_on(compiled("sums")[0], text=edit).wrong.expected == "nan"


def test_an_operator_that_drops_its_operand_is_at_fault_and_not_the_operand(compiled):
    wrong = verdict_on(compiled("variance_of_one")[0]).wrong
    assert (wrong.operator, wrong.expected) == ("aten.var", "nan")


def test_a_foreach_call_reads_its_own_updates_only_if_the_model_asks_for_that(compiled):
    verdict = verdict_on(compiled("adds_in_turn")[0])
    assert verdict.verdict == "unknown" and "`_foreach_` call reads another" in verdict.reason
    assert verdict_on(compiled("adds_at_once")[0]).wrong.graph_pass == "reinplace_inplaceable_ops"


def test_a_load_out_of_bounds_is_not_the_same_although_no_result_needs_it(compiled):
    verdict = verdict_on(
        compiled("harmless_cast")[0], text=(r"(tl\.load\(.*), r0_mask & xmask", r"\1, r0_mask | xmask")
    )
    assert verdict.verdict == "unknown" and "a load is out of bounds" in verdict.reason


def test_float32_on_the_way_to_a_float64_result_is_a_loss_of_precision(compiled):
    edit = r"(tmp\d+) = (tl\.broadcast_to\(tmp0, \[XBLOCK, R0_BLOCK\]\))", r"\1 = \2.to(tl.float32).to(tl.float64)"
    assert verdict_on(compiled("float64")[0], text=edit).verdict == "differs"


def test_a_wrong_comparison_among_ties_is_not_taken_for_rounding(compiled):
    wrong = verdict_on(compiled("above_the_mean")[0], text=(r"(tmp\d+) > (tmp\d+)", r"\1 >= \2")).wrong
    assert wrong.actual == 1.5


def test_only_a_factor_that_is_saved_may_leave_out_a_nan(compiled):
    forward = compiled("norms")[0]
    wrapper = edited(forward, text=(r"rsqrt\((\w+)\)", r"rsqrt(tl.where(\1 == \1, \1, 1.0))"))
    assert check_graph(wrapper).verdict == "same"
    # With these names for its inputs it is a graph for inference, whose outputs are all the user's.
    renamed = dict.fromkeys(("text", "graph", "given_graph"), (r"primals_(\d)", r"arg\1_1"))
    assert check_graph(edited(wrapper, **renamed)).wrong.expected == "nan"
    assert verdict_on(forward, text=(r"\.rsqrt\(", ".sqrt(")).verdict == "differs"


@pytest.mark.parametrize(
    ("old", "new", "operator", "kernel", "code"),
    [
        (r"\(19 \+ \(\(-1\)\*x0\)", "(0 + ((1)*x0)", "prims.rev", "flip", "x.flip(1) + y"),
        (r"libdevice\.tanh", "libdevice.atan", "aten.tanh", "flip", "flipped.tanh()"),
        (r"triton_helpers\.max2", "triton_helpers.min2", "aten.amax", "amax", "product.amax(1)"),
        (r"\b3\.0\b", "3.001", "aten.mul", "amax", "product.amax(1)"),
        (r"\(arg1_1, \(20, 9\), \(1, 20\)", "(arg1_1, (20, 9), (9, 1)", "aten.mm", None, "flipped.tanh()"),
    ],
)
def test_a_wrong_kernel_is_traced_to_its_operator(compiled, old, new, operator, kernel, code):
    wrong = verdict_on(compiled("three_kernels")[0], text=(old, new)).wrong
    assert (wrong.stage, wrong.operator, wrong.switch) == ("codegen", operator, None)
    assert kernel in wrong.kernel if kernel else wrong.kernel is None
    assert code in wrong.user_source and wrong.expected != wrong.actual


def test_a_pattern_that_changes_the_result_is_told_from_the_code_generation(compiled):
    wrong = verdict_on(compiled("three_kernels")[0], given_graph=(r"aten\.tanh", "aten.sin")).wrong
    assert (wrong.stage, wrong.operator, wrong.switch) == ("post-grad", "aten.sin", "pattern_matcher = False")


def test_a_write_in_place_that_comes_too_early_has_no_switch(compiled):
    """The edit of the post-grad graph says what the stage is. That of the wrapper only makes it differ."""
    graph = compiled("updates")[0]
    edits = {"graph": (r"aten\.index_put\.", "aten.index_put_."), "text": (r"\b2\.0\b", "2.5")}
    wrong = verdict_on(graph, **edits).wrong
    assert (wrong.stage, wrong.operator, wrong.switch) == ("post-grad", "aten.index_put_", None)
    assert wrong.graph_pass == "reinplace_inplaceable_ops"


def test_a_mutated_input_is_compared(compiled):
    wrong = verdict_on(compiled("updates")[0], text=(r"\b3\.0\b", "4.0")).wrong
    assert wrong.output.startswith("input ") and wrong.actual == pytest.approx(wrong.expected * 4 / 3)


def test_a_wrong_update_of_a_view_is_placed_in_its_base(compiled):
    wrong = verdict_on(compiled("updates_a_view")[0], text=(r"(tl\.store\(.*128.*\), )(tmp\d+)", r"\1-\2")).wrong
    assert wrong.output.startswith("input ") and wrong.kernel


def test_without_the_post_grad_graph_the_stage_stays_open(compiled):
    wrong = verdict_on(compiled("three_kernels")[0], text=(r"\b3\.0\b", "4.0"), graph=(r"(?s).+", "")).wrong
    assert (wrong.stage, wrong.operator) == ("inductor", "aten.mul")


def test_a_cast_that_the_result_depends_on_is_a_finding_of_its_own_kind(compiled):
    wrong = verdict_on(compiled("casts")[0]).wrong
    assert (wrong.kind, wrong.operator, wrong.actual) == ("cast", "prims.convert_element_type", 0)


def test_a_backward_graph_is_fed_by_its_forward_graph(compiled):
    backward = compiled("pooling")[1]
    assert verdict_on(backward, text=(r"tl_math\.cos", "tl_math.sin")).verdict == "differs"
    alone = check_graph(backward.wrapper)
    assert alone.verdict == "unknown" and "its forward graph was not found" in alone.reason


def test_a_wrong_operand_of_attention_differs(compiled):
    wrong = verdict_on(compiled("attention")[0], text=(r"tl_math\.sin", "tl_math.cos")).wrong
    assert wrong.operator == "aten.sin"


def test_a_deep_model_in_float16_neither_overflows_nor_is_all_nan(compiled):
    wrong = verdict_on(compiled("deep")[0], text=(r"\b0\.375\b", "0.75")).wrong
    assert (wrong.operator, wrong.inputs) == ("aten.add", "floats around zero")


def test_a_kernels_own_random_numbers_are_compared(compiled):
    assert verdict_on(compiled("random")[0], text=(r"\b1\.1111\d*", "1.5")).verdict == "differs"


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [("generator", r"\b1\.0\b", "2.0", "torch's generator"), ("constants", r"\btmp8 \* ", "tmp8 + ", "small constant")],
)
def test_a_difference_that_rests_on_a_presumption_is_unknown(compiled, name, old, new, reason):
    verdict = verdict_on(compiled(name)[0], text=(old, new))
    assert verdict.verdict == "unknown" and reason in verdict.reason


def test_a_large_graph_is_refused_at_once_unless_it_is_dynamic(compiled):
    refused, shrunk = verdict_on(compiled("large")[0]), verdict_on(compiled("large_dynamic")[0])
    assert refused.verdict == "unknown" and "dynamic=True" in refused.reason
    assert shrunk.verdict == "same" and all(size < 100 for sizes in shrunk.samples.sizes for size in sizes.values())


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("torch.ops.aten.from_file.default({path!r}, True, 8)", "aten.from_file is not among the operators"),
        ("torch.ops.mine.tanh.default(add)", "mine.tanh is a custom operator"),
        ("open({path!r}, 'w')", "the graph calls open"),
        ("add.tofile({path!r})", "the graph calls Tensor.tofile"),
        ("torch.ops.aten.tanh.default(open({path!r}, 'w'))", "an argument that is not understood"),
        ("torch.ops.aten.tanh.__init__(add)", "has no such operator"),
        ("torch.ops.aten.tanh.out(add, out = add)", "has no such operator"),
        ("torch.ops.aten.tanh.default()", "torch refuses the graph's node tanh"),
        ("torch.ops.aten.tanh.default(add", "could not be read"),
        ("7 ** 99999999999", "to something other than sizes"),
    ],
)
def test_the_graphs_text_is_never_executed(compiled, tmp_path, call, reason):
    path = tmp_path / "made"
    edit = r"torch\.ops\.aten\.tanh\.default\(add\)", call.format(path=str(path))
    verdict = verdict_on(compiled("three_kernels")[0], given_graph=edit)
    assert (verdict.verdict, verdict.is_our_fault) == ("unknown", False) and reason in verdict.reason
    assert not path.exists()


def test_subgraphs_that_share_subgraphs_are_each_looked_at_once(compiled):
    """There are 2**60 paths through them."""
    body = "class {}{}(M):\n def forward(self):\n  a = self.a{next}\n  b = self.b{next}\n  return ()\n"
    layers = "".join(body.format(side, layer, next=layer + 1) for layer in range(60) for side in "ab")
    edit = r"(?s)(tanh = torch.*)", rf"a = self.a0\n    \1\n{layers}"
    assert verdict_on(compiled("three_kernels")[0], given_graph=edit).verdict == "same"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on memory")
def test_a_graph_past_the_workers_memory_costs_only_its_own_verdict(compiled):
    graph = compiled("three_kernels")[0]
    huge = f"huge = torch.ops.aten.full.default([{limits.REFERENCE_BYTES}], 1.0)\n    tanh = "
    subjects = [Subject(edited(graph, given_graph=("tanh = (?=torch)", huge))), Subject(graph.wrapper)]
    verdicts = dict(check_graphs(subjects, (), jobs=1))
    assert "takes more than 8 GB" in verdicts[0].reason and verdicts[0].may_change
    assert verdicts[1].verdict == "same"
