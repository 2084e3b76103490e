"""Pairing, formats and exit statuses of `diff --values`."""

import json
import shutil

import pytest
from commands import invoke, json_of, run
from values.compare.wrappers import edited, fixture, pointwise, verdict_on, written

PRODUCT, SUM = pointwise("tmp5 = tmp0 * tmp1"), pointwise("tmp5 = tmp0 + tmp1")
HARMLESS, UNKNOWN = pointwise("tmp5 = 1.0 * tmp0 * tmp1"), pointwise("tmp5 = libdevice.nextafter(tmp0, tmp0)")


@pytest.mark.parametrize(
    ("after", "options", "status"),
    [
        (SUM, (), 0),
        (SUM, ("--values",), 1),
        (HARMLESS, ("--values", "--fail-on=unknown"), 0),
        (UNKNOWN, ("--values",), 0),
        (UNKNOWN, ("--fail-on=unknown",), 0),
        (UNKNOWN, ("--values", "--fail-on=unknown"), 1),
        (SUM, ("--verify",), 2),
    ],
    ids=lambda value: "" if isinstance(value, str) else None,
)
def test_exit_status(tmp_path, after, options, status):
    assert invoke("diff", *written(tmp_path, PRODUCT, after), *options).exit_code == status


@pytest.mark.parametrize("form", ["text", "markdown"])
@pytest.mark.parametrize("options", [(), ("--fail-on=unknown",)])
def test_a_pair_that_was_not_compared_is_undecided(tmp_path, form, options):
    paths = written(tmp_path, PRODUCT, UNKNOWN)
    shown = invoke("diff", "--values", f"--format={form}", *options, *paths).stdout.lower()
    assert "undecided" in shown and "1 graph not compared" in shown and "worse" not in shown
    assert json_of("diff", "--values", *paths)["undecided"]


@pytest.mark.parametrize(
    "after",
    [
        edited(PRODUCT, "buf0, 9450,", "buf0, , 9450,"),
        edited(PRODUCT, "tmp0 * tmp1", "tmp0 * * tmp1"),
        PRODUCT[: PRODUCT.index("        return (buf0")],
    ],
    ids=["a launch", "a kernel", "cut off"],
)
def test_an_after_that_cannot_be_read_fails(tmp_path, after):
    assert invoke("diff", "--values", *written(tmp_path, PRODUCT, after)).exit_code == 1


def test_two_texts_that_are_cut_off_alike_are_not_the_same(tmp_path):
    cut_off = PRODUCT[: PRODUCT.index("        return (buf0")]
    assert "cut off" in verdict_on(tmp_path, cut_off, cut_off)["reason"]


def test_a_line_of_the_preprocessor_is_no_comment(tmp_path):
    kernel = "cpp_0 = async_compile.cpp_pybinding([], r'''\n    #pragma omp for\n''')\nasync_compile.wait("
    before = edited(PRODUCT, "async_compile.wait(", kernel, "del arg0_1", "cpp_0()")
    assert verdict_on(tmp_path, before, edited(before, "buf0", "buf1"))["basis"] == "proof"
    assert verdict_on(tmp_path, before, edited(before, "    #pragma omp for\n", ""))["verdict"] == "unknown"


def test_a_wrapper_with_no_kernel_is_compared(tmp_path):
    before = "\n".join([
        "import torch",
        "def call(args):",
        "    arg0_1, = args",
        "    args.clear()",
        "    buf0 = torch.ops.aten.flip.default(arg0_1, [0])",
        "    return (buf0, )",
        "def get_args():",
        "    arg0_1 = rand_strided((5, 5), (5, 1), device='cuda:0', dtype=torch.float32)",
    ])  # fmt: skip
    assert verdict_on(tmp_path, before, edited(before, "[0]", "[1]"))["verdict"] == "differs"


def test_without_the_option_there_is_no_word_of_values(tmp_path):
    paths = written(tmp_path, PRODUCT, SUM)
    assert "values" not in json_of("diff", *paths)
    assert "Values" not in invoke("diff", *paths).stdout


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_samples_are_not_called_a_proof(tmp_path, form):
    shown = invoke("diff", "--values", f"--format={form}", *written(tmp_path, PRODUCT, HARMLESS)).stdout
    assert "0 proved the same, 1 the same on samples" in shown
    assert "every element, on 7 sets of inputs" in shown


def test_text_from_the_input_stays_text(tmp_path):
    paths = written(tmp_path, PRODUCT, pointwise("tmp5 = tmp0 + tmp1 * len('@someone `x` \u202e')"))
    text, markdown = (invoke("diff", "--values", f"--format={form}", *paths).stdout for form in ("text", "markdown"))
    assert "first difference at" in text and "@someone" in text and "\u202e" not in text
    assert "  - `` tmp5 = tmp0 + tmp1 * len('@someone `x` \\u202e') ``" in markdown


def test_unchanged_graphs_are_not_evaluated(tmp_path):
    paths = written(tmp_path, PRODUCT, f"# another comment\n{PRODUCT}")
    patch = "import sys; sys.modules['numpy'] = sys.modules['tritonlint.values.compare.proof.graph_forms'] = None"
    (verdict,) = json.loads(run("diff", "--values", "--format=json", *paths, patch=patch).stdout)["values"]
    assert (verdict["verdict"], verdict["basis"]) == ("same", "proof")


def cache(folder, wrappers):
    for letter, text in wrappers.items():
        (folder / (letter * 2)).mkdir(parents=True)
        (folder / (letter * 2) / f"c{letter * 51}.py").write_text(text)
    return folder


def test_caches_are_paired_by_what_the_graphs_take_and_do(tmp_path):
    before = cache(tmp_path / "1", {"a": PRODUCT, "b": fixture("indirect"), "c": fixture("in_place")})
    after = cache(tmp_path / "2", {"x": fixture("indirect", "2.11.0"), "y": SUM, "z": fixture("dynamic")})
    done = run("diff", "--values", "--format=json", "--jobs=2", before, after)
    verdicts = json.loads(done.stdout)["values"]
    found = {tuple(pair[side] and pair[side][-4] for side in ("before", "after")): pair["verdict"] for pair in verdicts}
    assert found == {("a", "y"): "differs", ("b", "x"): "same", ("c", None): "unknown", (None, "z"): "unknown"}
    assert done.returncode == 1


def test_graphs_that_cannot_be_told_apart_are_not_paired(tmp_path):
    before = cache(tmp_path / "1", {"a": PRODUCT, "b": SUM})
    after = cache(tmp_path / "2", {"x": HARMLESS, "y": pointwise("tmp5 = tmp1 + tmp0")})
    assert [pair["verdict"] for pair in json_of("diff", "--values", before, after)["values"]] == ["unknown"] * 4


def test_a_graph_that_vanished_fails_and_a_new_one_does_not(tmp_path):
    two, one = cache(tmp_path / "2", {"a": PRODUCT, "b": fixture("in_place")}), cache(tmp_path / "1", {"x": PRODUCT})
    assert [invoke("diff", "--values", *sides).exit_code for sides in ((two, one), (one, two))] == [1, 0]


def sweep(folder, *texts):
    """A text of None stands for a program that the sweep did not get to."""
    for name, text in zip(("first", "second"), texts, strict=True):
        record = {"format": "tritonlint-program-1", "name": name, "digest": "", "reproducer": ""}
        (folder / name).mkdir(parents=True)
        if text:
            cache(folder / name, {"a": text})
            record |= {"failure": None, "graphs": [f"aa/c{'a' * 51}.py"]}
        (folder / name / "program.json").write_text(json.dumps(record))
    (folder / "sweep.json").write_text("{}")
    return folder


def test_an_interrupted_sweep_fails_on_either_side_and_alone(tmp_path):
    whole, part = sweep(tmp_path / "1", PRODUCT, SUM), sweep(tmp_path / "2", PRODUCT, None)
    for arguments in (["diff", whole, part], ["diff", part, whole], ["diff", part, part], [part]):
        result = invoke(*arguments)
        assert (result.exit_code, "interrupted before 1 program" in result.output) == (1, True)


def test_sweeps_are_paired_by_program(tmp_path):
    sweep(tmp_path / "1", PRODUCT, SUM)
    sweep(tmp_path / "2", HARMLESS, PRODUCT)
    verdicts = json_of("diff", "--values", tmp_path / "1", tmp_path / "2")["values"]
    assert {pair["program"]: pair["verdict"] for pair in verdicts} == {"first": "same", "second": "differs"}
    shutil.rmtree(tmp_path / "2/second")
    assert json_of("diff", tmp_path / "1", tmp_path / "2")["reasons"] == ["AFTER lacks 1 program of BEFORE"]
