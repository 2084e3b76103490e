"""No input costs more than its own result: a faulty file beside it is still reported."""

import os
import pickle
import random
import re
import shutil
from pathlib import Path

import pytest
from commands import before_each_file, report_of
from hostile_files import DYNAMIC, FILES, FIXTURES, GUARDS, STATIC, in_kernel, in_wrapper, replaced

FAULTY = FIXTURES / "faults/out-of-bounds/short-buffer/faulty.py"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs named pipes and symbolic links")


def lint(folder, *arguments, **options):
    shutil.copy(FAULTY, folder / "faulty.py")
    report = report_of("--no-cache", "--jobs", "1", *arguments, folder, **options)
    assert rules(report, "faulty.py") == ["out-of-bounds"]
    return report


def about(entries, name):
    return [entry for entry in entries if Path(entry["path"]).name == name]


def rules(report, name):
    return [finding["rule"] for finding in about(report["findings"], name)]


def skips(report, name):
    return "\n".join(skip["reason"] for skip in about(report["skipped"], name))


def count(report, name, *verdicts):
    return sum(file["accesses"][verdict] for file in about(report["files"], name) for verdict in verdicts)


def proofs(report, name):
    return count(report, name, "proved", "proved_at_example")


def write_guards(folder, stem, expression):
    (folder / "fxgraph").mkdir(exist_ok=True)
    (folder / "fxgraph" / stem).write_bytes(pickle.dumps({"cache_key": stem, "guards_expr": expression}))


@pytest.fixture(scope="module")
def exhausting(tmp_path_factory):
    """One run for all. With workers, a crash shows on the file that caused it."""
    folder = tmp_path_factory.mktemp("exhausting")
    for name, text in FILES.items():
        (folder / f"{name}.py").write_text(text)
    for at, expression in enumerate([*GUARDS.values(), "2 <= L['t0'] and L['t0'] <= 2147483647"]):
        (folder / f"guarded{at}.py").write_text(DYNAMIC)
        write_guards(folder, f"guarded{at}", expression)
    return lint(folder, "--jobs", "2")


@pytest.mark.parametrize("name", FILES)
def test_exhausting_code_is_judged_or_refused(exhausting, name):
    lost = skips(exhausting, f"{name}.py")
    assert not re.search("internal error|died", lost)
    assert lost or count(exhausting, f"{name}.py", "proved", "proved_at_example", "violated", "unknown") >= 2


@pytest.mark.parametrize("place", ["kernel", "decorator", "wrapper"])
@pytest.mark.parametrize(
    ("name", "limit"), [("additions", "chains more than"), ("lists", "nested more than"), ("long-literal", "digits")]
)
def test_a_refusal_names_its_limit(exhausting, place, name, limit):
    assert limit in skips(exhausting, f"{place}-{name}.py")


@pytest.mark.parametrize("name", ["additions", "power-tower", "shift", "doubling-sum", "doubling-product", "fan-out"])
def test_an_offset_that_is_out_of_reach_is_not_proved(exhausting, name):
    assert count(exhausting, f"kernel-{name}.py", "unknown", "violated") >= 1


@pytest.mark.parametrize(("at", "name"), list(enumerate(GUARDS)), ids=list(GUARDS))
def test_an_exhausting_guard_leaves_the_example_sizes(exhausting, at, name):
    assert not re.search("internal error|died", skips(exhausting, f"guarded{at}.py"))
    assert proofs(exhausting, f"guarded{at}.py") == 2


def test_plain_guards_among_them_are_used(exhausting):
    assert count(exhausting, f"guarded{len(GUARDS)}.py", "proved") == 2


def test_binary_junk(tmp_path):
    junk = random.Random(0).randbytes(200_000)
    (tmp_path / "junk.py").write_bytes(junk)
    (tmp_path / "junk.log").write_bytes(junk)
    (tmp_path / "half.py").write_bytes(STATIC[: STATIC.index("    tmp0 =")].encode() + junk)
    report = lint(tmp_path)
    assert "cannot be decoded" in skips(report, "junk.py")
    assert skips(report, "half.py")
    assert len(report["findings"]) == 1


@posix_only
def test_a_named_pipe_and_loops_of_links(tmp_path):
    os.mkfifo(tmp_path / "pipe.py")
    (tmp_path / "itself.py").symlink_to("itself.py")
    (tmp_path / "dangling.py").symlink_to("nowhere")
    (tmp_path / "again").symlink_to(tmp_path)
    report = lint(tmp_path)
    for name in ("pipe.py", "itself.py", "dangling.py"):
        assert "cannot be read" in skips(report, name)
    assert len(report["files"]) == 1


def test_nothing_in_the_input_is_run(tmp_path):
    mark = tmp_path / "executed"
    effect = f"open({str(mark)!r}, 'w')"

    class Payload:
        def __reduce__(self):
            return open, (str(mark), "w")

    texts = {
        "module": DYNAMIC + effect + "\n",
        "imports": replaced(DYNAMIC, "import math\n", "import beside\n"),
        "beside": effect,
        "kernel": in_kernel([f"v = {effect}"], [effect]),
        "decorator": replaced(DYNAMIC, "{'x': 512}", effect),
        "size": in_wrapper([f"v = {effect}", f"v = eval({effect!r})"]),
        "grid": replaced(DYNAMIC, "'Grid1D'", f"'FixedGrid', 'fixed_grid': [{effect!r}, '1', '1']"),
        "guarded": DYNAMIC,
    }
    for stem, text in texts.items():
        (tmp_path / f"{stem}.py").write_text(text)
    write_guards(tmp_path, "guarded", f"{effect} and 2 <= L['t0']")
    (tmp_path / "fxgraph/payload").write_bytes(
        pickle.dumps([Payload(), {"cache_key": "size", "guards_expr": Payload()}])
    )
    report = lint(tmp_path)
    assert not mark.exists()
    assert {Path(file["path"]).stem for file in report["files"]} == {*texts, "faulty"} - {"beside"}
    assert "guards not read" in skips(report, "payload")


def test_a_file_that_vanishes(tmp_path):
    (tmp_path / "gone.py").write_text(STATIC)
    report = lint(tmp_path, patch=before_each_file("if path.endswith('gone.py'): os.remove(path)"))
    assert "cannot be read" in skips(report, "gone.py")


@pytest.mark.parametrize("name", ["torch-2.14.1/pointwise", "torch-2.1.2/pointwise"])
def test_every_cut_of_a_wrapper_is_quiet_and_names_its_loss(tmp_path, name):
    text = (FIXTURES / f"releases/{name}.py").read_text()
    # Shorter lines, with all that matters in them, keep the number of cuts down.
    text = re.sub(r"(?m)^#.*\n|, 'backend_hash'.*(?=})|, multi_processor_count[^)]*", "", text)
    first_kernel = text.index("async_compile.triton(") + len("async_compile.triton(")
    last_launch = text.index("\n", text.rindex(".run("))
    cuts = range(first_kernel, text.index("\n", text.index(" return ", last_launch)))
    for cut in cuts:
        (tmp_path / f"{cut}.py").write_text(text[:cut])
    report = lint(tmp_path)
    assert [
        (finding["path"], finding["message"]) for finding in report["findings"] if "faulty.py" not in finding["path"]
    ] == []
    assert [skip for skip in report["skipped"] if "internal error" in skip["reason"]] == []
    named = {Path(skip["path"]).stem for skip in report["skipped"]}
    assert [text[cut - 30 : cut] for cut in cuts if cut < last_launch and str(cut) not in named] == []


def two_kernels(first_kernel_edit):
    """The faulty fixture, with an edited copy of its kernel launched on a sound buffer before the original."""
    text = FAULTY.read_text()
    definition = re.search(r"(?ms)^(\w+) = async_compile\.triton\(.*?^'''.*?\n", text)
    launch = re.search(r"(?m)^ +\w+\.run\(.*\n", text)[0]
    copy = first_kernel_edit(definition[0]).replace(definition[1], "triton_poi_fused_first")
    first_launch = launch.replace(definition[1], "triton_poi_fused_first").replace("buf0", "torch.empty_like(arg0_1)")
    text = replaced(text, launch, first_launch + launch)
    return replaced(text, definition[0], copy + definition[0])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tl.program_id(0)", "tl.program_id((0"),
        ("tl.program_id(0)", "tl.program_id(0) $"),
        ("size_hints={", "size_hints={{:"),
        ("(in_ptr0, ", "(in_ptr0,, "),
        ("''', device_str='cuda')", ""),
    ],
)
def test_a_damaged_kernel_leaves_its_neighbour(tmp_path, old, new):
    (tmp_path / "two.py").write_text(two_kernels(lambda kernel: replaced(kernel, old, new)))
    report = lint(tmp_path)
    assert "triton_poi_fused_first" in skips(report, "two.py")
    assert "internal error" not in skips(report, "two.py")
    assert rules(report, "two.py") == ["out-of-bounds"]


BREAK_ONE_KERNEL = """
from tritonlint.engine import analysis
def run_kernel(kernel, *rest, original=analysis.run_kernel):
    return 1 // 0 if kernel.text.name.endswith("_first") else original(kernel, *rest)
analysis.run_kernel = run_kernel
"""


def test_an_internal_error_is_reported_and_proves_nothing(tmp_path):
    (tmp_path / "two.py").write_text(
        two_kernels(lambda kernel: replaced(kernel, "    xmask =", "    pass\n    xmask ="))
    )
    report = lint(tmp_path, patch=BREAK_ONE_KERNEL, status=2)
    assert re.search("internal error in triton_poi_fused_first .*ZeroDivisionError.*report", skips(report, "two.py"))
    assert rules(report, "two.py") == ["out-of-bounds"]
    assert proofs(report, "two.py") == proofs(report, "faulty.py")
    assert count(report, "two.py", "unknown") >= 2


SPLIT_SCAN = (FIXTURES / "releases/torch-2.14.1/split_scan.py").read_text()
FOUND_BY_FUZZING = {
    "unknown-accumulator": in_kernel(
        ["w = tl.zeros((None, 4), tl.int32)", "for i in range(xnumel):", " w += 1", " v += 1"]
    ),
    "empty-hint": replaced(STATIC, "{'x': 1024}", "{'': 1024}"),
    "lone-quote": STATIC + "'\n",
    "float-scan-index": replaced(SPLIT_SCAN, "        tmp4,\n", "        tmp4, tmp4,\n"),
    "no-operand": in_kernel(["w = libdevice.tanh()"]),
    "numbered-hint": replaced(STATIC, "{'x': 1024}", "{0: 1}"),
}


def test_what_the_fuzzer_found(tmp_path):
    for name, text in FOUND_BY_FUZZING.items():
        (tmp_path / f"{name}.py").write_text(text)
    report = lint(tmp_path)
    assert [skip for skip in report["skipped"] if "internal error" in skip["reason"]] == []
    assert len(report["files"]) == len(FOUND_BY_FUZZING) + 1
