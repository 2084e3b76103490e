"""`run --values` and the statement of coverage, over one run of against_eager_programs.py on the mock GPU."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from mock_gpu import run_module

from tritonlint import lint_paths

PROGRAMS = Path(__file__).with_name("against_eager_programs.py")


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("against-eager")
    options = ("--no-cache", "--jobs=1", "--no-gpu", "--values", "--format=json", "--keep-cache=kept")
    result = run_module("tritonlint", "run", *options, "--", sys.executable, PROGRAMS, cwd=folder)
    # The programs assert that their state is as it would be without the comparison.
    assert result.returncode == 1, result.stderr
    report = json.loads(result.stdout)
    functions = {function["name"]: function for function in report["coverage"]["functions"]}
    return SimpleNamespace(folder=folder, result=result, report=report, functions=functions)


def verdicts(ran, name, part="results"):
    return {verdict for verdict, count in ran.functions[name]["against_eager"].get(part, {}).items() if count}


def finding_at(ran, name):
    """Return the finding on the line after a function's `def`."""
    lines = PROGRAMS.read_text().splitlines()
    body = next(number for number, line in enumerate(lines, 2) if line.strip().startswith(f"def {name}("))
    [finding] = [found for found in ran.report["findings"] if f".py:{body}:" in found["user_source"]]
    assert finding["rule"] == "wrong-result"
    return finding


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("wrong_output", "output 0"),
        ("wrong_gradient", "the gradient of weight"),
        ("wrong_update", "input buffer"),
        ("wrong_gradient_of_update", "the gradient of x"),
        ("slightly_wrong", "output 0"),
        ("wrong_beside_random", "output 1"),
        ("wrong_alias", "output 0"),
        ("wrong_row_of_equal_ones", "output 1"),
        ("wrong_dtype", "output 0"),
        ("one_wrong_element", "output 0"),
        ("stale_scale", "the result['scaled']"),
    ],
)
def test_a_difference_is_found_at_the_users_line(ran, name, output):
    assert finding_at(ran, name)["witness"]["output"] == output


@pytest.mark.parametrize(
    ("name", "stages"),
    [
        ("stale_scale", {"dynamo"}),
        ("aot_autograds_fault", {"aot-autograd"}),
        ("inductors_fault", {"inductor", "codegen"}),
    ],
)
def test_the_stage_at_fault_is_named(ran, name, stages):
    assert finding_at(ran, name)["witness"]["stage"] in stages


def test_one_wrong_output_does_not_hide_another(ran):
    assert finding_at(ran, "two_wrong_outputs")["witness"]["output"] == "output 0"
    assert any("x.sin() + 2" in finding["user_source"] for finding in ran.report["findings"])


def test_stale_code_from_the_cache_is_blamed_on_the_cache(ran):
    [finding] = [found for found in ran.report["findings"] if found["witness"]["stage"] == "aot-autograd-cache"]
    assert "x.erf()" in finding["user_source"]
    assert "enable_autograd_cache" in finding["help"]


@pytest.mark.parametrize("name", ["Net.forward", "dropped", "views_and_aliases", "right_in_training"])
def test_right_training_is_the_same(ran, name):
    assert verdicts(ran, name) == verdicts(ran, name, "gradients") == {"same"}


def test_a_power_of_a_negative_number_keeps_its_parentheses(ran):
    assert verdicts(ran, "negative_base") == {"same"}


@pytest.mark.parametrize(
    "name",
    [
        "cancelling_sum",
        "cancelling_integers",
        "threshold",
        "fused_multiply_add",
        "function_of_integers",
        "bits_of_a_cosine",
    ],
)
def test_rounding_is_no_fault(ran, name):
    assert "differs" not in verdicts(ran, name)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("ties", "order of ties"),
        ("mean_of_infinity", "running mean"),
        ("sign_of_nan", "sign of a NaN"),
        ("bits_of_nan", "bits of a NaN"),
        ("sign_of_greater_zero", "two zeros"),
        ("divided_by_clamped_zero", "two zeros"),
        ("samples_at_nan", "the mock GPU does not reproduce"),
        ("repeated_index", "several writes"),
        ("random_numbers", "random numbers"),
        ("uninitialised", "uninitialised memory"),
        ("dropped_cast", "rounding alone"),
        ("too_large", "did not compute an input"),
    ],
)
def test_what_cannot_be_compared_is_a_counted_unknown(ran, name, reason):
    [verdict] = [graph for graph in ran.report["values"] if graph["reason"].startswith(f"{name} against eager")]
    assert verdict["verdict"] == "unknown"
    assert reason in verdict["reason"]


def test_a_function_runs_again_only_if_its_effects_can_be_undone(ran):
    for name in ("pure", "asks_if_compiling", "Net.forward", "changes_objects"):
        assert verdicts(ran, name, "function") == {"same"}, ran.functions[name]
    assert ran.functions["clears_a_gradient"]["function_not_run"] == ["it changes a Tensor, which cannot be put back"]
    assert ran.functions["with_a_break"]["function_not_run"] == ["it has a graph break"]
    assert "did not trace" in ran.functions["HookedLater.forward"]["function_not_run"][0]
    assert ran.result.stderr.count("printed once") == 1


def test_the_calls_of_all_threads_are_compared(ran):
    assert ran.functions["shared"]["against_eager"]["results"] == {"same": 31, "differs": 0, "unknown": 0}


def test_the_statement_says_what_was_reached(ran):
    result = run_module("tritonlint", "--no-cache", "--jobs=1", "--fail-on=unknown", "kept", cwd=ran.folder)
    lines = result.stdout.splitlines()

    def says(label, *parts):
        return any(line.startswith(f"{label}: ") and all(part in line for part in parts) for line in lines)

    assert says("compiled", "more, which --format json lists")
    assert says("compiled", "backward_never_runs", "the backward never ran")
    assert says("graph break", 'print("printed once")')
    assert says("fell back to eager mode", "many_shapes", "limit")
    assert says("fell back to eager mode", "refused", "ValueError: no such operator")
    assert says("never compiled", "never_called")
    assert not says("never compiled", "inlined")
    assert says("unknown value", "chose a branch", "if too_large(")
    assert result.returncode == 1
    assert "1 line that read an unknown value" in result.stderr
    assert ran.functions["right_in_training"]["backward_compiled"] == 1


def test_every_template_config_is_checked_at_its_launch(ran, tmp_path):
    assert ran.report["summary"]["kernels_without_launch"] == 0
    [file] = [file for file in ran.report["files"] if "autotuning" in file["path"]]
    assert file["launches"] == file["kernels"] > 1
    assert file["accesses"]["proved"] == 3 * file["launches"]
    # Only the last config loses the mask of its store.
    before, _, after = (ran.folder / file["path"]).read_text().rpartition("acc, mask)")
    (tmp_path / "configs.py").write_text(f"{before}acc, None){after}")
    assert "out-of-bounds" in {finding.rule for finding in lint_paths(tmp_path).findings}
