"""Builds the self-contained script that stages one finding."""

from __future__ import annotations

import ast
import textwrap
from typing import NamedTuple

from tritonlint.results import Finding
from tritonlint.rules import register_all
from tritonlint.rules.repro.evidence import Evidence, decoded
from tritonlint.rules.repro.parts import import_block, names_in, parts_for
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable

_SHORT_ENDING = """\
try:
{body}
except Exception as error:
    seen = re.search({error!r}, str(error))
    print("confirmed:" if seen else "not-run:", error)
    sys.exit(1 if seen else 2)
print("not-reproduced: it ran without an error")"""


class Script(NamedTuple):
    text: str
    needs_gpu: bool


def evidence_of(finding: Finding) -> Evidence:
    register_all()
    return decoded(finding.evidence)


def script_for(finding: Finding) -> Script:
    """Write the script that `--verify` runs. Raises Unstageable."""
    return assemble(title_of(finding), evidence_of(finding).checked_plan())


def short_script_for(finding: Finding) -> Script:
    """Write a script that is short enough for a bug report. Raises Unstageable, as it does for many rules."""
    evidence = evidence_of(finding)
    if not all(evidence.scene.launch.signature.values()):
        raise Unstageable("the type of a parameter is not known")
    short = evidence.short()
    body = textwrap.indent("\n".join(short.body), "    ")
    return _script(title_of(finding), short, short.kernel, _SHORT_ENDING.format(body=body, error=short.error))


def assemble(title: str, plan: Plan) -> Script:
    ending = f'def check():\n    return {plan.call}\n\n\nif __name__ == "__main__":\n    report(check)'
    return _script(title, plan, plan.subject, ending)


def _script(title: str, plan: Plan | ShortScript, code: str, ending: str) -> Script:
    """Put the code and its ending together with every helper from `rules/repro/runtime` that they need."""
    try:
        subject = ast.parse(code)
    except SyntaxError as error:
        raise Unstageable(f"the kernel is not valid Python: {error.msg}") from None
    own_names = {node.name for node in subject.body if isinstance(node, ast.FunctionDef)}
    parts = parts_for((names_in(subject) | names_in(ast.parse(ending))) - own_names)
    if clashes := own_names & {*parts, "check"}:
        raise Unstageable(f"the kernel's name `{min(clashes)}` is one that the script needs")
    definitions = [part.text for part in parts.values() if not part.is_import]
    sections = [f"{_heading(title, plan)}\n\n{import_block(parts.values())}", *definitions, code, ending]
    return Script("\n\n\n".join(section.strip("\n") for section in sections if section) + "\n", plan.needs_gpu)


def title_of(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}: {finding.rule}: {finding.message}"


def _heading(title: str, plan: Plan | ShortScript) -> str:
    needs = "torch, triton and a CUDA GPU" if plan.needs_gpu else "torch and triton"
    method = (
        f"{plan.method} Written by tritonlint. Needs {needs}. "
        "Exits with 1 if it sees the fault, 0 if not, 2 if it cannot try."
    )
    return f"{_as_comment(title)}\n#\n{_as_comment(method)}"


def _as_comment(text: str) -> str:
    """The text comes from the input, so no character of it may end the comment."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return "\n".join(f"# {line}" for line in textwrap.wrap(printable, 116, break_long_words=False))
