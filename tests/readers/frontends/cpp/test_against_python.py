"""The installed torch compiles the same programs with each wrapper, and tritonlint must say the same of them."""

import re
import sys

import pytest
from commands import json_of
from mock_gpu import run_module
from paths import FIXTURES

from tritonlint.core.graph.events import Allocate, AssertLayout, ExternCall, Launch, Reuse
from tritonlint.readers.frontends.readers import read_programs
from tritonlint.readers.sources.read import read_path
from tritonlint.skips import Skips

GENERATOR = FIXTURES / "cpp/generate.py"
WITH_LIBRARY_RESULTS = ["convolution", "library_calls", "attention"]
PROGRAMS = [*WITH_LIBRARY_RESULTS, "scorer", "cat_of_products", "cond", "user_kernel", "retyped", "unbacked"]
SAVE_ARTIFACTS = """
import torch
x = torch.ones(1300, device="cuda")
torch.compile(lambda x: x.cos(), dynamic=True)(x)
open("artifacts/bundle.bin", "wb").write(torch.compiler.save_cache_artifacts()[0])
if hasattr(torch._inductor, "standalone_compile"):
    def backend(graph, inputs):
        torch._inductor.standalone_compile(graph, inputs).save(path="artifacts/standalone.bin")
        return graph
    torch.compile(lambda x: x * 3, backend=backend)(x)
"""


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    (folder / "artifacts").mkdir()
    script = f"{SAVE_ARTIFACTS}\nimport runpy\nrunpy.run_path({str(GENERATOR)!r}, run_name='__main__')"
    done = run_module(
        "tritonlint", "run", "--no-gpu", "--", sys.executable, "-c", script, folder, *PROGRAMS, cwd=folder
    )
    assert (folder / f"{PROGRAMS[-1]}.jit.py").exists(), done.stderr[-2000:]
    return folder


def in_cpp(folder, name):
    exported = folder / f"{name}.wrapper.cpp"
    return [folder / f"{name}.jit.py", exported if exported.exists() else next((folder / name).rglob("*.cpp"))]


def verdicts(path):
    report = json_of(path)
    counts = {key: report["summary"][key] for key in ("launches", "accesses", "extern_calls")}
    # Blocks that are fixed leave fewer padding lanes to make claims about.
    counts["claims"] = {
        (rule, verdict) for rule, counts in report["summary"]["claims"].items() for verdict in counts if counts[verdict]
    }
    return counts, report["findings"], report["skipped"]


def graph_of(path):
    (document,) = read_path(str(path))
    return read_programs(document, (), Skips())[0].graph


def steps(path):
    kinds = (Allocate, Reuse, ExternCall, Launch)
    events = (event for event in graph_of(path).events if isinstance(event, kinds))
    return [event.operator if isinstance(event, ExternCall) else type(event).__name__ for event in events]


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_verdicts_are_the_same(compiled, name):
    expected = verdicts(compiled / f"{name}.py")
    assert expected[0]["accesses"]["proved"]
    assert [verdicts(path) for path in in_cpp(compiled, name)] == [expected] * 2


@pytest.mark.parametrize("name", ["scorer", "convolution", "library_calls", "cat_of_products"])
def test_the_events_are_the_same(compiled, name):
    assert steps(compiled / f"{name}.jit.py") == steps(compiled / f"{name}.py")


@pytest.mark.parametrize("name", ["scorer", "library_calls", "attention", "cat_of_products"])
def test_the_values_are_the_same(compiled, name):
    compared = json_of("diff", "--values", compiled / f"{name}.py", compiled / f"{name}.jit.py")["values"]
    assert [pair["verdict"] for pair in compared] == ["same"]


@pytest.mark.parametrize("name", WITH_LIBRARY_RESULTS)
def test_results_are_as_large_as_torch_asserts(compiled, name):
    """Older releases assert nothing, so the sizes are worked out from the operator's arguments."""
    path = in_cpp(compiled, name)[1]
    asserts = {event.site.statement.line: event for event in graph_of(path).all(AssertLayout)}
    if not asserts:
        pytest.skip("this torch writes no size asserts in C++")
    bare = compiled / f"{name}-bare.wrapper.cpp"
    bare.write_text(re.sub(r"assert_size_stride\(.*\);", "", path.read_text()))

    def extents(graph):
        return [launch.variants[0].arguments for launch in graph.all(Launch)]

    assert extents(graph_of(bare)) == extents(graph_of(path))


def test_what_torch_saves_is_read(compiled):
    artifacts = sorted((compiled / "artifacts").iterdir())
    for artifact in artifacts:
        counts, findings, skipped = verdicts(artifact)
        # For all sizes, so the guards were read too.
        assert (counts["launches"], counts["accesses"]["proved"], findings, skipped) == (1, 2, [], [])
    assert artifacts
