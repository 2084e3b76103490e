"""What `diff --values` says of one pair."""

import math

import pytest
from commands import json_of
from paths import FIXTURES
from values.compare.wrappers import edited, fixture, line_of, pointwise, verdict_on

from tritonlint import limits
from tritonlint.values.compare.interface import Interface
from tritonlint.values.compare.valid_inputs import known_ranges
from tritonlint.values.compare.wrappers import wrappers_in
from tritonlint.values.evaluate.valid_values import bit_of

PRODUCT = pointwise("tmp5 = tmp0 * tmp1")
SELECT = "tmp5 = tl.where(a, b, tmp1)"
KINDS = (
    "block_pointers cat_pad combo cond conv_template cooperative_reduction dynamic foreach indirect looped_reduction "
    "mm_template scan split_scan tensor_descriptors unbacked upsample user_kernel"
)


def test_a_witness_has_the_element_its_values_the_line_and_the_inputs_read(tmp_path):
    after = edited(PRODUCT, "xindex % 45", "xindex % 44")
    verdict = verdict_on(tmp_path, PRODUCT, after)
    witness = verdict["witness"]
    row, column = witness["element"]
    assert (verdict["verdict"], verdict["basis"], witness["output"]) == ("differs", "samples", "output 0")
    assert witness["before"] != witness["after"]
    assert witness["differing"] == sum(at % 45 != at % 44 for at in range(9450))
    assert witness["parting"] == {
        "side": "after",
        "path": str(tmp_path / "after.py"),
        "line": line_of(after, "xindex % 44"),
        "source": "x0 = (xindex % 44)",
        "kernel": "triton_poi_fused_mul_sub_tanh_0",
        "launch_line": line_of(after, ".run("),
    }
    reads = {side: {read["input"]: read["first"] for read in witness["reads"][side]} for side in ("before", "after")}
    assert reads["before"] == {"arg0_1": [[row, column]], "arg1_1": [[column]]}
    assert reads["after"] == {"arg0_1": [[row, column]], "arg1_1": [[(45 * row + column) % 44]]}


def test_kernels_of_other_names_part_at_the_first_new_value(tmp_path):
    before = pointwise("tmp2 = tmp0 * tmp1; tmp3 = tmp2 + tmp0; tmp5 = tmp3 * tmp3")
    after = edited(before, "tmp2 + tmp0", "tmp2 - tmp0", "tanh_0", "tanh_7")
    assert verdict_on(tmp_path, before, after)["witness"]["parting"]["source"] == "tmp3 = tmp2 - tmp0"


@pytest.mark.parametrize(
    ("before", "after", "side", "source"),
    [
        (
            f"b = 3 * tmp0; a = tmp0 < tmp1; {SELECT}",
            f"b = 3 * tmp0; a = tmp0 > tmp1; {SELECT}",
            "after",
            "a = tmp0 > tmp1",
        ),
        ("a = tl.maximum(tmp0, 0.25); tmp5 = a", "tmp5 = tmp0", "before", "a = tl.maximum(tmp0, 0.25)"),
        ("k = 0.25; tmp5 = tmp0 * k", "k = 0.75; tmp5 = tmp0 * k", "after", "k = 0.75"),
        ("a = tmp0 + tmp0; tmp5 = a * tmp1", "xnumel = 7; a = 2 * tmp0; tmp5 = a / tmp1", "after", "tmp5 = a / tmp1"),
    ],
)
def test_they_part_at_the_first_operation_whose_value_differs(tmp_path, before, after, side, source):
    parting = verdict_on(tmp_path, pointwise(before), pointwise(after))["witness"]["parting"]
    assert (parting["side"], parting["source"]) == (side, source)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("looped_reduction", "r0_index < r0_numel", "r0_index < r0_numel - 1"),
        ("dynamic", "r0_1 + ks0*x0", "r0_1 + (ks0 - 1)*x0"),
        ("in_place", "0.9,", "0.9001,"),
        ("indirect", "tmp2 = tmp0 + tmp1", "tmp2 = tmp0 + tmp1 - 1 + (tmp0 == -30)"),
        ("indirect", "tl.atomic_add(", "tl.atomic_max("),
        ("indirect", "triton_poi_fused_new_zeros_0.run(buf0, 720, stream=raw_stream0)", "pass"),
        ("split_scan", "roffset == 0", "roffset >= 0"),
        ("mm_template", "acc += tl.dot(", "acc = tl.dot("),
        ("pointwise", "buf0, 9450,", "buf0, 4000,"),
    ],
)
def test_an_edit_differs(tmp_path, name, old, new):
    assert verdict_on(tmp_path, fixture(name), edited(fixture(name), old, new))["verdict"] == "differs"


@pytest.mark.parametrize("name", KINDS.split())
def test_two_releases_compute_the_same(tmp_path, monkeypatch, name):
    monkeypatch.setattr("tritonlint.values.compare.proof.graph_forms.have_one_form", lambda *_: False)
    monkeypatch.setattr("tritonlint.values.compare.deciding._ENOUGH_WORK", 10**7)
    verdict = verdict_on(tmp_path, fixture(name, "2.11.0"), fixture(name) + "\nchanged = 1\n")
    assert (verdict["verdict"], verdict["basis"], verdict["reason"]) == ("same", "samples", None)


def test_a_cpp_wrapper_is_compared_with_a_python_one():
    python, cpp = (FIXTURES / f"cpp/torch-2.14.1/scorer{suffix}" for suffix in (".py", ".wrapper.cpp"))
    assert [pair["verdict"] for pair in json_of("diff", "--values", python, cpp)["values"]] == ["same"]


def test_names_order_and_hints_do_not_matter_to_a_proof(tmp_path):
    before = pointwise("tmp2 = tmp0 * tmp1; tmp3 = tmp0 - tmp1; tmp5 = tmp2 / tmp3")
    after = pointwise("b = tmp0 - tmp1; unused = b * b; a = tmp1 * tmp0; tmp5 = a / b")
    verdict = verdict_on(tmp_path, before, edited(after, ", eviction_policy='evict_last'", "", "buf0", "buf7"))
    assert (verdict["verdict"], verdict["basis"]) == ("same", "proof")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tmp5 = tmp0 - tmp1", "tmp5 = tmp1 - tmp0"),
        ("a = tmp0; b = a * 2; a = tmp1; tmp5 = a + b", "a = tmp0; a = tmp1; b = a * 2; tmp5 = a + b"),
        (
            "tmp5 = tl.load(in_ptr0 + x2, xmask); tl.store(in_ptr0 + x2, tmp1, xmask)",
            "tl.store(in_ptr0 + x2, tmp1, xmask); tmp5 = tl.load(in_ptr0 + x2, xmask)",
        ),
        ("a = -7; tmp5 = tmp0 * (a // 2)", "a: tl.constexpr = -7; tmp5 = tmp0 * (a // 2)"),
        ("tmp5 = (tmp0 < tmp1).to(tl.float32)", "tmp5 = (tmp0 <= tmp1).to(tl.float32)"),
        ("tmp5 = tmp0 * 0.53125 + tmp1", "tmp5 = tmp0 * 0.53125 + tmp1 + tmp0 * 0.01"),
        ("tmp5 = tl.rand(1, x2)", "tmp5 = tl.rand(1, x0)"),
    ],
)
def test_lookalikes_differ(tmp_path, before, after):
    assert verdict_on(tmp_path, pointwise(before), pointwise(after))["verdict"] == "differs"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tmp5 = tmp0 / 3.0 - tmp1", "tmp5 = tmp0 * 0.3333333333333333 - tmp1"),
        ("tmp5 = tmp0 * 0.1 + tmp1", "tmp5 = tmp0 * 0.10009765625 + tmp1"),
        ("tmp5 = tmp0 * 0 * tmp1", "tmp5 = (tmp0 / 7.0 + tmp1) * 7.0 - tmp0 - 7.0 * tmp1"),
        ("tmp5 = tl.sin(x2.to(tl.float32) * 0.3) * tmp0", "tmp5 = tl.sin(x2.to(tl.float32) * 3.0 / 10.0) * tmp0"),
        ("tmp5 = libdevice.nextafter(tmp0 * 2.0, tmp0)", "tmp5 = libdevice.nextafter(tmp0 + tmp0, tmp0)"),
    ],
)
def test_rounding_is_no_difference(tmp_path, before, after):
    verdict = verdict_on(tmp_path, pointwise(before), pointwise(after))
    assert (verdict["verdict"], verdict["basis"]) == ("same", "samples")


UNKNOWNS = {
    "tl.mystery is not evaluated": (PRODUCT, pointwise("tmp5 = tl.mystery(tmp0)")),
    "nextafter is not modelled": (PRODUCT, pointwise("tmp5 = libdevice.nextafter(tmp0, tmp0)")),
    "after, line": (PRODUCT, edited(PRODUCT, "del arg0_1", "torch.scramble.me(buf0)")),
    "returns 2 values and the other 1": (
        edited(PRODUCT, "return (buf0, )", "return (buf0, buf0, )"),
        pointwise("tmp5 = tmp0 * tmp1; tl.store(in_ptr0 + x2, tmp5, xmask)"),
    ),
    "arg0_1 is float32[210, 45] before and float32[211, 45] after": (PRODUCT, edited(PRODUCT, "210", "211")),
    "a store is out of bounds": (PRODUCT, edited(PRODUCT, "tmp5, xmask)", "tmp5, None)")),
    "NaN on both": (pointwise("tmp5 = tl.log(-1 - tmp0 * tmp0)"), pointwise("tmp5 = tl.sqrt(-1 - tmp1 * tmp1)")),
    "other random numbers": (
        pointwise("tmp5 = tl.rand(1, x2) * tmp0"),
        pointwise("tmp5 = triton_helpers.rand4x(1, x2, XBLOCK) * tmp0"),
    ),
    "rounding decides": (
        pointwise("tmp5 = (x2.to(tl.float32) * 0.21).to(tl.int32) % 2 * tmp0"),
        pointwise("tmp5 = (x2 * 21 // 100) % 2 * tmp0"),
    ),
}


@pytest.mark.parametrize("reason", UNKNOWNS)
def test_what_is_not_modelled_is_unknown(tmp_path, reason):
    verdict = verdict_on(tmp_path, *UNKNOWNS[reason])
    assert (verdict["verdict"], verdict["basis"], verdict["witness"]) == ("unknown", None, None)
    assert reason in verdict["reason"]


def test_another_generator_hides_no_other_difference(tmp_path):
    before, after = UNKNOWNS["other random numbers"]
    assert "rand4x" in verdict_on(tmp_path, before, edited(after, ") * tmp0", ") * tmp1"))["witness"]["assumes"]


def test_seeds_that_are_drawn_in_another_order_are_no_difference(tmp_path):
    def drawing(*names):
        draws = "".join(
            f"{name} = empty_strided_cuda((45, ), (1, ), torch.int64); "
            f"aten.randint.low_out(-9223372036854775808, 9223372036854775807, [45], out={name}); "
            for name in names
        ).replace("; ", "\n            ")
        return edited(PRODUCT, "del arg0_1", f"{draws}del arg0_1", "return (buf0, )", "return (buf0, buf1, buf2, )")

    verdict = verdict_on(tmp_path, drawing("buf1", "buf2"), drawing("buf2", "buf1"))
    assert (verdict["verdict"], "seeds in another order" in verdict["reason"]) == ("unknown", True)


def test_values_saved_in_another_order_are_no_difference_but_the_first_output_counts(tmp_path):
    def forward(text, returned):
        return edited(text, "del arg0_1", "pass", "return (buf0, )", f"return ({returned})", "arg0_1", "primals_1")

    before = forward(PRODUCT, "buf0, primals_1, buf0")
    assert verdict_on(tmp_path, before, forward(PRODUCT, "buf0, buf0, primals_1"))["verdict"] == "unknown"
    assert verdict_on(tmp_path, before, forward(pointwise("tmp5 = tmp0 + tmp1"), "buf0, "))["verdict"] == "differs"


def test_inputs_that_another_release_lists_in_another_order_are_not_accused(tmp_path):
    def swapped(text):
        return edited(text, "arg0_1, arg1_1, arg2_1 = args", "arg0_1, arg2_1, arg1_1 = args")

    assert (
        "different orders" in verdict_on(tmp_path, fixture("indirect", "2.1.2"), swapped(fixture("indirect")))["reason"]
    )
    assert verdict_on(tmp_path, fixture("indirect"), swapped(fixture("indirect")))["verdict"] == "differs"


def test_releases_that_spell_kernels_alike_are_told_apart_by_their_triton(tmp_path):
    before = edited(fixture("dynamic"), "arg2_1", "primals_3", "return (", "return (s77, s27, ")
    after = edited(before, "return (s77, s27, ", "return (s27, s77, ")
    assert verdict_on(tmp_path, before, after)["verdict"] == "differs"
    assert (
        "44 before and 1300 after" in verdict_on(tmp_path, before, edited(after, "_hash': '", "_hash': '0"))["reason"]
    )


def with_integer_row(body):
    text = edited(pointwise(body), "'in_ptr1': '*fp32'", "'in_ptr1': '*i8'")
    return edited(text, "(1, ), device='cuda:0', dtype=torch.float32", "(1, ), device='cuda:0', dtype=torch.int8")


@pytest.mark.parametrize(("checked", "verdict"), [("tl.where(kept, tmp1, 0)", "differs"), ("tmp1", "same")])
def test_an_index_to_ignore_is_tried_if_it_is_valid(tmp_path, checked, verdict):
    check = f"kept = tmp1 != -100; at = {checked}; tl.device_assert(((0 <= at) & (at < 9)) | ~xmask)"
    before = with_integer_row(f"{check}; tmp5 = tl.where(kept, tmp0, 0.0)")
    assert verdict_on(tmp_path, before, edited(before, "tmp0, 0.0)", "tmp0, 1.0)"))["verdict"] == verdict


def test_saved_offsets_never_point_into_padding(tmp_path):
    def backward(*conditions):
        asserts = "".join(
            f"tl.device_assert(({claim}) | ~xmask); " for claim in ("(0 <= tmp1) & (tmp1 < 3)", *conditions)
        )
        return edited(with_integer_row(asserts + "tmp5 = tmp0 * tmp1"), "arg0_1", "tangents_1")

    assert verdict_on(tmp_path, backward(), backward("(x0 + tmp1 >= 1) & (x0 + tmp1 <= 45)"))["verdict"] == "same"
    assert verdict_on(tmp_path, backward(), backward("x0 + tmp1 <= 44"))["verdict"] == "differs"


def test_flex_attention_gets_a_valid_block_mask():
    (wrapper,), _ = wrappers_in(str(FIXTURES / "releases/torch-2.11.0/flex_attention_with_jumps.py"))
    program, _ = wrapper.read()
    bounds = known_ranges(Interface.of(program.graph, program.graph), program).bounds
    assert bounds == {bit_of(3): 5, bit_of(4): 6, bit_of(5): 6, bit_of(6): 5}


@pytest.mark.parametrize(("name", "verdict"), [("relu", "same"), ("primals_1", "differs")])
def test_a_backward_graph_may_overwrite_what_was_saved_for_it(tmp_path, name, verdict):
    before = edited(PRODUCT, "del arg0_1", "pass", "arg0_1", name, "arg1_1", "tangents_1")
    after = edited(before, "tangents_1, buf0,", f"tangents_1, {name},", "return (buf0", f"return ({name}")
    assert verdict_on(tmp_path, before, after)["verdict"] == verdict


def test_unwritten_memory_is_poison_unless_it_is_dropped(tmp_path):
    stale = "stale = tl.load(out_ptr0 + x2, xmask); "
    witness = verdict_on(tmp_path, PRODUCT, pointwise(stale + "tmp5 = tmp0 * tmp1 + 0.0 * stale"))["witness"]
    assert witness["after"] == "undefined" and math.isfinite(witness["before"])
    dropped = pointwise(stale + "tmp5 = tl.where(x2 < 0, stale, tmp0 * tmp1)")
    assert verdict_on(tmp_path, PRODUCT, dropped)["verdict"] == "same"


def test_a_mutated_input_is_an_output(tmp_path):
    after = pointwise("tmp5 = tmp0 * tmp1; tl.store(in_ptr0 + x2, tmp5, x2 == 50)")
    witness = verdict_on(tmp_path, PRODUCT, after)["witness"]
    assert (witness["output"], witness["element"], witness["differing"]) == ("input arg0_1", [1, 5], 1)


def test_a_result_that_rests_on_the_order_of_programs_differs(tmp_path):
    shift = edited(PRODUCT, "in_ptr0 + (x2)", "in_ptr0 + (x2 + 1) % 9450", "return (buf0, )", "return (arg0_1, )")
    before = edited(shift, "del arg0_1", "arg0_1.copy_(buf0)")
    after = edited(shift, "arg1_1, buf0,", "arg1_1, arg0_1,", "del arg0_1", "pass")
    assert verdict_on(tmp_path, before, after)["verdict"] == "differs"


def test_an_assert_that_only_after_fails_differs(tmp_path):
    after = edited(fixture("indirect"), "tmp4 < 30)", "tmp4 < 20)")
    witness = verdict_on(tmp_path, fixture("indirect"), after)["witness"]
    assert witness["after"] == "stops: a device assert fails"
    assert "tmp4 < 20" in witness["parting"]["source"]


def test_an_unknown_operator_is_one_function_on_both_sides(tmp_path):
    def calling(body, arguments="buf0, 2"):
        call = f"buf1 = torch.ops.mine.mix.default({arguments})\n        assert_size_stride(buf1, (7, 3), (3, 1))"
        return edited(pointwise(body), "return (buf0, )", f"{call}\n        return (buf1, )")

    before = calling("tmp5 = tmp0 * 2.0")
    assert verdict_on(tmp_path, before, calling("tmp5 = tmp0 + tmp0"))["verdict"] == "same"
    assert "operands differ" in verdict_on(tmp_path, before, calling("tmp5 = tmp0 * 3.0"))["reason"]
    assert "no such call" in verdict_on(tmp_path, before, calling("tmp5 = tmp0 * 2.0", "buf0, 3"))["reason"]


def test_a_kernel_that_never_ends_is_unknown(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EVALUATION_WORK", 10**7)
    monkeypatch.setattr(limits, "SAMPLING_WORK", 10**7)
    after = edited(PRODUCT, "    tl.store(", "    while xnumel > 0:\n        tmp5 += 0.0\n    tl.store(")
    assert verdict_on(tmp_path, PRODUCT, after)["verdict"] == "unknown"
