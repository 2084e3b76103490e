"""Records and source files as input. Nothing here needs torch."""

import json

import pytest
from commands import invoke, json_of, run

import tritonlint
from tritonlint import limits
from tritonlint.readers.sources.limits import MAX_RECORD_BYTES

SOURCE = """def fill(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, 0.0, i <= n)
"""


def record(n=1000, elements=1000, **changes):
    """Version 1, which must keep opening."""
    arguments = {
        "x": {"kind": "tensor", "dtype": "float32", "storage": 0, "start": 0, "shape": [n], "strides": [1]},
        "n": {"kind": "number", "type": "i32", "value": n},
        "BLOCK": {"kind": "constant", "value": 256},
    }
    return {
        "tritonlint_launch": 1,
        "triton": "3.6.0",
        "caller": {"path": "/project/train.py", "line": 7, "source": "    fill[grid](x, n, 256)"},
        "configs": [{"grid": [n // 256 + 1], "arguments": arguments}],
        "storages": [{"bytes": 4 * elements}],
        "functions": [{"path": "/project/kernels.py", "line": 20, "indent": 4, "source": SOURCE, "names": {}}],
        **changes,
    }


def saved(folder, name, content):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(content))
    return folder


def test_one_fault_at_many_launches_is_one_finding_in_the_users_file(tmp_path):
    for n in (1000, 2000):
        saved(tmp_path, f"{n}.launch.json", record(n, n))
    report = json_of(tmp_path)
    assert [(finding["path"], finding["line"], finding["column"]) for finding in report["findings"]] == [
        ("/project/kernels.py", 22, 9)
    ]
    assert report["summary"]["launches"] == report["summary"]["accesses"]["violated"] == 2
    assert "/project/train.py:7" in invoke(tmp_path).stdout


def test_linting_a_record_imports_neither_torch_nor_triton(tmp_path):
    done = run(
        saved(tmp_path, "a.launch.json", record()), patch="import sys; sys.modules.update(torch=None, triton=None)"
    )
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.parametrize(("name", "encoding"), [("a.launch.json", "utf-16"), ("renamed.json", "utf-8-sig")])
def test_a_record_that_was_reformatted_reads_the_same(tmp_path, name, encoding):
    (tmp_path / name).write_text(json.dumps(record(), indent=2).replace("\n", "\r\n"), encoding)
    assert [finding.line for finding in tritonlint.lint_paths(tmp_path).findings] == [22]


def test_baselines_diff_and_bounds_work_on_records(tmp_path):
    good, bad = saved(tmp_path / "good", "a.launch.json", record(1000, 1001)), tmp_path / "bad"
    saved(bad, "b.launch.json", record())
    assert (run("diff", good, bad).returncode, run("diff", bad, good).returncode) == (1, 0)
    answer = run("bounds", "--accesses", bad).stdout
    assert answer.startswith("recorded sizes: 1 launch can be checked only as recorded, and `tritonlint` has 1 finding")
    assert "/project/kernels.py:22" in answer and "mark_dynamic" not in answer
    invoke(bad, "--write-baseline", tmp_path / "known.json")
    other_size = saved(tmp_path / "other", "c.launch.json", record(3000, 3000))
    assert invoke(other_size, "--baseline", tmp_path / "known.json").exit_code == 0


FUNCTION = record()["functions"][0]
DAMAGED = {
    "version 2": json.dumps(record(tritonlint_launch=2)),
    "truncated": json.dumps(record())[:300],
    "does not fit its storage": json.dumps(record(storages=[])),
    "no function 5": json.dumps(record(functions=[{**FUNCTION, "names": {"f": {"kind": "function", "function": 5}}}])),
    "matching regex": json.dumps(record(functions=[{**FUNCTION, "names": {"f": {"kind": "name", "name": "os.x()"}}}])),
    f"<= {limits.RECORDED_CONFIGS}": json.dumps(record(configs=record()["configs"] * (limits.RECORDED_CONFIGS + 1))),
    "lines": json.dumps(record(functions=[{**FUNCTION, "source": SOURCE + "\n" * limits.RECORDED_LINES}])),
    "past the limit": json.dumps(record()) + " " * MAX_RECORD_BYTES,
    "fill: too many": json.dumps({"tritonlint_launch": 1, "lost": "fill: too many"}),
}


@pytest.mark.parametrize("complaint", DAMAGED)
def test_a_bad_record_is_a_named_skip_and_costs_no_other(tmp_path, complaint):
    (saved(tmp_path, "good.launch.json", record()) / "bad.launch.json").write_text(DAMAGED[complaint])
    report = tritonlint.lint_paths(tmp_path)
    [skip] = report.skipped
    assert complaint in skip.reason and not skip.internal
    assert len(report.findings) == 1


PLAIN = '''"""Kernels.

```
an example
```
"""
import triton
import triton.language as tl

try:
    from triton.language.extra.libdevice import rsqrt
except ImportError:
    from triton.language.math import rsqrt
WIDTH = tl.constexpr(48)
if triton.__version__ > "3":
    WIDTH = tl.constexpr(64)


@triton.jit
def correct(x, BLOCK: tl.constexpr, SKIP: tl.constexpr):
    if not SKIP:
        i = tl.arange(0, BLOCK)
    tl.store(x + i + tl.arange(0, WIDTH), rsqrt(1.0))


class Layer:
    @staticmethod
    @triton.jit
    def odd_block(x):
        tl.store(x + tl.arange(0, 100), 0)


@triton.jit
def misspelled(x, count):
    tl.store(x, cuont)
'''


def test_plain_source_gets_the_checks_that_need_no_launch(tmp_path):
    (tmp_path / "kernels.py").write_text(PLAIN)
    report = tritonlint.lint_paths(tmp_path / "kernels.py")
    assert [(finding.kernel, finding.rule) for finding in report.findings] == [
        ("odd_block", "block-shape"),
        ("misspelled", "undefined-name"),
    ]
    assert (report.kernels_without_launch, sum(report.accesses.values()), report.skipped) == (3, 0, [])
    assert tritonlint.lint_paths(tmp_path).files == []


def test_plain_source_says_how_to_record_a_launch(tmp_path):
    (tmp_path / "kernels.py").write_text(PLAIN.partition("class Layer")[0])
    assert "tritonlint run" in invoke(tmp_path / "kernels.py").stdout
