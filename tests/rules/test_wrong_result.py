"""With no option and no torch, what a wrapper returns is held against its graph's annotations."""

import pytest
from commands import run
from wrong_results import CACHE, FIXED, GRAPH, debug_folder

from tritonlint import lint_paths

RESULT = 'add: "f32[8, 8][8, 1]cuda:0"'


def messages(tmp_path, graph):
    report = lint_paths([debug_folder(tmp_path / "graph", FIXED, graph)])
    assert not report.skipped
    return [finding.message.partition(";")[0] for finding in report.findings]


def test_a_real_wrong_dtype_is_found_without_torch_or_numpy():
    check = "import atexit, sys; atexit.register(lambda: print({'torch', 'numpy'} & set(sys.modules)))"
    lines = run(CACHE, "--format=concise", "--no-cache", "-j1", patch=check).stdout.splitlines()
    assert "at model.py:13: output 0 is a tensor of bool, but the graph gives a tensor of uint8" in lines[0]
    assert lines[-1] == "set()"


@pytest.mark.parametrize(
    ("annotation", "actual", "expected"),
    [
        ("bf16[8, 8]", "float32", "bfloat16"),
        ("f32[8, 7]", "shape [8, 8]", "shape [8, 7]"),
        ("f32[64]", "shape [8, 8]", "shape [64]"),
    ],
)
def test_another_dtype_or_shape_is_an_error(tmp_path, annotation, actual, expected):
    assert messages(tmp_path, GRAPH.replace(RESULT, f'add: "{annotation}"')) == [
        f"output 0 is a tensor of {actual}, but the graph gives a tensor of {expected}"
    ]


@pytest.mark.parametrize(
    "annotation", ["f32[8, 8][1, 8]cuda:0", "f32[s0, 2*s1]", "f32[s0*Max(0, Min(s1, (s0//2))), 8]", "Sym(s0)"]
)
def test_strides_and_dynamic_sizes_are_not_compared(tmp_path, annotation):
    assert messages(tmp_path, GRAPH.replace(RESULT, f'add: "{annotation}"')) == []


@pytest.mark.parametrize(("old", "new"), [("arg1_1", "primals_1"), ("(add,)", "(add, add)"), ("return (add,)", "")])
def test_the_graph_of_another_wrapper_accuses_nothing(tmp_path, old, new):
    assert messages(tmp_path, GRAPH.replace(RESULT, 'add: "i64[3]"').replace(old, new)) == []
