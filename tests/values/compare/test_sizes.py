"""`diff --values` on large tensors, and at other sizes than the example's."""

import shutil
from dataclasses import replace

import pytest
from commands import json_of
from paths import FIXTURES
from values.compare.wrappers import edited, fixture, pointwise, verdict_on

from tritonlint import limits
from tritonlint.values.compare import deciding
from tritonlint.values.compare.trials import Trial
from tritonlint.values.compare.wrapper_side import WrapperSide
from tritonlint.values.evaluate import deferring  # noqa: F401  # so that it keeps its own limit when a test lowers another

PRODUCT = pointwise("tmp5 = tmp0 * tmp1")


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_kernel_is_compared_with_an_extern_product(tmp_path, monkeypatch, is_whole):
    def calling(call):
        start, end = PRODUCT.index("buf0 = empty"), PRODUCT.index("            del arg0_1")
        return f"{PRODUCT[:start]}buf0 = empty_strided_cuda((210, 1), (1, 1), torch.float32); {call}\n{PRODUCT[end:]}"

    extern = calling("extern_kernels.mm(arg0_1, reinterpret_tensor(arg1_1, (45, 1), (1, 1), 0), out=buf0)")
    term = "tl.load(in_ptr0 + 45*x2 + k, xmask) * tl.load(in_ptr1 + k)"
    kernel = edited(
        calling("triton_poi_fused_mul_sub_tanh_0.run(arg0_1, arg1_1, buf0, 210, stream=get_raw_stream(0))"),
        *("tmp5 = tmp0 * tmp1", f"tmp5 = tmp0 * 0.0\n    for k in range(45):\n        tmp5 += {term}"),
        *("xnumel = 9450", "xnumel = 210"),
    )
    monkeypatch.setattr(limits, "HELD_CELLS", 1000 if is_whole else 200)
    assert verdict_on(tmp_path, extern, kernel)["samples"]["every_element"] == is_whole
    assert verdict_on(tmp_path, extern, edited(kernel, "range(45)", "range(44)"))["verdict"] == "differs"


@pytest.mark.parametrize("name", ["tiled", "indirect", "looped_reduction", "cat_pad", "in_place", "upsample"])
def test_sampled_elements_are_those_of_a_whole_run(tmp_path, monkeypatch, name):
    """One side is evaluated whole, and the other pulls each element through the programs that may write it."""
    run = WrapperSide.run
    monkeypatch.setattr(
        WrapperSide, "run", lambda side, case, mode: run(side, replace(case, is_sparse=side.number == 1), mode)
    )
    monkeypatch.setattr(deciding, "Trial", lambda pair, plan, _: Trial(pair, plan, is_sparse=True))
    monkeypatch.setattr("tritonlint.values.compare.proof.graph_forms.have_one_form", lambda *_: False)
    verdict = verdict_on(tmp_path, fixture(name), fixture(name) + "\nchanged = 1\n")
    assert (verdict["verdict"], verdict["samples"]["every_element"]) == ("same", False)


def test_a_tensor_of_over_2_to_the_31_elements_is_sampled(tmp_path):
    rows = 50_000_000
    sized = edited(PRODUCT, "210", str(rows), "9450", str(45 * rows), "16384", str(2**32), "'i32'", "'i64'")
    before = edited(sized, "tl.program_id(0)", "tl.program_id(0).to(tl.int64)")
    same = verdict_on(tmp_path, before, edited(before, "(xindex % 45)", "xindex - xindex // 45 * 45"))
    assert (same["verdict"], same["samples"]["every_element"]) == ("same", False)

    wrapped = edited(before, "in_ptr0 + (x2)", "in_ptr0 + x2 % 2147483648")
    witness = verdict_on(tmp_path, before, wrapped)["witness"]
    row, column = witness["element"]
    assert witness["reads"]["after"][0]["first"] == [list(divmod(45 * row + column - 2**31, 45))]

    one_left_out = edited(before, "tmp5, xmask)", "tmp5, xmask & (xindex != 1234567890))")
    witness = verdict_on(tmp_path, before, one_left_out)["witness"]
    assert (witness["element"], witness["after"]) == (list(divmod(1234567890, 45)), "undefined")


def test_an_output_that_only_before_writes_differs_even_if_it_is_too_costly_to_compute(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "HELD_CELLS", 1000)
    monkeypatch.setattr(limits, "OPERAND_CELLS", 1000)
    total = "buf1 = empty_strided_cuda((45, ), (1, ), torch.float32); buf1.copy_(buf0.sum(dim=0)); return (buf1, )"
    before = edited(PRODUCT, "return (buf0, )", total)
    witness = verdict_on(tmp_path, before, edited(before, "buf1.copy_(", "("))["witness"]
    assert (witness["before"], witness["after"]) == ("a value", "undefined")
    assert "too large" in verdict_on(tmp_path, before, edited(before, "tmp0 * tmp1", "1.0 * tmp0 * tmp1"))["reason"]


def test_without_guards_only_the_example_and_what_is_asked_for_are_tried(tmp_path):
    before = fixture("dynamic")
    after = edited(before, "ks0*x0", "1300*x0")
    assert verdict_on(tmp_path, before, after)["samples"]["sizes"] == [{"s77": 44, "s27": 1300}]
    assert verdict_on(tmp_path, before, after, "--size=s27=1400")["witness"]["sizes"] == {"s77": 44, "s27": 1400}


def test_other_sizes_that_the_guards_admit_are_tried(tmp_path):
    cache, changed = FIXTURES / "caches/dynamic-2.14.1", tmp_path / "cache"
    shutil.copytree(cache, changed)
    for path in changed.glob("*/*.py"):
        path.write_text(path.read_text().replace("xindex = xoffset +", "xindex = xoffset + 0 +"))
    verdicts = json_of("diff", "--values", cache, changed)["values"]
    assert {(pair["verdict"], len(pair["samples"]["sizes"])) for pair in verdicts} == {("same", 3)}
