"""Pairing, formats and exit statuses of `diff --values`."""

import json
import shutil

import pytest
from commands import invoke, json_of, run
from values.compare.wrappers import fixture, pointwise, written

PRODUCT, SUM = pointwise("tmp5 = tmp0 * tmp1"), pointwise("tmp5 = tmp0 + tmp1")
HARMLESS, UNKNOWN = pointwise("tmp5 = 1.0 * tmp0 * tmp1"), pointwise("tmp5 = libdevice.j0(tmp0)")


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


def test_without_the_option_there_is_no_word_of_values(tmp_path):
    paths = written(tmp_path, PRODUCT, SUM)
    assert "values" not in json_of("diff", *paths)
    assert "Values" not in invoke("diff", *paths).stdout


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_samples_are_not_called_a_proof(tmp_path, form):
    shown = invoke("diff", "--values", f"--format={form}", *written(tmp_path, PRODUCT, HARMLESS)).stdout
    assert "0 proved the same, 1 the same on samples" in shown
    assert "every element, on 4 sets of inputs" in shown


def test_text_from_the_input_stays_text(tmp_path):
    paths = written(tmp_path, PRODUCT, pointwise("tmp5 = tmp0 + tmp1 * len('@someone `x` \u202e')"))
    text, markdown = (invoke("diff", "--values", f"--format={form}", *paths).stdout for form in ("text", "markdown"))
    assert "they part at" in text and "@someone" in text and "\u202e" not in text
    assert "  - `` tmp5 = tmp0 + tmp1 * len('@someone `x` \\u202e') ``" in markdown


def test_unchanged_graphs_are_not_evaluated(tmp_path):
    paths = written(tmp_path, PRODUCT, f"# another comment\n{PRODUCT}")
    patch = "import sys; sys.modules['numpy'] = sys.modules['tritonlint.values.compare.normal_forms'] = None"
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


def test_sweeps_are_paired_by_program(tmp_path):
    for side, texts in (("1", (PRODUCT, SUM)), ("2", (HARMLESS, PRODUCT))):
        for name, text in zip(("first", "second"), texts, strict=True):
            folder = cache(tmp_path / side / name, {"a": text})
            record = {"format": "tritonlint-program-1", "name": name, "digest": "", "reproducer": "", "failure": None}
            (folder / "program.json").write_text(json.dumps({**record, "graphs": [f"aa/c{'a' * 51}.py"]}))
        (tmp_path / side / "sweep.json").write_text("{}")
    verdicts = json_of("diff", "--values", tmp_path / "1", tmp_path / "2")["values"]
    assert {pair["program"]: pair["verdict"] for pair in verdicts} == {"first": "same", "second": "differs"}
    shutil.rmtree(tmp_path / "2/second")
    assert json_of("diff", tmp_path / "1", tmp_path / "2")["reasons"] == ["AFTER lacks 1 program of BEFORE"]
