"""Prints the share of torch/_inductor's statements and branches that a sweep's programs ran.

    python benchmarks/default_set/branches.py SWEEP

Each `if`, `for` and `while` in a function has two branches: into its body, and past it. A sweep records statements and
not jumps, so a branch past a body counts only if some program's statements prove it. The share is thus a lower bound,
and the upper one adds those that the record cannot tell.
"""

from __future__ import annotations

import ast
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tritonlint.sweep.folder import SOURCE_FILE
from tritonlint.sweep.inductor_source import Snapshot, is_docstring, unpacked
from tritonlint.sweep.reach import lines_run_by_program

# What turns a graph into Triton kernels and a Python wrapper.
CORE = """lowering decomposition ir graph scheduler dependencies sizevars index_propagation loop_body pattern_matcher
    codegen/common codegen/simd codegen/triton codegen/wrapper
    fx_passes/joint_graph fx_passes/post_grad fx_passes/reinplace"""


class Test(NamedTuple):
    line: int
    body: int  # its first line
    proof_of_passing: int | None  # a line that is reached only past the body


def statements_in(block: list[ast.stmt], in_function: bool) -> Iterator[tuple[ast.stmt, ast.stmt | None]]:
    """Yield each statement of a function with the one after it."""
    block = [statement for statement in block if not is_docstring(statement)]
    for statement, following in zip(block, [*block[1:], None], strict=False):
        if in_function:
            yield statement, following
        inner = [getattr(statement, field, []) for field in ("body", "orelse", "finalbody")]
        inner += [part.body for field in ("handlers", "cases") for part in getattr(statement, field, [])]
        for nested in inner:
            yield from statements_in(nested, in_function or isinstance(statement, ast.FunctionDef))


def as_test(statement: ast.If | ast.For | ast.While, following: ast.stmt | None) -> Test:
    if isinstance(statement, ast.If):
        skips_following = isinstance(statement.body[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)
    else:
        skips_following = not any(isinstance(node, ast.Break) for node in ast.walk(statement))
    proof = statement.orelse[0] if statement.orelse else following if skips_following else None
    return Test(statement.lineno, statement.body[0].lineno, proof.lineno if proof else None)


def counts_of(source: str, runs: set[bytes]) -> Counter[str]:
    counts = Counter[str]()
    for statement, following in statements_in(ast.parse(source).body, in_function=False):
        reaching = [run for run in runs if run[statement.lineno]]
        counts.update(statements=1, run=bool(reaching))
        if isinstance(statement, ast.If | ast.For | ast.While):
            _, body, proof = as_test(statement, following)
            entered = any(run[body] for run in reaching)
            passed = any(not run[body] or (proof and run[proof]) for run in reaching)
            may_have_passed = passed or (bool(reaching) and not proof)
            counts.update(branches=2, least=entered + passed, most=entered + may_have_passed)
    return counts


def main(sweep: Path) -> None:
    files = unpacked((sweep / SOURCE_FILE).read_bytes(), Snapshot, sweep).files
    programs = lines_run_by_program(str(sweep)).values()
    by_file = {
        file.removesuffix(".py"): counts_of(source, {run[file] for run in programs if file in run})
        for file, source in files.items()
        if file.endswith(".py")
    }
    for name, chosen in (("all", list(by_file)), ("core", CORE.split())):
        total = sum((by_file[file] for file in chosen), Counter[str]())
        print(
            f"{name}, {len(chosen)} files: {total['run']:,} of {total['statements']:,} statements; "
            f"{total['least']:,} to {total['most']:,} of {total['branches']:,} branches"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
