"""All that a caller sees of an output counts, and so does the slot that an input comes from."""

import pytest
from commands import json_of
from paths import FIXTURES
from values.compare.wrappers import edited, pointwise, typed, verdict_on

COPY = edited(pointwise("tmp5 = tmp0"), "del arg0_1", "pass")
ALLOCATION, RETURN = "empty_strided_cuda((210, 45), (45, 1)", "return (buf0, )"
ON_THE_HOST = "empty_strided_cpu((210, 45), (45, 1), torch.float32)"
OWN = "in memory of its own"
SCORER = (FIXTURES / "cpp/torch-2.14.1/scorer.wrapper.cpp").read_text()


def returning(values):
    return edited(COPY, RETURN, f"return ({values}, )")


def strided(rows, columns):
    store = f"out_ptr0 + x2 // 45 * {rows} + x0 * {columns}"
    return edited(COPY, ALLOCATION, f"empty_strided_cuda((210, 45), ({rows}, {columns})", "out_ptr0 + (x2)", store)


CHANGES = {
    "type": (COPY, returning("buf0.view(torch.int32)"), "float32[210, 45]", "int32[210, 45]"),
    "shape": (COPY, returning("buf0.view(9450)"), "float32[210, 45]", "float32[9450]"),
    "device": (COPY, returning(f"{ON_THE_HOST}.copy_(buf0)"), "on cuda:0", "on cpu"),
    "strides": (COPY, strided(1, 210), "of strides [45, 1]", "of strides [1, 210]"),
    "none": (returning("buf0, arg0_1"), returning("None, arg0_1"), "float32[210, 45]", "None"),
    "absent": (returning("buf0, arg0_1"), COPY, "float32[210, 45]", "absent"),
    "an input": (COPY, returning("arg0_1"), OWN, "in the memory of input arg0_1"),
    "an output": (returning("buf0, buf0.clone()"), returning("buf0, buf0"), OWN, "in the memory of output 0"),
}  # fmt: skip


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_the_interface_differs(tmp_path, change):
    before, after, *shown = CHANGES[change]
    witness = verdict_on(tmp_path, before, after)["witness"]
    assert [witness["kind"], witness["before"], witness["after"]] == ["interface", *shown]


def test_padding_is_no_difference(tmp_path):
    assert verdict_on(tmp_path, COPY, strided(64, 1))["verdict"] == "same"


def test_outputs_may_be_cut_from_one_buffer_if_they_do_not_overlap(tmp_path):
    left, right = (f"reinterpret_tensor({{}}, (210, 20), (45, 1), {start})" for start in (0, 20))
    together, apart = (returning(f"{left.format('buf0')}, {right.format(base)}") for base in ("buf0", "buf0.clone()"))
    assert verdict_on(tmp_path, together, apart)["verdict"] == "same"


def test_the_layout_of_what_may_only_be_saved_is_not_accused(tmp_path):
    def forward(text):
        return edited(text, RETURN, "return (arg0_1, buf0, )", "arg0_1", "primals_1")

    assert "of strides [1, 210] after" in verdict_on(tmp_path, forward(COPY), forward(strided(1, 210)))["reason"]


def test_an_assert_of_another_layout_stops_the_run(tmp_path):
    after = edited(COPY, RETURN, f"assert_size_stride(buf0, (210, 45), (1, 210))\n        {RETURN}")
    assert verdict_on(tmp_path, COPY, after)["witness"]["after"] == "stops: a check of sizes and strides fails"


def test_a_view_of_another_type_is_followed(tmp_path):
    def low_halves(body, returned):
        return edited(typed(body, "int32"), RETURN, f"return ({returned}, )")

    viewed = low_halves("tmp5 = tmp0", "reinterpret_tensor(buf0.view(torch.int16), (210, 45), (90, 2), 0).clone()")
    assert verdict_on(tmp_path, viewed, edited(viewed, "tmp5 = tmp0", "tmp5 = tmp0 & 65535"))["verdict"] == "same"
    whole = low_halves("tmp5 = tmp0", "buf0.view(torch.int16)")
    witness = verdict_on(tmp_path, whole, edited(whole, "tmp5 = tmp0", "tmp5 = tmp0 & 65535"))["witness"]
    assert witness["element"][1] % 2 == 1 and witness["compared"] == 210 * 90


def test_complex_numbers_are_compared_by_their_parts(tmp_path):
    def as_complex(body):
        return edited(pointwise(body), RETURN, "return (buf0.view(9450).view(torch.complex64), )")

    before = as_complex("tmp5 = tmp0 * 2.0")
    assert verdict_on(tmp_path, before, as_complex("tmp5 = tmp0 + tmp0"))["verdict"] == "same"
    assert verdict_on(tmp_path, before, as_complex("tmp5 = tmp0 * (2 - x2 % 2 * 4)"))["witness"]["element"][1] == 1


def cpp_verdict(folder, before, after):
    paths = folder / "before.wrapper.cpp", folder / "after.wrapper.cpp"
    for path, text in zip(paths, (before, after), strict=True):
        path.write_text(text)
    (verdict,) = json_of("diff", "--values", *paths)["values"]
    return verdict


def test_a_cpp_constant_is_the_one_in_its_slot(tmp_path):
    other_shape = edited(SCORER, "function_head_bias = constants_->at(3)", "function_head_bias = constants_->at(1)")
    assert cpp_verdict(tmp_path, SCORER, other_shape)["verdict"] != "same"
    renumbered = SCORER
    for spelling in ("constants_info_[{}]", "constants_->at({})"):
        one, three = spelling.format(1), spelling.format(3)
        renumbered = edited(renumbered, one, "ONE", three, one, "ONE", three)
    assert cpp_verdict(tmp_path, SCORER, renumbered)["verdict"] != "differs"


def test_a_change_to_cpp_that_the_graph_does_not_show_is_unknown(tmp_path):
    verdict = cpp_verdict(
        tmp_path, SCORER, edited(SCORER, "    inputs.clear();", "    inputs.clear();\n    printf(1);")
    )
    assert verdict["reason"].endswith("is not modelled: printf(1);")
