"""The program of `--emit-repro` has few operators, and no text of the input becomes code in it."""

import ast

import pytest
from wrong_results import FAULTY, GRAPH, debug_folder

from tritonlint import lint_paths
from tritonlint.rules.repro.plan import Unstageable
from tritonlint.value_verdicts import WrongResult
from tritonlint.values.lint.reproducer import reproducer_of
from tritonlint.values.lint.subjects import compiled_in

CALL = "torch.ops.aten.add.Tensor(arg0_1, arg1_1)"


def program_of(tmp_path, graph, **known):
    paths = [str(debug_folder(tmp_path / "graph", FAULTY, graph))]
    (compiled,) = compiled_in(lint_paths(paths), paths)
    return reproducer_of(compiled, WrongResult("output 0", 1.0, 2.0, **known))[0]


def chain(length, dtype):
    lines = [
        f'    v{at + 1}: "{dtype}[8, 8][1, 8]cuda:0" = torch.ops.aten.neg.default({f"v{at}" if at else "arg0_1"})\n'
        for at in range(length)
    ]
    return GRAPH.replace("    # File", "".join(lines) + "    # File").replace("(arg0_1, arg1", f"(v{length}, arg1")


def test_what_the_wrong_output_does_not_need_is_left_out(tmp_path):
    graph = GRAPH.replace("    return (add,)", "    sin = torch.ops.aten.sin.default(arg0_1)\n    return (add, sin)")
    assert program_of(tmp_path, graph).startswith(
        f"def f(arg0_1, arg1_1):\n    # model.py:7: return x + bias\n    add = {CALL}\n    return [add]\n"
    )


def test_a_small_graph_that_writes_in_place_is_kept_whole(tmp_path):
    more = "    sin = torch.ops.aten.sin.default(arg1_1)\n    copy_ = torch.ops.aten.copy_.default(arg0_1, add)\n"
    program = program_of(tmp_path, GRAPH.replace("    return (add,)", f"{more}    return (add, sin)"))
    assert "copy_.default(arg0_1, add)" in program and "return [add, sin]" in program


def test_a_long_graph_is_cut_at_floats_near_the_fault(tmp_path):
    program = program_of(tmp_path, chain(100, "f32"), nodes=("add",))
    assert program.count("torch.ops") == 12
    assert 'torch.randn([64]).to("cuda", torch.float32).as_strided([8, 8], [1, 8])' in program


def test_integers_are_never_replaced_by_random_ones(tmp_path):
    assert program_of(tmp_path, chain(100, "i64"), nodes=("add",)).count("torch.ops") == 101


@pytest.mark.parametrize(
    "call",
    [
        "torch.ops.aten.from_file.default('secrets', True, 64)",
        "torch.ops.mine.launch.default(arg0_1)",
        "exec('print(1)')",
        "torch.ops.aten.add.Tensor(arg0_1, __import__('os').getpid())",
        "torch.ops.aten.add.Tensor(arg0_1, torch.load)",
        "torch.ops.aten.add.Tensor(arg0_1, **{'other': 1})",
        "torch.ops.aten.add.Tensor.__globals__(arg0_1)",
    ],
)
def test_a_call_that_is_not_listed_is_refused(tmp_path, call):
    with pytest.raises(Unstageable):
        program_of(tmp_path, GRAPH.replace(CALL, call))


def test_strings_and_the_models_lines_stay_text(tmp_path):
    graph = GRAPH.replace(CALL, r"torch.ops.aten.gelu.default(arg0_1, approximate = '\'\nspy()')")
    program = ast.parse(program_of(tmp_path, graph.replace("x + bias", "x\x0c\x85\u2028spy()")))
    assert "spy" not in {node.id for node in ast.walk(program) if isinstance(node, ast.Name)}
