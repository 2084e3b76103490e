"""The lint command's options and exit statuses, on the fixtures."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from paths import FIXTURES, ROOT

from tritonlint import RULES, Verification, __version__
from tritonlint.cli.main import main
from tritonlint.cli.options import FORMATS

CASE = FIXTURES / "faults/int32-overflow/small-grid-large-stride"
FAULTY, FIXED = CASE / "faulty.py", CASE / "fixed.py"
WARNS = FIXTURES / "faults/int32-overflow/embedding-int32-ids/faulty.py"
RACE = FIXTURES / "faults/data-race/shifted-copy/faulty.py"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cli(*arguments, stdin=None):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], input=stdin)


def report(*arguments, stdin=None):
    return json.loads(cli("--format", "json", *arguments, stdin=stdin).stdout)


def rules(*arguments):
    return sorted(finding["rule"] for finding in report(*arguments)["findings"])


def unreadable():
    Path("cut.py").write_text(FIXED.read_text().replace("tl.store(", "tl.store(((", 1))
    return "cut.py"


def test_help_has_the_options_the_commands_and_the_warning():
    result = cli("--help")
    assert result.exit_code == 0
    for text in (
        "--format",
        "--verify[=sanitizer]",
        "EXECUTES",
        "\n  diff ",
        "\n  doctor ",
        "\n  explain ",
        "\n  run ",
    ):
        assert text in result.stdout


def test_every_option_is_documented():
    page = (ROOT / "docs/reference/usage.md").read_text()
    options = {word.split("[")[0] for word in cli("--help").stdout.split() if word.startswith("--")}
    assert [option for option in options if f"`{option.rstrip('.,')}" not in page] == []


def test_version():
    assert cli("--version").stdout == f"tritonlint {__version__}\n"


@pytest.mark.parametrize("name", FORMATS)
def test_exit_status(name):
    clean, faulty = cli("--format", name, FIXED), cli(FAULTY, "--format", name)
    assert (clean.exit_code, faulty.exit_code) == (0, 0 if name == "lintrunner" else 1)
    assert "int32-overflow" in faulty.stdout
    assert clean.stderr == faulty.stderr == ""


def test_the_diagnostic_underlines_what_the_json_locates():
    (finding,) = report(FAULTY)["findings"]
    source = FAULTY.read_text().split("\n")[finding["line"] - 1]
    assert "# expect: int32-overflow" in source
    headline, *lines = cli(FAULTY).stdout.split("\n")
    assert re.fullmatch(rf"error\[int32-overflow\]: [a-z ]+ in {finding['kernel']}", headline)
    assert lines[0].strip() == finding["message"]
    assert lines[1].endswith(f"--> {FAULTY}:{finding['line']}:{finding['column']}")
    underlined = "".join(character for character, mark in zip(lines[3], lines[4], strict=False) if mark == "^")
    assert underlined == source[finding["column"] - 1 : finding["end_column"] - 1]
    assert lines[-2].startswith("1 file, 1 kernel, 1 launch: 1 error")


def test_json_keys_are_documented_and_add_up():
    document = report("--show-unknown", CASE)
    (finding,) = document["findings"]
    page = (ROOT / "docs/reference/json.md").read_text()
    keys = [*document, *finding, *document["files"][0], *document["summary"]]
    assert [key for key in keys if f"`{key}`" not in page] == []
    assert finding["witness"] and finding["fingerprint"] and finding["verification"] is None
    for verdict, total in document["summary"]["accesses"].items():
        assert total == sum(file["accesses"][verdict] for file in document["files"])


def test_warnings_fail_only_on_request():
    assert cli(WARNS).exit_code == 0
    assert cli("--fail-on", "warning", WARNS).exit_code == 1


def test_select_and_ignore():
    assert rules(FAULTY, RACE) == ["data-race", "int32-overflow"]
    assert rules(FAULTY, RACE, "--select", "data-race,grid-limit") == ["data-race"]
    assert rules(FAULTY, RACE, "--ignore", "data-race") == ["int32-overflow"]
    assert cli(FAULTY, RACE, "--ignore", "data-race", "--ignore", "int32-overflow").exit_code == 0


@pytest.mark.parametrize(("rule", "status"), [("int32-overflow", 0), ("data-race", 1)])
def test_ignore_comment(rule, status):
    edited = FAULTY.read_text().replace("# expect: int32-overflow", f"# tritonlint: ignore[{rule}]")
    assert cli("-", stdin=edited).exit_code == status


def test_a_skipped_file_is_named_and_fails_only_when_strict():
    result = cli(unreadable(), FIXED)
    assert result.exit_code == 0
    assert "cut.py: skipped: " in result.stdout
    assert cli("--strict", "cut.py", FIXED).exit_code == 1


@pytest.mark.parametrize(
    ("size", "found"), [("s77=2000", []), ("s77=4096", ["int32-overflow"]), ("s77=2..4096", ["int32-overflow"])]
)
def test_size_asks_what_if(size, found):
    assert rules("--size", size, FIXTURES / "caches/dynamic-overflow-2.11.0") == found


def test_show_unknown():
    Path("opaque.py").write_text(FIXED.read_text().replace("tl.load(in_ptr0 + (", "tl.load(in_ptr0 + tl.novelty("))
    assert ": unknown: load through in_ptr0" in cli("--show-unknown", "opaque.py").stdout
    assert ": unknown: " not in cli("opaque.py").stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["absent.py"], "absent.py: no such file or folder"),
        (["."], "no generated code was found in ."),
        (["--format", "json", "."], "no generated code"),
        (["--format", "lintrunner", "."], "no generated code"),
        (["@absent.txt"], "absent.txt cannot be read"),
        ([FIXED, "--format", "xml"], "'xml' is not one of"),
        ([FIXED, "--select", "data-rase"], "the nearest is 'data-race'"),
        ([FIXED, "--select", ""], "names no rule"),
        ([FIXED, "--size", "s0"], "such as s0=4096"),
        ([FIXED, "--size", "s999=4"], "s999"),
        ([FIXED, "--jobs", "0"], "--jobs"),
        ([FIXED, "--device", "1"], "need --verify"),
        ([FIXED, "--verify=quickly"], "'quickly' is not one of"),
        ([FIXED, "--config", "absent.toml"], "absent.toml cannot be read"),
        ([FIXED, "--config", "a.toml", "--isolated"], "contradict"),
        ([FIXED, "--baseline", "absent.json"], "absent.json"),
        ([FAULTY, "--emit-repro", FAULTY / "folder"], "cannot be written"),
        (["--no-cache", "explain"], "goes before its options"),
        (["explain", "races"], "the nearest is 'data-race'"),
    ],
)
def test_refusals(arguments, complaint):
    result = cli(*arguments)
    assert result.exit_code == 2
    assert complaint in result.stderr
    assert "Internal error" not in result.stderr


def test_no_path_means_the_inductor_cache(monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(CASE))
    assert cli().exit_code == 1
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", "absent")
    result = cli()
    assert result.exit_code == 2
    assert "no Inductor cache at absent" in result.stderr


def test_path_lists(monkeypatch):
    Path("list").write_bytes(f"{FAULTY}\r\n\r\n{RACE}\n".encode("utf-8-sig"))
    assert rules("@list") == ["data-race", "int32-overflow"]
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(CASE))
    Path("empty").touch()
    assert cli("@empty").exit_code == 2


def test_lintrunner_may_pass_files_that_are_not_generated():
    Path("model.py").write_text("import torch\n")
    result = cli("--format", "lintrunner", "model.py")
    assert (result.exit_code, result.stdout) == (0, "")


def test_options_outrank_the_settings_file():
    Path("pyproject.toml").write_text("[tool.tritonlint]\nignore = ['data-race']\nfail-on = 'warning'\nstrict = true\n")
    assert rules(RACE) == []
    assert rules(RACE, "--isolated") == rules(RACE, "--select", "data-race") == ["data-race"]
    assert rules(RACE, "--ignore", "") == ["data-race"]
    assert [cli(WARNS, *more).exit_code for more in ([], ["--fail-on", "error"])] == [1, 0]
    assert [cli(FIXED, unreadable(), *more).exit_code for more in ([], ["--no-strict"])] == [1, 0]


def test_a_baseline_lets_only_new_findings_fail():
    Path("pyproject.toml").write_text("[tool.tritonlint]\nbaseline = 'known.json'\n")
    assert cli("--write-baseline", "known.json", FAULTY).exit_code == 0
    known = cli(FAULTY)
    assert known.exit_code == 0
    assert known.stdout.endswith("no new findings (1 hidden by the baseline); 1 unknown\n")
    assert rules("--isolated", "--baseline", "known.json", FAULTY, RACE) == ["data-race"]


def test_an_empty_folder_writes_no_baseline():
    assert cli("--write-baseline", "known.json", ".").exit_code == 2
    assert not Path("known.json").exists()


def test_jobs_and_the_cache_do_not_change_the_output():
    folder = FIXTURES / "faults/out-of-bounds"
    plain = cli("--no-cache", "--jobs", "1", folder).stdout
    assert "error[out-of-bounds]" in plain
    assert [cli("--cache-dir", "results", "--jobs", "2", folder).stdout for _ in range(2)] == [plain, plain]
    assert any(Path("results").iterdir())


def test_the_default_cache_is_never_written_into_the_input(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda _: str(tmp_path / "results"))
    shutil.copy(FIXED, "fixed.py")
    assert cli(".").exit_code == cli("--no-cache", "fixed.py").exit_code == 0
    assert not Path("results").exists()
    cli("fixed.py")
    assert Path("results").exists()


@pytest.mark.parametrize(
    ("arguments", "asked"),
    [
        (["--verify"], ("instrumented", 0, None)),
        (["--verify=sanitizer", "--device", "1", "--verify-timeout", "5"], ("sanitizer", 1, 5.0)),
    ],
)
@pytest.mark.parametrize(("missing", "status"), [(None, 1), ("there is no GPU", 2)])
def test_verify_gets_its_options_and_leaves_the_path(monkeypatch, arguments, asked, missing, status):
    def verify_findings(findings, *, mode, device, timeout, progress):
        verification = Verification("not-run", repr((mode, device, timeout)))
        return SimpleNamespace(
            findings=[replace(finding, verification=verification) for finding in findings], missing=missing
        )

    monkeypatch.setattr("tritonlint.verify.session.verify_findings", verify_findings)
    result = cli(*arguments, FAULTY)
    assert f"= verify: not-run: {asked}" in result.stdout
    assert (result.exit_code, result.stderr) == (status, f"Error: {missing}\n" if missing else "")


def test_emit_repro_needs_no_verify():
    assert cli("--emit-repro", "scripts", FAULTY).exit_code == 1
    assert len(list(Path("scripts").glob("*.py"))) == 1


def test_an_internal_error_says_what_to_attach(monkeypatch):
    monkeypatch.setattr("tritonlint.engine.run.lint", lambda *arguments: 1 // 0)
    result = cli(FIXED)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"Internal error in tritonlint {__version__} at cli/linting.py:")
    assert "ZeroDivisionError" in result.stderr
    assert "attach" in result.stderr
    assert "Traceback" not in result.stderr


def test_explain():
    assert [line.split()[0] for line in cli("explain").stdout.splitlines()] == list(RULES)
    assert cli("explain", "data-race").stdout == (ROOT / "rules/data-race.md").read_text()
