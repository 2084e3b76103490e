"""The scripts of `--emit-repro`: short, and right about each fault and about its fixed twin."""

import json
import os
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from paths import FIXTURES, ROOT

import tritonlint
from tritonlint.rules.repro.plan import Unstageable
from tritonlint.verify.repro import write_repros
from tritonlint.verify.script import script_for, short_script_for

FAULTS = FIXTURES / "faults"
forced_onto_twin = runpy.run_path(str(ROOT / "benchmarks/reproducers/verify_twins.py"))["forced_onto_twin"]

REFUSED = [
    "block-shape/loop-carried-shape",
    "block-shape/swapped-axes",
    "int32-overflow/literal-does-not-fit",
    "invalid-operation/integer-to-fp8",
    "invalid-operation/loop-carried-dtype",
    "undefined-name/value-after-loop",
]
ASSERTED = [
    "int32-overflow/value-added-to-int64",
    "invalid-operation/division-by-zero",
    "out-of-bounds/lost-modulo",
    "out-of-bounds/negative-offset",
    "out-of-bounds/short-buffer",
]
INTERPRETED = [*ASSERTED, "undeclared-mutation/input-updated"]


def finding_of(case):
    return tritonlint.lint_paths([FAULTS / case / "faulty.py"]).findings[0]


def outcomes(folder, findings, interpret):
    pytest.importorskip("triton")
    paths = [folder / f"script_{number}.py" for number in range(len(findings))]
    for path, finding in zip(paths, findings, strict=True):
        text = short_script_for(finding).text
        path.write_text(text.replace("tl.device_assert(", "device_assert(") if interpret else text)
    command = [sys.executable, Path(__file__).with_name("short_on_the_cpu.py"), *paths]
    environment = {**os.environ, "TRITON_INTERPRET": str(int(interpret))}
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def test_triton_refuses_each_marked_line_and_compiles_the_added_asserts(tmp_path):
    asserted = [*ASSERTED[:3], "int32-overflow/embedding-int32-ids"]
    findings = [*map(finding_of, REFUSED + asserted), forced_onto_twin(finding_of(REFUSED[1]))]
    *results, twin = outcomes(tmp_path, findings, interpret=False)
    for case, (status, output) in zip(REFUSED + asserted, results, strict=True):
        expected = (1, "confirmed:") if case in REFUSED else (0, "asserts: [1-9]")
        assert status == expected[0] and re.match(expected[1], output), (case, output)
    assert twin[0] == 0


def test_each_fault_shows_and_no_twin_does(tmp_path):
    faulty = list(map(finding_of, INTERPRETED))
    twins = [forced_onto_twin(finding_of(case)) for case in ASSERTED[-2:]]
    results = outcomes(tmp_path, faulty + twins, interpret=True)
    verdicts = [(status, output.partition(":")[0]) for status, output in results]
    assert verdicts == [(1, "confirmed")] * len(faulty) + [(0, "not-reproduced")] * len(twins), results


@pytest.mark.parametrize(
    "case", [*REFUSED, *INTERPRETED, "grid-limit/bmm-batch-on-y", "misaligned-access/pointer-hint"]
)
def test_a_script_is_the_kernel_and_about_30_lines(case, tmp_path):
    finding = finding_of(case)
    (path,) = write_repros([finding], tmp_path)
    kernel = [line for line in finding.evidence["scene"]["kernel"]["source"].splitlines() if line]
    lines = [line.removesuffix("  # <- the fault") for line in Path(path).read_text().splitlines() if line]
    assert [line for line in kernel if line not in lines] == []
    assert len(lines) - len(kernel) <= 32


@pytest.mark.parametrize("case", ["out-of-bounds/block-pointer-unchecked", "undefined-name/unbound-size"])
def test_where_there_is_no_short_script_the_long_one_is_written(case, tmp_path):
    with pytest.raises(Unstageable):
        short_script_for(finding_of(case))
    (path,) = write_repros([finding_of(case)], tmp_path)
    assert Path(path).read_text() == script_for(finding_of(case)).text


def test_text_of_a_finding_cannot_become_code():
    finding = replace(finding_of("out-of-bounds/short-buffer"), path="a\nimport evil\r.py", message="\x0cimport evil")
    assert all(line.startswith("#") for line in short_script_for(finding).text.splitlines() if "evil" in line)
