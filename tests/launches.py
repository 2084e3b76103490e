"""Checks a launch of a kernel that is given as its body, so that a test can be one row of a table."""

import itertools
import linecache
import sys
import textwrap
import types

import pytest

import tritonlint

torch, triton = pytest.importorskip("torch"), pytest.importorskip("triton")
_NUMBERS = itertools.count()


def module_of(source):
    """Return a module with this source, in which `triton` and `tl` are imported. Triton reads it from linecache."""
    module = types.ModuleType(f"kernels_{next(_NUMBERS)}")
    path, source = f"/{module.__name__}.py", "import triton\nimport triton.language as tl\n" + textwrap.dedent(source)
    linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
    module.__file__, sys.modules[module.__name__] = path, module
    exec(compile(source, path, "exec"), vars(module))
    return module


def kernel_of(body, parameters, before=""):
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    header = f"@triton.jit\ndef kernel({', '.join(parameters)}):\n    pid = tl.program_id(0)\n"
    return module_of(f"{textwrap.dedent(before)}\n{header}{lines}\n").kernel


def check(body, programs, before="", **arguments):
    """Return the report on a launch. The body may use `pid`, and each argument by its keyword."""
    grid = programs if isinstance(programs, tuple) else (programs,)
    report = tritonlint.check_launch(kernel_of(body, arguments, before), grid, **arguments)
    assert not report.skipped
    return report


def summary(report):
    """Return the findings as "severity rule", or else "unknown" if anything is, or else "proved"."""
    if report.findings:
        return ", ".join(sorted(f"{finding.severity} {finding.rule}" for finding in report.findings))
    is_open = report.accesses["unknown"] or any(counts["unknown"] for counts in report.claims.values())
    return "unknown" if is_open else "proved"


def floats(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="meta")


def ints(values, dtype=torch.int32):
    return torch.as_tensor(values).to(dtype)
