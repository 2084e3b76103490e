"""Runs and judges a kernel with no wrapper: `def kernel(...)` with its arguments by name."""

import textwrap

from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.dtypes import BY_SIGNATURE
from tritonlint.core.graph.facts import Buffer, LaunchFacts, Scenario, fixed_grid
from tritonlint.core.graph.kernels import KernelMeta
from tritonlint.core.language.definition import Conventions, Definition
from tritonlint.core.language.dialect import Dialect
from tritonlint.core.language.text import KernelText, scope_of
from tritonlint.core.syntax.outline import outline
from tritonlint.rules import register_all
from tritonlint.rules.base.judge import judge

IMPORTS = "import triton\nimport triton.language as tl\n"
NEWEST = Dialect((3, 9), (3, 9))


def tensor(count, dtype="fp32", contents=None):
    element = BY_SIGNATURE[dtype]
    return Buffer(0, 0, count * element.size, element, contents=contents)


def source_of(body, params, header=""):
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return f"{IMPORTS}{textwrap.dedent(header)}\n@triton.jit\ndef kernel({', '.join(params)}):\n{body}\n"


def signature_of(arguments):
    return {name: f"*{given.dtype.name}" if isinstance(given, Buffer) else "i32" for name, given in arguments.items()}


def run(body, *, grid=(1,), header="", dialect=NEWEST, conventions=None, choices=None, configs=1, **arguments):
    choices = choices or {}
    params = (*arguments, *choices)
    scope = scope_of(outline(source_of(body, params, header).split("\n")), False)
    main = scope.functions["kernel"]
    meta = KernelMeta(
        params,
        frozenset(choices),
        signature_of(arguments),
        choices,
        device_type="cuda",
        capability=90,
        checks_asserts=True,
        without_launch=(LaunchFacts(launched=False),) * configs,
    )
    passed = tuple(
        (name, given._replace(storage=at) if isinstance(given, Buffer) else given)
        for at, (name, given) in enumerate(arguments.items())
    )
    definition = Definition(KernelText("kernel", main, scope, main), meta, dialect, conventions or Conventions())
    return run_kernel(definition, LaunchFacts(passed, (), fixed_grid(grid)), Scenario())


def judged(body, **options):
    """Return the findings as "severity rule", and each access's verdict in the order of the text."""
    register_all()
    judgement = judge(run(body, **options))
    in_order = sorted(judgement.accesses.items(), key=lambda item: (item[0].statement.line, item[0].mark))
    found = [f"{issue.severity} {issue.rule}" for issue in judgement.issues]
    return found, [claim.verdict.value for _, claim in in_order]
