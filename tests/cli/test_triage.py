"""From a large cache or a traceback to the fault, and from the fault to the model."""

import json
import os
import pickle
import pickletools
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from commands import invoke, json_of
from paths import FIXTURES

CACHE = FIXTURES / "caches/dynamic-overflow-2.11.0"
WRAPPER = next(path for path in CACHE.glob("??/*.py") if "def call" in path.read_text())
SHORT = FIXTURES / "faults/out-of-bounds/short-buffer"
MODEL_LINE = "/home/user/project/dynamic_overflow.py:9: return lambda x: x + torch.arange("


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored_graph():
    (entry,) = CACHE.glob("fxgraph/*/*/*")
    texts = [value for _, value, _ in pickletools.genops(entry.read_bytes()) if isinstance(value, str)]
    return dict(pairwise(texts))["inductor_post_grad_graph_str"]


def user_source(*arguments):
    (finding,) = json_of(*arguments)["findings"]
    return finding["user_source"]


def test_the_model_line_comes_from_the_entry():
    assert user_source(CACHE).startswith(MODEL_LINE)
    assert user_source(WRAPPER).startswith(MODEL_LINE)


def test_an_entry_without_a_graph_gives_the_launchs_line():
    shutil.copytree(CACHE, "cache")
    (entry,) = Path("cache").glob("fxgraph/*/*/*")
    entry.write_bytes(entry.read_bytes().replace(b"inductor_post_grad_graph_str", b"x" * 28))
    assert user_source("cache").startswith(MODEL_LINE)


def test_the_model_line_comes_from_a_debug_folder():
    shutil.copy(WRAPPER, "output_code.py")
    assert user_source(".", "--size", "s77=9000") is None
    Path("fx_graph_transformed.py").write_text(stored_graph())
    assert user_source(".", "--size", "s77=9000").startswith(MODEL_LINE)


@pytest.mark.parametrize(("frame", "found"), [(0, True), (1, False)])
def test_the_model_line_comes_from_the_same_compilation_of_a_trace(frame, found):
    def record(head, frame, payload):
        lines = "".join(f"\t{line}\n" for line in payload.splitlines())
        return f'V0101 10:00:00.000000 41 a.py:1] {{{head}, "frame_id": {frame}, "has_payload": "0"}}\n{lines}'

    log = record('"artifact": {"name": "inductor_post_grad_graph"}', frame, stored_graph())
    Path("trace.log").write_text(log + record('"inductor_output_code": {}', 0, WRAPPER.read_text()))
    assert (user_source("trace.log", "--size", "s77=9000") or "").startswith(MODEL_LINE) == found


def cache_of_two_lines(edit):
    """Write a cache whose wrapper has its product on line 2 of the model, and its sum on line 3."""
    graph = "    def forward(self):\n" + "\n".join(
        f"        # File: /elsewhere/src/net.py:{line} in forward, code: {code}\n        {node} = torch.ops.{target}()"
        for line, code, node, target in [
            (1, "at = arange(n)", "iota", "prims.iota.default"),
            (2, "far = at * 803_000", "mul_1", "aten.mul.Tensor"),
            (3, "return x + far", "add_5", "aten.add.Tensor"),
        ]
    )
    os.makedirs("cache/fxgraph")
    Path("cache/cabc.py").write_text(edit(WRAPPER.read_text()))
    entry = {"cache_key": "cabc", "inductor_post_grad_graph_str": graph, "guards_expr": "L['t0'] <= 9000"}
    Path("cache/fxgraph/entry").write_bytes(pickle.dumps(entry))


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [("", "", 2), ("803000*x0\n", "tl.load(in_ptr0 + (1 + x0), xmask)\n", 3)],
    ids=["arithmetic", "load"],
)
def test_the_line_is_that_of_the_faulty_operation(old, new, line):
    cache_of_two_lines(lambda text: text.replace(old, new))
    (finding,) = json_of("cache")["findings"]
    assert finding["user_source"].startswith(f"/elsewhere/src/net.py:{line}: ")
    assert len(finding["fused_with"]) == 2


def test_annotations_point_at_the_model_where_the_repository_has_that_line():
    def sarif_places():
        (result,) = json.loads(invoke("cache", "--format", "sarif").stdout)["runs"][0]["results"]
        places = (location["physicalLocation"] for location in result["locations"] + result["relatedLocations"][:1])
        return [place["artifactLocation"]["uri"] for place in places]

    cache_of_two_lines(str)
    os.mkdir("src")
    Path("src/net.py").write_text("at = arange(n)\n    far = at * 803_000\n")
    assert "file=src/net.py,line=2::" in invoke("cache", "--format", "github").stdout
    assert sarif_places() == ["src/net.py", "cache/cabc.py"]
    Path("src/net.py").write_text("# rewritten\n# since\n")
    assert "file=cache/cabc.py," in invoke("cache", "--format", "github").stdout
    assert sarif_places() == ["cache/cabc.py", "cache/cabc.py"]


def test_since_leaves_out_old_files_of_a_folder_and_says_so():
    shutil.copy(SHORT / "fixed.py", ".")
    os.utime(shutil.copy(SHORT / "faulty.py", "."), (0, os.path.getmtime("fixed.py") - 3 * 3600))
    result = invoke(".", "--since", "2h")
    assert (result.exit_code, "1 of 2 files are too old" in result.stdout) == (0, True)
    assert invoke(".", "--since", "1d").exit_code == invoke("faulty.py", "--since", "2h").exit_code == 1
    assert "is not an age" in invoke(".", "--since", "yesterday").stderr


@pytest.mark.parametrize(("pattern", "rules"), [("arange", ["int32-overflow"]), ("*fused_mul_?", ["out-of-bounds"])])
def test_kernel_narrows_the_report(pattern, rules):
    report = json_of(CACHE, SHORT / "faulty.py", "--kernel", pattern)
    assert ([finding["rule"] for finding in report["findings"]], report["summary"]["kernels"]) == (rules, 1)


def test_a_pattern_that_matches_nothing_does_not_pass():
    result = invoke(CACHE, "--kernel", "softmax")
    assert (result.exit_code, "no kernel that matches softmax" in result.stderr) == (2, True)


def test_a_repeating_fault_is_one_entry_and_the_worst_comes_first():
    shutil.copytree(CACHE, "a")
    for rank in range(6):
        shutil.copy(SHORT / "faulty.py", f"rank{rank}.py")
    text = invoke(".").stdout
    assert [line.split("[")[0] for line in text.split("\n") if "]: " in line[:40]] == ["error", "warning"]
    assert "also at: ./rank1.py:" in text
    assert "2 more places" in text
    assert len(json_of(".")["findings"]) == invoke(".", "--format", "concise").stdout.count("]: ") == 7


@pytest.mark.parametrize(
    "frame", ['  File "{}", line 101, in call', "[rank3]: \x1b[0;32mFile \x1b[0m{}:101, in call(args)"]
)
def test_a_traceback_leads_to_its_cache_file(frame, monkeypatch):
    def pasted(path):
        return f"Traceback (most recent call last):\n{frame.format(path)}\nRuntimeError: CUDA error\n"

    assert [finding["path"] for finding in json_of("-", stdin=pasted(WRAPPER))["findings"]] == [str(WRAPPER)]
    elsewhere = pasted(Path("/other/machine", WRAPPER.relative_to(CACHE)))
    result = invoke("-", stdin=elsewhere)
    assert (result.exit_code, "which is not on this machine" in result.stdout) == (2, True)
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(CACHE))
    assert len(json_of("-", stdin=elsewhere)["findings"]) == 1


def test_a_device_assert_leads_from_its_kernel_to_the_wrapper():
    (kernel,) = set(CACHE.glob("??/*.py")) - {WRAPPER}
    pasted = f"[rank0]:{kernel}:31: unknown: block: [0,0,0], thread: [1,0,0] Assertion `index out of bounds` failed."
    assert [finding["path"] for finding in json_of("-", stdin=pasted)["findings"]] == [str(WRAPPER)]


def test_a_vllm_cache_brings_the_advice_to_ignore_guards():
    shutil.copytree(CACHE, "rank_0_0/inductor_cache")
    assert json_of(".")["notes"] == []
    Path("rank_0_0/vllm_compile_cache.py").write_text("{}")
    assert "--ignore-guards" in json_of(".")["notes"][0]
    assert json_of(".", "--ignore-guards")["notes"] == []


def test_a_clean_result_says_what_is_left():
    Path("kernel.py").write_text((SHORT / "fixed.py").read_text().split("'''")[1])
    text = invoke("kernel.py").stdout
    assert "not covered: 1 kernel without a launch\n" in text
    assert text.endswith("no findings, and no access was checked\n")
    assert invoke(SHORT / "faulty.py", "--select", "grid-limit").stdout.endswith("no findings but those ignored\n")
    assert invoke(FIXTURES / "faults/device-guard/no-guard/faulty.py").stdout.endswith(" outside these counts\n")
