"""What a kernel's variables are called decides nothing."""

import random
import re

import pytest
from paths import FIXTURES

import tritonlint
from tritonlint.readers.inductor.kernels import find_kernels, outline_module

PATHS = sorted([*FIXTURES.glob("faults/*/*/faulty.py"), *FIXTURES.glob("releases/torch-2.1[16]*/*.py")])
# Each new name is one that Inductor gives to something else.
MISLEADING = ("tmp{}", "r{}_mask", "z{}_index", "value{}")


def renamed(text, choose):
    """Capitals stay: they are the constants that a template or a heuristic is configured by."""
    lines = text.split("\n")
    for kernel in find_kernels(outline_module(lines))[0]:
        statements = list(kernel.main.walk())[1:]
        assigned = (re.match(r"(?:for )?([\w, ]+?)(?: in | = )", statement.text) for statement in statements)
        names = {name for found in assigned if found for name in re.findall(r"\b[a-z_]\w*", found[1])}
        names -= set(re.findall(r"\w+", kernel.main.text))
        new = {name: choose.choice(MISLEADING).format(900 + at) for at, name in enumerate(sorted(names))}
        for at in range(statements[0].line - 1, statements[-1].line + statements[-1].text.count("\n")):
            lines[at] = re.sub(r"(?<![\w.])\w+\b(?!=[^=])", lambda word, new=new: new.get(word[0], word[0]), lines[at])
    return "\n".join(lines)


def verdicts(text):
    report = tritonlint.lint_source(text)
    return report.accesses, [(finding.rule, finding.severity, finding.place.line) for finding in report.findings]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: "/".join(path.parts[-3:]))
def test_renaming_the_variables_changes_no_verdict(path):
    text = path.read_text()
    assert verdicts(renamed(text, random.Random(0))) == verdicts(text)


def test_the_renaming_renames():
    changed = renamed(
        (FIXTURES / "faults/int32-overflow/program-id-times-block/faulty.py").read_text(), random.Random(0)
    )
    assert "xmask" not in changed and "xindex" not in changed and len(PATHS) > 40
