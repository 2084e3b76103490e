"""`tritonlint diff`: matching on made-up reports, and the command on real output."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from paths import FIXTURES

from tritonlint.cli.main import main
from tritonlint.config import Config
from tritonlint.gate.comparison import compare
from tritonlint.report.diff import json as json_format
from tritonlint.report.diff import markdown, text
from tritonlint.report.presentation import Presentation
from tritonlint.results import Access, FileReport, Finding, Place, Report, Skip

OVERFLOWING, WIDENED = FIXTURES / "caches/large-2.0.1", FIXTURES / "caches/large-2.1.2"
ADD = "triton_poi_fused_add_0"
LOAD = "tmp0 = tl.load(in_ptr0 + (x0 + 64*x1), xmask)"
REWRITTEN = "tmp4 = tl.load(in_ptr0 + (64*(xindex // 25) + xindex % 25), xmask)"


def finding(source=LOAD, kernel=ADD, **fields):
    base = Finding("out-of-bounds", "error", "a.py", Place(9, 1, 9, 5, "", source), kernel, "too far", "mask it")
    return replace(base, **fields)


def access(verdict, source=LOAD, kernel=ADD, pointer="in_ptr0", line=9, kind="load"):
    return Access(kernel, line, kind, pointer, source, verdict, "" if verdict == "proved" else "too hard", path="a.py")


def report(*items):
    file = FileReport("a.py", listed=[item for item in items if isinstance(item, Access)])
    for listed in file.listed:
        file.accesses[listed.verdict] += 1
    findings, skipped = ([item for item in items if isinstance(item, kind)] for kind in (Finding, Skip))
    return Report(findings, [file], skipped)


def compared(before, after, **settings):
    return compare(report(*before), report(*after), Config(**settings))


def tritonlint(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--no-cache", "--jobs=1"], catch_exceptions=False)


@pytest.fixture(autouse=True)
def away_from_any_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "later",
    [
        finding(path="b.py", kernel="triton_poi_fused_add_7"),
        finding(REWRITTEN),
        finding(REWRITTEN, "triton_red_fused_add_sum_2"),
        finding(REWRITTEN, "triton__0"),
        finding(severity="warning"),
    ],
)
def test_a_finding_that_was_only_rewritten_is_unchanged(later):
    result = compared([finding()], [later], fail_on="warning")
    assert (result.new, result.fixed, result.unchanged, result.is_worse) == ([], [], 1, False)


@pytest.mark.parametrize(
    "other",
    [
        finding(rule="int32-overflow"),
        finding(kernel="triton_poi_fused_mul_0"),
        finding("tl.store(out_ptr0 + (x0), tmp2, xmask)"),
        finding("tmp1 = tl.load(in_ptr1 + (x0), xmask)"),
    ],
)
def test_fixing_one_fault_does_not_excuse_another(other):
    result = compared([finding()], [other])
    assert (result.new, result.fixed, result.is_worse) == ([other], [finding()], True)


def test_of_two_alike_findings_the_added_one_is_new():
    added = finding(kernel="triton_poi_fused_add_1")
    assert compared([finding()], [added, finding(), finding(path="copy.py")]).new == [added]


def test_a_warning_that_became_an_error_is_new_and_not_fixed():
    result = compared([finding(severity="warning")], [finding()])
    assert (result.new, result.fixed) == ([finding()], [])


@pytest.mark.parametrize(
    "later",
    [
        access("unknown"),
        access("unknown", REWRITTEN, "triton_poi_fused_add_3", line=40),
        access("unknown", REWRITTEN, "triton_red_fused_add_sum_0", pointer="in_ptr2"),
        access("unknown", REWRITTEN, "triton__0"),
    ],
)
@pytest.mark.parametrize("verdict", ["proved", "proved_at_example"])
def test_a_lost_proof_is_found_in_rewritten_code(verdict, later):
    [(was, now)] = compared([access(verdict)], [later]).lost_proofs
    assert (was.access, now.access) == (access(verdict), later)


def test_one_unknown_launch_loses_the_proof():
    assert len(compared([access("proved")] * 2, [access("unknown"), access("proved")]).lost_proofs) == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([access("unknown")], [access("unknown", REWRITTEN)]),
        ([access("violated")], [access("unknown")]),
        ([access("proved")], [access("unknown", kernel="triton_poi_fused_mul_0")]),
        ([access("proved")], [access("unknown", "tl.store(out_ptr0 + (x0), tmp2)", kind="store")]),
        ([access("proved")], [access("unknown", line=2), access("proved")]),
        ([access("proved"), access("unknown", line=20)], [access("unknown"), access("proved", line=20)]),
    ],
    ids=["never-proved", "was-violated", "other-ops", "other-kind", "added", "reordered"],
)
def test_these_lose_no_proof(before, after):
    assert compared(before, after).lost_proofs == []


@pytest.mark.parametrize(
    ("after", "settings"),
    [
        ([finding(severity="warning")], {"fail_on": "warning"}),
        ([access("unknown")], {"fail_on": "warning"}),
        ([Skip("b.py", "cut short")], {"strict": True}),
    ],
)
def test_these_are_worse_only_on_request(after, settings):
    assert not compared([access("proved")], after).is_worse
    assert compared([access("proved")], after, **settings).is_worse


MARKUP = "` @octocat #1 <img src=x> [a](b) ``\n::error::x\r\x1b[2J\u202e ##[group]"


def with_markup():
    marked = finding(MARKUP, MARKUP, path=MARKUP, message=MARKUP)
    unknown = replace(access("unknown", MARKUP, MARKUP), reason=MARKUP)
    return compared(
        [replace(marked, rule="data-race"), access("proved", MARKUP, MARKUP)], [marked, unknown, Skip(MARKUP, MARKUP)]
    )


@pytest.mark.parametrize("form", [text, markdown, json_format])
def test_no_control_code_or_workflow_command_gets_through(form):
    output = form.render(with_markup(), Presentation())
    assert "octocat" in output
    assert all(line.isprintable() and not line.lstrip().startswith("::") for line in output.split("\n"))
    assert "##[" not in output


def test_markdown_keeps_all_input_in_code_spans():
    output = markdown.render(with_markup(), Presentation())
    assert output.count("\n#### ") == 4
    outside = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", output)
    assert not set(outside) & set("@<[`")


def test_markdown_fits_a_comment():
    many = [finding(kernel=f"triton_poi_fused_add_{number}", message="long " * 500) for number in range(500)]
    output = markdown.render(compared([], many), Presentation())
    assert len(output) < 65_536
    assert output.count("- **error**") + int(re.search(r"and (\d+) more", output)[1]) == 500


def test_overflows_are_new_one_way_and_fixed_the_other():
    worse = tritonlint("diff", WIDENED, OVERFLOWING, "--format=json")
    better = tritonlint("diff", OVERFLOWING, WIDENED, "--format=json")
    assert (worse.exit_code, better.exit_code) == (1, 0)
    worse, better = json.loads(worse.stdout), json.loads(better.stdout)
    assert worse["new"] == better["fixed"]
    assert worse["fixed"] == better["new"] == better["lost_proofs"] == []
    assert {Path(new["path"]).parent.name for new in worse["new"]} == {"ds", "pd", "pl"}
    assert {Path(new["path"]).parent.name for new in worse["new"] if new["rule"] == "int32-overflow"} >= {"ds", "pd"}


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_readable_formats_name_the_overflows(form):
    worse = tritonlint("diff", WIDENED, OVERFLOWING, f"--format={form}").stdout
    better = tritonlint("diff", OVERFLOWING, WIDENED, f"--format={form}").stdout
    assert "int32-overflow" in worse.partition("New findings")[2]
    assert "int32-overflow" in better.partition("Fixed findings")[2]
    assert "New findings" not in better
    assert "not worse" in better.lower()


def test_a_renamed_copy_is_no_worse_for_diff_or_a_baseline(tmp_path):
    for number, file in enumerate(sorted(OVERFLOWING.rglob("*.py"))):
        code = re.sub(r"\b(triton__|buf|tmp|x|in_ptr)(\d)\b", r"\g<1>4\2", file.read_text())
        for rank in ("rank0", "rank1"):
            (tmp_path / "renamed" / rank).mkdir(parents=True, exist_ok=True)
            (tmp_path / "renamed" / rank / f"{number}.py").write_text("\n\n" + code)
    result = json.loads(tritonlint("diff", OVERFLOWING, "renamed", "--format=json").stdout)
    assert (result["new"], result["fixed"], result["worse"]) == ([], [], False)
    assert result["unchanged"] >= 3
    assert tritonlint(OVERFLOWING, "--write-baseline=known.json").exit_code == 0
    assert tritonlint("renamed").exit_code == 1
    assert tritonlint("renamed", "--baseline=known.json").exit_code == 0


def test_another_program_with_the_same_faulty_line_is_new(tmp_path):
    [wrapper] = (OVERFLOWING / "pl").glob("*.py")
    (tmp_path / "larger.py").write_text(wrapper.read_text().replace("2600000000", "2700000000"))
    assert tritonlint(wrapper, "--write-baseline=known.json").exit_code == 0
    shutil.copy(wrapper, "same.py")
    for command in (["--baseline=known.json", "."], ["diff", wrapper, "."]):
        result = tritonlint(*command)
        assert (result.exit_code, result.stdout.count("error[int32-overflow]")) == (1, 1)


def test_the_old_release_fails_the_baseline_of_the_new():
    assert tritonlint(WIDENED, "--write-baseline=known.json").exit_code == 0
    assert tritonlint(OVERFLOWING, "--baseline=known.json").exit_code == 1


def test_a_proof_lost_in_real_code_is_reported(tmp_path):
    proved = FIXTURES / "faults/out-of-bounds/mask-dropped/fixed.py"
    opaque = "in_ptr0 + (tl.inline_asm_elementwise('mov.b32 $0, $1;', '=r,r', [x0], tl.int32, True, 1))"
    (tmp_path / "after.py").write_text(proved.read_text().replace("in_ptr0 + (x0)", opaque))
    result = tritonlint("diff", proved, "after.py", "--format=json")
    [lost] = json.loads(result.stdout)["lost_proofs"]
    assert (result.exit_code, lost["before"]["verdict"], lost["after"]["pointer"]) == (0, "proved", "in_ptr0")
    assert tritonlint("diff", proved, "after.py", "--fail-on=warning").exit_code == 1


def test_settings_and_options_choose_the_rules(tmp_path):
    assert tritonlint("diff", WIDENED, OVERFLOWING, "--select=data-race").exit_code == 0
    assert tritonlint("diff", WIDENED, OVERFLOWING, "--ignore=int32-overflow,signature-type").exit_code == 0
    (tmp_path / "pyproject.toml").write_text('[tool.tritonlint]\nselect = ["data-race"]\n')
    assert tritonlint("diff", WIDENED, OVERFLOWING).exit_code == 0
    assert tritonlint("diff", WIDENED, OVERFLOWING, "--isolated").exit_code == 1


def test_a_side_without_generated_code_is_refused(tmp_path):
    (tmp_path / "plain").mkdir()
    shutil.copy(FIXTURES / "generate/program.py", "plain")
    for sides in (("plain", WIDENED), (WIDENED, "plain"), (WIDENED, "absent")):
        result = tritonlint("diff", *sides)
        assert (result.exit_code, result.stdout) == (2, "")
        assert ("absent" if "absent" in sides else "no generated code was found in plain") in result.stderr


@pytest.mark.parametrize(
    ("later", "words"),
    [
        ([access("violated"), finding(severity="warning")], "1 new warning, 0 fixed, 0 unchanged, 1 access no longer"),
        ([access("proved_at_example")], "1 now proved only at example sizes"),
        ([access("unknown")], "1 access no longer proved"),
    ],
)
def test_a_weaker_verdict_is_never_called_not_worse(later, words):
    result = compared([access("proved")], later)
    last_line = text.render(result, Presentation()).splitlines()[-1]
    assert (result.status, json.loads(json_format.render(result, Presentation()))["regressed"]) == (0, True)
    assert last_line.startswith("Worse, though not enough to fail")
    assert words in last_line
