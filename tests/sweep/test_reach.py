"""Which changed lines of Inductor two sweeps have run, and sweeps in shards. The sweeps are copies of a stored one."""

import ast
import json
import shutil
from pathlib import Path

import pytest
from commands import invoke
from msgspec.structs import replace
from paths import ROOT

from tritonlint.sweep import folder, probes, templates
from tritonlint.sweep.inductor_source import Snapshot, packed
from tritonlint.sweep.shards import Shard

SOURCE = '''
"""A module of Inductor."""
from __future__ import annotations

def lower(size):
    """Its docstring."""
    if size > 25:
        return "loop"
    try:
        return 100 // size
    except ZeroDivisionError:
        return None
'''


def sweep_with(name, source, sizes=(5,), rest_of_torch="", template=""):
    """Make a sweep whose first program has called `lower` with these sizes."""
    root = Path(shutil.copytree(ROOT / "tests/released/0fda1a5/sweep", name))
    scope = {"__ran__": bytearray(30)}
    exec(compile(probes._with_probes(ast.parse(source)), "lowering.py", "exec"), scope)
    assert scope["lower"].__doc__
    for size in sizes:
        scope["lower"](size)
    file = root / "programs-static" / folder.PROGRAM_FILE
    record = folder.read(file, folder.ProgramRecord)
    folder.write(file, replace(record, lines_run=packed({"lowering.py": bytes(scope["__ran__"])})))
    files = {"lowering.py": source, "mm.py.jinja": template}
    folder.write(root / folder.SOURCE_FILE, packed(Snapshot(files, rest_of_torch)))
    return root


def diff(*arguments):
    return invoke("diff", "--isolated", "--no-cache", *arguments)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "changed", "not_run"),
    [
        ("Its docstring", "Other words", 0, []),
        ("return 100 // size", "return (100  # a comment\n// size)", 0, []),
        ("size > 25", "size > 30", 1, []),
        ('"loop"', '"tree"', 1, [("after", 8)]),
        ("ZeroDivisionError", "ArithmeticError", 1, [("after", 12)]),
        ('    if size > 25:\n        return "loop"\n', "", 2, [("before", 8)]),
    ],
)
def test_a_changed_statement_is_listed_unless_a_program_ran_it(old, new, changed, not_run):
    result = diff("--format=json", sweep_with("before", SOURCE), sweep_with("after", SOURCE.replace(old, new)))
    report = json.loads(result.stdout)
    assert report["inductor"]["changed"] == changed
    assert [(line["side"], line["line"]) for line in report["inductor"]["not_run"]] == not_run
    assert (result.exit_code, report["undecided"]) == (0, bool(not_run))


def test_a_change_that_was_not_run_is_not_called_checked():
    changed = SOURCE.replace('"loop"', '"tree"')
    before, after = sweep_with("before", SOURCE), sweep_with("after", changed)
    text = diff(before, after).stdout
    assert 'torch/_inductor/lowering.py:8: return "tree"' in text
    assert "Undecided: 1 changed line not run" in text
    assert "`torch/_inductor/lowering.py:8`" in diff("--format=markdown", before, after).stdout
    assert "some of the change to torch was not run" in diff("--fail-on=unknown", before, after).stdout
    assert "Not worse" in diff(before, sweep_with("reached", changed, sizes=(5, 26))).stdout
    assert "Undecided" in diff(before, sweep_with("template", SOURCE, template="acc += 1")).stdout
    assert "other files of torch changed" in diff(before, sweep_with("dynamo", SOURCE, rest_of_torch="1")).stdout


TEMPLATE = """{{def_kernel("A")}}
    total = 0
    {% if EVEN %}
    a = tl.load(A)
    {% else %}
    a = tl.load(A, mask)
    {% endif %}
    if SPLIT:
        total += a
    {{store_output("total",
                   "mask")}}
"""
RENDERED = "def kernel(A):\n    total = 0\n    a = tl.load(A)\n    if SPLIT:\n        total += a\n    tl.store(out)\n"


def test_a_line_of_a_template_has_run_if_it_was_rendered_outside_any_branch():
    assert templates.lines_run(TEMPLATE, [RENDERED]) == {1, 2, 3, 4, 8}
    assert not templates.lines_run(TEMPLATE, [RENDERED.replace("total = 0", "other = 0")])


def test_a_changed_template_is_looked_for_in_the_wrappers():
    before = sweep_with("before", SOURCE, template="import torch\n")
    after = sweep_with("after", SOURCE, template="import torch\n# a remark\nimport math\n")
    inductor = json.loads(diff("--format=json", before, after).stdout)["inductor"]
    assert (inductor["changed"], inductor["not_run"]) == (1, [])


def test_a_template_s_candidates_may_come_and_go():
    before, after = sweep_with("before", SOURCE), sweep_with("after", SOURCE)
    [wrapper] = (before / "programs-static").glob("??/c*.py")
    (before / "programs-static/autotuning").mkdir()
    (before / "programs-static/autotuning/mm-1.py").write_text(wrapper.read_text() + "\nconfig = 1\n")
    result = diff("--values", "--format=json", before, after)
    assert (result.exit_code, json.loads(result.stdout)["undecided"]) == (0, False)


def test_a_damaged_copy_of_inductor_is_refused():
    before, after = sweep_with("before", SOURCE), sweep_with("after", SOURCE)
    (after / folder.SOURCE_FILE).write_bytes(b"cut")
    result = diff(before, after)
    assert (result.exit_code, "inductor.snapshot cannot be read" in result.stderr) == (2, True)


def test_shards_are_read_together_and_none_may_be_missing():
    whole = sweep_with("whole", SOURCE)
    for number, left_to_the_other in ((1, "programs-dynamic"), (2, "programs-static")):
        part = sweep_with(f"parts/{number}", SOURCE)
        shutil.rmtree(part / left_to_the_other)
        Shard(number, 2).mark(part)
    result = diff("--values", "--format=json", whole, "parts")
    pairs = {(pair["program"], pair["verdict"]) for pair in json.loads(result.stdout)["values"]}
    assert (result.exit_code, pairs) == (0, {("programs-static", "same"), ("programs-dynamic", "same")})
    assert diff("parts/1", "parts/1").exit_code == 0

    shutil.rmtree("parts/2")
    result = diff("parts", "parts")
    assert (result.exit_code, "AFTER lacks shard 2/2" in result.stdout) == (1, True)


def test_shards_share_out_every_program_once():
    listed = [invoke("sweep", "--list", "-k", "roll", f"--shard={shard}") for shard in ("1/1", "1/2", "2/2", "3/2")]
    if listed[0].exit_code:
        pytest.skip(listed[0].stderr)
    whole, first, second = (result.stdout.split() for result in listed[:3])
    assert first and second and sorted(first + second) == sorted(whole)
    assert (listed[3].exit_code, "I from 1 to N" in listed[3].stderr) == (2, True)
