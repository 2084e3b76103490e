"""Each wrapper is found with its graphs, its constants and its forward graph, in every form of input."""

import pickle
import shutil
import struct

import pytest
from archives import bundle, standalone
from wrong_results import CACHE, FIXED, GRAPH, debug_folder, wrapper_with

from tritonlint import lint_paths
from tritonlint.readers.sources.graphs import graphs_stored_in
from tritonlint.readers.sources.stored_graphs import graphs_in_pickle
from tritonlint.values.lint.subjects import compiled_in

ENTRIES = sorted(path for path in (CACHE / "fxgraph").rglob("*") if path.is_file())


def found_in(*paths):
    return compiled_in(lint_paths(paths), list(map(str, paths)))


def as_cache(folder):
    return CACHE


def as_entries_alone(folder):
    return shutil.copytree(CACHE / "fxgraph", folder / "fxgraph").parent


def as_bundle(folder):
    (folder / "model.bin").write_bytes(bundle([entry.read_bytes() for entry in ENTRIES]))
    return folder / "model.bin"


def as_standalone(folder):
    (folder / "model.bin").write_bytes(standalone([entry.read_bytes() for entry in ENTRIES]))
    return folder / "model.bin"


@pytest.mark.parametrize("form", [as_cache, as_entries_alone, as_bundle, as_standalone])
def test_entries_give_graphs_constants_and_settings(form, tmp_path):
    found = found_in(form(tmp_path))
    assert len(found) == len(ENTRIES)
    assert all(compiled.reference.output and compiled.post_grad.output for compiled in found)
    assert all(dict(compiled.document.settings)["emulate_precision_casts"] == "False" for compiled in found)
    (backward,) = (compiled for compiled in found if compiled.is_backward)
    (forward,) = backward.forwards
    assert "topk" in forward.document.given_graph
    (scale,) = forward.document.constants
    assert (scale.dtype, scale.shape, struct.unpack("10f", scale.data)) == ("float32", (10,), tuple(range(1, 11)))


def test_a_backward_graph_is_fed_from_its_own_cache(tmp_path):
    caches = [shutil.copytree(CACHE, tmp_path / name) for name in ("first", "second")]
    for backward in (compiled for compiled in found_in(*caches) if compiled.is_backward):
        (cache,) = (cache for cache in caches if backward.document.path.startswith(str(cache)))
        assert [forward.document.path for forward in backward.forwards] == [str(wrapper_with("_forward']", cache))]
        assert backward.entry.startswith(str(cache))


def test_a_debug_folder_gives_both_graphs(tmp_path):
    wrapper = debug_folder(tmp_path / "model__0_inference_0.0", FIXED)
    wrapper.with_name("fx_graph_readable.py").write_text(GRAPH.replace("add:", "given:"))
    (found,) = found_in(tmp_path)
    assert (found.document.graph, "given:" in found.document.given_graph) == (GRAPH, True)


def traced(record, frame, payload):
    head = f'V1229 10:00:00.000000 7 torch/_inductor/graph.py:1] {{{record}, "frame_id": {frame}, "has_payload": "0"}}'
    return "\n\t".join([head, *payload.splitlines()]) + "\n"


def test_a_trace_log_gives_each_module_the_graphs_of_its_compilation(tmp_path):
    def graph(form, frame):
        return traced(f'"artifact": {{"name": "{form}"}}', frame, f"# {form} {frame}\n{GRAPH}")

    def code(frame):
        return traced('"inductor_output_code": {}', frame, f"import triton\n{FIXED}")

    script = f"import os\nclass Repro(torch.nn.Module):\n# script\n{GRAPH}\ndef load_args(reader):\n    pass"
    records = [graph("before_post_grad_graph", 0), graph("inductor_post_grad_graph", 1)]
    records += [graph("inductor_post_grad_graph", 0), code(0), code(1), code(1)]
    records += [traced('"artifact": {"name": "fx_graph_runnable"}', 2, script), code(2)]
    (tmp_path / "trace.log").write_text("".join(records))
    documents = [compiled.document for compiled in found_in(tmp_path / "trace.log")]
    assert [(document.given_graph.split("\n")[0], document.graph.split("\n")[0]) for document in documents] == [
        ("# before_post_grad_graph 0", "# inductor_post_grad_graph 0"),
        ("", "# inductor_post_grad_graph 1"),
        ("", ""),
        ("class Repro(torch.nn.Module):", ""),
    ]


def test_a_logged_graph_goes_to_the_next_module_of_its_rank(tmp_path):
    def logged(rank, logger, text):
        prefix = f"[rank{rank}]:V1229 10:00:00.000000 4{rank} graph.py:9] [0/0] [__{logger}] "
        return "".join(f"{prefix}{line}\n" for line in text.splitlines())

    graphs = [logged(rank, "post_grad_graphs", f" ===== AFTER POST GRAD =====\n# {rank}\n{GRAPH}") for rank in (0, 1)]
    code = [logged(rank, "output_code", f"Output code: \n{FIXED}Output code written to: a.py") for rank in (1, 0, 0)]
    (tmp_path / "run.log").write_text("".join(graphs + code))
    assert [compiled.document.graph[:3] for compiled in found_in(tmp_path / "run.log")] == ["# 1", "# 0", ""]


def test_an_entry_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    fields = {"cache_key": "abc", "constants": {"weight": Trap()}, "inductor_post_grad_graph_str": GRAPH}
    (graph,) = graphs_in_pickle(pickle.dumps(pickle.UnpicklingError(), 4)[:-1] + pickle.dumps(fields, 2)[2:-1] + b"b.")
    assert (graph.post_grad, graph.constants, list(tmp_path.iterdir())) == (GRAPH, (), [])


def test_a_damaged_entry_raises_nothing(tmp_path):
    whole = max((entry.read_bytes() for entry in ENTRIES), key=lambda data: b"_load_from_bytes" in data)
    start = whole.index(b"_rebuild_tensor_v2")
    for at in range(start, start + 500, 25):
        (tmp_path / "entry").write_bytes(whole[:at] + b"t" + whole[at + 1 :])
        assert len(graphs_stored_in(str(tmp_path / "entry"))) <= 1


def test_the_graph_that_run_notes_for_an_exported_model_is_read(tmp_path):
    unpacked = """def forward(self, x, bias):
    arg0_1: "f32[8, 8][8, 1]cuda:0"; arg1_1: "f32[8][1]cuda:0";

    arg0_1, arg1_1, = fx_pytree.tree_flatten_spec([x, bias], self._in_spec)
"""
    body = GRAPH.partition("\n")[2].replace("(add,)", "pytree.tree_unflatten((add,), self._out_spec)")
    for folder in ("ab", "tmp123/ab"):  # with its caches off, torch has a copy in a folder of its own
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "cab.py").write_text(FIXED)
    (tmp_path / "ab/cab.py.graph").write_text(unpacked + body)
    (found,) = found_in(tmp_path)
    assert [(node.name, node.operands) for node in found.post_grad.nodes] == [
        ("arg0_1", []),
        ("arg1_1", []),
        ("add", ["arg0_1", "arg1_1"]),
        ("output", ["add"]),
    ]
    assert found.post_grad.nodes[1].annotation.shape == (8,)


def test_the_graphs_of_torch_2_7_come_from_the_cache_of_aot_autograd():
    found = found_in(CACHE.with_name("cache-2.7.1"))
    assert len(found) == 5
    for compiled in found:
        inputs = [node.name for node in compiled.reference.nodes if node.kind == "placeholder"]
        assert f"{', '.join(inputs)}{',' * (len(inputs) == 1)} = args" in compiled.document.text
    assert [len(compiled.forwards) for compiled in found if compiled.is_backward] == [1]
