"""`tritonlint bounds`, and the bounds that findings quote."""

import json
import pickle
from pathlib import Path

import pytest
import sympy
from commands import invoke, json_of
from paths import FIXTURES
from soundness.cases import Buffer, Case

import tritonlint

OVERFLOW = FIXTURES / "caches" / "dynamic-overflow-2.11.0"
LAST_SAFE = 2**31 // 803_000 + 1
AXES = [
    "xoffset = tl.program_id(0) * XBLOCK",
    "xindex = xoffset + tl.arange(0, XBLOCK)[:]",
    "xmask = xindex < xnumel",
]


def cache(folder, count, lines, extent="s0*s1", dtype="fp32", guards=("4 <= s0", "4 <= s1", "s0*s1 <= 2147483647")):
    """One kernel over `count` elements, which reads an input of s0 rows and s1 columns."""
    buffers = {"in_ptr0": Buffer(dtype, extent)}
    case = Case(body=AXES + lines, buffers=buffers, counts={"x": count}, example={"s0": 12, "s1": 34}, guards=guards)
    (folder / "wr").mkdir()
    (folder / "wr" / "cwrapper.py").write_text(case.wrapper())
    (entries := folder / "fxgraph" / "gr" / "fgraph").mkdir(parents=True)
    (entries / "entry").write_bytes(pickle.dumps({"cache_key": "cwrapper", "guards_expr": case.guard_expression}))
    return folder


def bounds(*arguments):
    document = json_of("bounds", "--no-cache", *arguments)
    assert document["skipped"] == []
    return document


def sizes_of(*arguments):
    return {size["name"]: size for size in bounds(*arguments)["graphs"][0]["sizes"]}


@pytest.mark.parametrize(
    ("count", "offset", "mask", "low", "high"),
    [
        ("s0*s1", "xindex", "xmask", "0", "s0*s1 - 1"),
        ("3*s0", "xindex % 3 + s1*(xindex // 3)", "xmask", "0", "s0*s1 - s1 + 2"),
        ("s0*(s1 - 2)", "1 + xindex % (s1 - 2) + s1*(xindex // (s1 - 2))", "xmask", "1", "s0*s1 - 2"),
        (
            "s0*((s1 + 1) // 2)",
            "2*(xindex % ((s1 + 1) // 2)) + s1*(xindex // ((s1 + 1) // 2))",
            "xmask",
            "0",
            "s0*s1 - s1 + 2*floor((s1 + 1)/2) - 2",
        ),
        ("s1*(s0 - 2)*s0", "(xindex // s1) // (s0 - 2)", "xmask", "0", "s0 - 1"),
        ("s0*s1", "s1 - 1 - xindex % s1 + s1*(xindex // s1)", "xmask", "0", "s0*s1 - 1"),
        ("s0*s1", "xindex", "xmask & (xindex % s1 < 3)", "0", "s0*s1 - s1 + 2"),
        ("s0*s1", "xindex - s1", "xmask & (xindex // s1 >= 1)", "0", "s0*s1 - s1 - 1"),
        ("s0*s1", "tl.minimum(xindex + 2, s0*s1 - 1)", "xmask", "2", "s0*s1 - 1"),
    ],
    ids=["dense", "columns", "inner", "stepped", "nested", "flipped", "masked", "shifted", "clamped"],
)
def test_known_bounds_are_exact_and_simplified(tmp_path, count, offset, mask, low, high):
    (access,) = bounds(cache(tmp_path, count, [f"tmp0 = tl.load(in_ptr0 + ({offset}), {mask})"]))["accesses"]
    assert [sympy.sympify(access[key]) for key in ("low", "high", "extent")] == sympy.sympify([low, high, "s0*s1"])
    assert access["exact"] and access["pointer"] == "in_ptr0"
    assert "tl.load" in Path(access["path"]).read_text().splitlines()[access["line"] - 1]


def test_a_bound_that_no_lane_reaches_says_so(tmp_path):
    folder = cache(tmp_path, "s0", ["tmp0 = tl.load(in_ptr0 + xindex, xmask & (xindex*xindex < 50))"])
    assert "within 0 .. s0 - 1 of s0*s1" in invoke("bounds", "--accesses", "--no-cache", folder).stdout


def test_an_index_from_unchecked_data_has_no_bounds(tmp_path):
    lines = ["tmp0 = tl.load(in_ptr0 + xindex, xmask)", "tmp1 = tl.load(in_ptr0 + tmp0.to(tl.int64), xmask)"]
    access = bounds(cache(tmp_path, "s0", lines))["accesses"][1]
    assert (access["low"], access["high"], access["extent"], access["exact"]) == (None, None, "s0*s1", False)


def test_an_assert_bounds_an_index_from_data(tmp_path):
    lines = [
        "tmp0 = tl.load(in_ptr0 + xindex, xmask).to(tl.int64)",
        "tl.device_assert(((0 <= tmp0) & (tmp0 < s0)) | ~(xmask))",
        "tmp1 = tl.load(in_ptr0 + (s1*tmp0 + 2), xmask)",
    ]
    access = bounds(cache(tmp_path, "s0", lines, dtype="i64"))["accesses"][1]
    assert (access["low"], access["high"]) == ("2", "s0*s1 - s1 + 2")


def test_every_access_of_real_dynamic_programs_is_bounded_inside_its_buffer():
    document = bounds(FIXTURES / "caches" / "dynamic-2.14.1")
    examples = {
        graph["path"]: {size["name"]: size["example"] for size in graph["sizes"]} for graph in document["graphs"]
    }
    assert len(document["accesses"]) == sum(tritonlint.lint_paths(FIXTURES / "caches/dynamic-2.14.1").accesses.values())
    for access in document["accesses"]:
        low, high, extent = (
            sympy.sympify(access[key]).subs(examples[access["path"]]) for key in ("low", "high", "extent")
        )
        assert 0 <= low <= high < extent, access


def test_the_largest_safe_value_is_the_last_that_lints_clean():
    size = sizes_of(OVERFLOW)["s77"]
    assert (size["admitted"], size["largest_safe"], size["proved_up_to"]) == ([2, 2**31 - 1], LAST_SAFE, LAST_SAFE)
    assert (size["rule"], size["bound"]) == ("int32-overflow", "803000*s77 - 803000 <= 2147483647")
    assert not tritonlint.lint_paths(OVERFLOW, sizes={"s77": (2, LAST_SAFE)}).findings
    assert tritonlint.lint_paths(OVERFLOW, sizes={"s77": LAST_SAFE + 1}).findings


def test_each_size_grows_with_the_others_at_their_examples(tmp_path):
    folder = cache(tmp_path, "s0*s1", ["tmp0 = tl.load(in_ptr0 + xindex, xmask)"], extent="1000")
    found = sizes_of(folder)
    assert [found[name]["largest_safe"] for name in ("s0", "s1")] == [1000 // 34, 1000 // 12]
    assert [found[name]["admitted"] for name in ("s0", "s1")] == [[4, (2**31 - 1) // 34], [4, (2**31 - 1) // 12]]
    (finding,) = json_of("--no-cache", folder)["findings"]
    assert "its bounds are 0 .. s0*s1 - 1 of 1000" in finding["message"]


def test_a_size_whose_example_is_wrong_has_a_smaller_safe_value(tmp_path):
    found = sizes_of(cache(tmp_path, "s0*s1", ["tmp0 = tl.load(in_ptr0 + xindex, xmask)"], extent="100"))
    assert [found[name]["largest_safe"] for name in ("s0", "s1")] == [None, 100 // 12]


def test_guards_on_remainders_and_squares_are_solved(tmp_path):
    guards = ("4 <= s0", "s0 % 4 == 0", "s0*s0 <= 1000", "4 <= s1", "s1 != 99", "s1 // 2 < 50")
    found = sizes_of(cache(tmp_path, "s0*s1", ["tmp0 = tl.load(in_ptr0 + xindex, xmask)"], guards=guards))
    assert [found[name]["admitted"] for name in ("s0", "s1")] == [[4, 28], [4, 98]]


def test_guards_without_an_upper_limit_admit_any_size(tmp_path):
    folder = cache(tmp_path, "s0", ["tmp0 = tl.load(in_ptr0 + xindex, xmask)"], guards=("4 <= s0", "4 <= s1"))
    assert sizes_of(folder)["s1"]["admitted"] == [4, None]
    assert (
        f"up to {2**40 // (12 * 4):,}, past which a tensor outgrows 1 TiB"
        in invoke("bounds", "--no-cache", folder).stdout
    )


def test_without_guards_a_size_is_safe_until_its_count_leaves_32_bits(tmp_path):
    folder = cache(tmp_path, "s0*s1", ["tmp0 = tl.load(in_ptr0 + xindex, xmask)"], guards=("s0 <= 20", "s1 <= 40"))
    assert sizes_of(folder)["s0"]["largest_safe"] == 20
    size = sizes_of("--ignore-guards", folder)["s0"]
    assert (size["admitted"], size["largest_safe"]) == (None, (2**31 - 1) // 34)
    assert size["bound"] == "s0*s1 <= 2147483647"


def test_the_keys_are_documented():
    page = (FIXTURES.parent / "docs/reference/json.md").read_text()
    document = bounds(OVERFLOW)
    keys = [*document, *document["accesses"][0], *document["graphs"][0], *document["graphs"][0]["sizes"][0]]
    assert [key for key in keys if f"`{key}`" not in page] == []


def test_cached_results_are_the_same(tmp_path):
    cold, warm = (json.loads(invoke("bounds", "--format=json", "--cache-dir", tmp_path, OVERFLOW).stdout) for _ in "12")
    assert cold == warm == bounds(OVERFLOW)


def test_no_generated_code_is_refused(tmp_path):
    assert invoke("bounds", tmp_path).exit_code == 2


def test_a_bound_too_long_to_read_is_left_to_the_bounds_command(tmp_path):
    index = " + ".join(f"xindex // {divisor}" for divisor in (1, 2, 3, 5, 7, 11, 13, 17, 19))
    folder = cache(tmp_path, "s0*s1", [f"tmp0 = tl.load(in_ptr0 + ({index}), xmask)"], extent="1000")
    (finding,) = json_of("--no-cache", folder)["findings"]
    assert "its bounds" not in finding["message"]
    assert max(len(access["high"]) for access in json_of("bounds", folder)["accesses"]) > 150
