"""`tritonlint --values`. One run of torch fills the result cache, and the other tests' runs use that."""

import json
import os
import shutil
import sys
from importlib.util import find_spec

import pytest
from commands import invoke, json_of, run
from mock_gpu import run_module
from wrong_results import CACHE, FAULTY, FIXED, debug_folder, with_wrong_gradient, wrapper_with

from tritonlint.cli.linting import run_engine
from tritonlint.config import Config
from tritonlint.engine.options import Options
from tritonlint.engine.run import lint
from tritonlint.gate.fingerprint import fingerprint
from tritonlint.report.presentation import Presentation
from tritonlint.report.wording import remarks
from tritonlint.results import Report
from tritonlint.value_verdicts import GraphVerdict, WrongResult
from tritonlint.values.lint import run as comparing
from tritonlint.values.lint.findings import with_verdicts
from tritonlint.values.lint.scripts import survey_of
from tritonlint.values.lint.subjects import compiled_in
from tritonlint.verify.script import assemble, script_for

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")

RUNS_SCRIPTS = """
import runpy, sys
for path in sys.argv[1:]:
    print(path, end=" ")
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit:
        pass
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("values")
    debug_folder(folder / "faulty", FAULTY)
    debug_folder(folder / "fixed", FIXED)
    (folder / "alone.py").write_text(FIXED)
    with_wrong_gradient(folder / "cache")
    return folder


@pytest.fixture(scope="module")
def report(folder):
    return json_of("--values", folder)


@pytest.fixture
def only_cached(report, monkeypatch):
    def check_none(subjects, *options):
        assert not subjects
        yield from ()

    monkeypatch.setattr(comparing, "check_graphs", check_none)


def finding_in(report, path):
    (finding,) = (finding for finding in report["findings"] if finding["path"] == str(path))
    return finding


def test_each_graph_gets_a_counted_verdict(folder, report):
    cache = folder / "cache"
    assert {graph["path"]: graph["verdict"] for graph in report["values"]} == {
        str(folder / "alone.py"): "unknown",
        str(folder / "faulty/output_code.py"): "differs",
        str(folder / "fixed/output_code.py"): "same",
        str(wrapper_with("aten.any", cache)): "differs",
        str(wrapper_with("256.0", cache)): "differs",
        str(wrapper_with("aten.flip", cache)): "same",
        str(wrapper_with("_forward']", cache)): "same",
        str(wrapper_with("_backward']", cache)): "differs",
    }
    assert report["summary"]["values"] == {"same": 3, "differs": 4, "unknown": 1}
    assert [finding["rule"] for finding in report["findings"]] == ["wrong-result"] * 4
    assert all(graph["samples"]["every_element"] for graph in report["values"] if graph["verdict"] == "same")


def test_the_finding_has_the_element_and_both_values(folder, report):
    finding = finding_in(report, folder / "faulty/output_code.py")
    witness = finding["witness"]
    assert witness["element"][0] != witness["element"][1]  # the diagonal is right
    assert f"output 0{witness['element']} is {witness['actual']:.6g}, but the graph gives" in finding["message"]
    assert (witness["differing"], witness["compared"]) == (56, 64)


def test_a_dropped_cast_names_its_setting(folder, report):
    assert "emulate_precision_casts = True" in finding_in(report, wrapper_with("256.0", folder / "cache"))["help"]


def test_an_unknown_verdict_says_what_to_do_and_can_fail_the_run(folder, only_cached):
    passing = invoke("--values", folder / "alone.py")
    assert (passing.exit_code, "its graph was not found: lint the whole cache" in passing.stdout) == (0, True)
    assert invoke("--values", "--fail-on=unknown", folder / "alone.py").exit_code == 1
    assert invoke("--values", "--fail-on=unknown", folder / "fixed").exit_code == 0
    assert invoke("--values", "--fail-on=unknown", "--ignore=wrong-result", folder / "alone.py").exit_code == 0


@pytest.mark.parametrize("output_format", ["full", "concise", "sarif", "github", "lintrunner"])
def test_every_format_has_the_finding_and_the_unknown_graph(folder, only_cached, output_format):
    text = invoke("--values", f"--format={output_format}", folder / "faulty", folder / "alone.py").stdout
    assert "wrong-result" in text and "but the graph gives" in text and "values were not compared" in text


def test_settings_turn_it_on_and_an_option_off(folder, only_cached, tmp_path):
    (tmp_path / "settings.toml").write_text("values = true")
    assert json_of("--config", tmp_path / "settings.toml", folder / "fixed")["summary"]["values"]["same"] == 1
    assert "values" not in json_of("--config", tmp_path / "settings.toml", "--no-values", folder / "fixed")


def test_a_baseline_hides_it_in_another_place(folder, only_cached, tmp_path):
    assert invoke("--values", "--write-baseline", tmp_path / "known.json", folder / "faulty").exit_code == 0
    moved = shutil.copytree(folder / "faulty", tmp_path / "moved")
    assert invoke("--values", "--baseline", tmp_path / "known.json", moved).exit_code == 0
    assert invoke("--values", "--baseline", tmp_path / "known.json", folder / "cache").exit_code == 1


def test_the_fingerprint_rests_on_the_operator_and_the_models_code():
    def name(element=0, operator="aten.add", source="/a/model.py:7: return x + y"):
        wrong = WrongResult("output 0", 1.0, float(element), [element], operator=operator, user_source=source)
        return fingerprint(with_verdicts(Report(), [GraphVerdict("differs", wrong=wrong)]).findings[0])

    assert name() == name(element=5) == name(source="/b/model.py:90: return x + y")
    assert len({name(), name(operator="aten.sum"), name(source="/a/model.py:7: return x + z")}) == 3


def test_without_torch_one_line_says_what_to_install(folder):
    done = run("--values", folder, patch="import sys; sys.modules['torch'] = None")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "pip install torch" in done.stderr


def test_a_broken_torch_is_named(folder, tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('libcudart is missing')")
    done = run("--values", "-j1", folder / "fixed", env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert (done.returncode, done.stderr.count("\n"), "libcudart is missing" in done.stderr) == (2, 1, True)


def test_the_scripts_show_the_faults_on_the_mock_gpu(folder, only_cached, tmp_path):
    """A program of --emit-repro shows only torch's own faults, and a script of --verify an edited wrapper's too."""
    cache = [str(folder / "cache")]
    invoke("--values", "--emit-repro", tmp_path, *cache)
    expected = {path.name: "tangents_1" not in path.read_text() for path in tmp_path.glob("*.py")}
    linted = lint(cache, Options())
    for compiled in compiled_in(linted, cache):
        if compiled.role != "inference":
            (tmp_path / f"{compiled.role}.py").write_text(assemble("a graph", survey_of(compiled)).text)
            expected[f"{compiled.role}.py"] = compiled.is_backward
    for number, finding in enumerate(run_engine(cache, Config(jobs=1), values=True).findings):
        (tmp_path / f"verify_{number}.py").write_text(script_for(finding).text)
        expected[f"verify_{number}.py"] = True
    (tmp_path / "scripts.py").write_text(RUNS_SCRIPTS)
    command = ["run", "--no-gpu", "-j1", "--", sys.executable, "scripts.py", *expected]
    lines = [line.split() for line in run_module("tritonlint", *command, cwd=tmp_path).stdout.splitlines()]
    statuses = {words[0]: words[1] for words in lines if words and words[0] in expected}
    assert statuses == {name: "confirmed:" if fails else "not-reproduced:" for name, fails in expected.items()}
    assert len(statuses) == 8


def test_a_graph_that_the_gpu_leaves_undecided_is_noted():
    verdict = GraphVerdict("same", path="wrapper.py", on_gpu="unknown: the graph draws random numbers")
    assert remarks(Report(values=[verdict]), Presentation()) == [
        ("note", "wrapper.py", "values were not compared on the GPU: the graph draws random numbers", None)
    ]


@pytest.mark.gpu
def test_on_a_gpu_differences_are_confirmed_and_the_rest_agrees(tmp_path):
    """The model is compiled afresh, since only its own release of torch can load a wrapper."""
    run("run", "--keep-cache", tmp_path, "--", sys.executable, CACHE.with_name("model.py"))
    report = json.loads(run("--values", "--verify", "--format=json", tmp_path).stdout)
    assert {finding["verification"]["status"] for finding in report["findings"]} == {"confirmed"}
    assert {graph["on_gpu"] for graph in report["values"] if graph["verdict"] != "differs"} == {"same"}
