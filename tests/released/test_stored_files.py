"""Files that released commits wrote must open whole for ever. Each folder is named after its commit; never edit one.

In the launch records and the sweep, the paths of the machine that wrote them were replaced by others of equal length.
"""

import json
import shutil
from pathlib import Path

import pytest
from commands import invoke, json_of
from paths import ROOT

from tritonlint.config import load_config
from tritonlint.gate.baseline import read_baseline
from tritonlint.sweep import compiler, folder

HERE = Path(__file__).parent
FIRST, SECOND = HERE / "367a7a4", HERE / "0fda1a5"
for_every_release = pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda release: release.name)


@pytest.fixture(autouse=True)
def in_the_root(monkeypatch):
    monkeypatch.chdir(ROOT)


def stored(path):
    return json.loads(path.read_text())


def faults_in(baseline):
    return sum(entry["count"] for entry in stored(baseline)["findings"])


def keys_and_types(value, at="$"):
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in keys_and_types(item, f"{at}.{key}")}
    if isinstance(value, list):
        return {at, *(found for item in value for found in keys_and_types(item, f"{at}[]"))}
    return {at} if value is None else {at, f"{at}: {type(value).__name__}"}


def assert_it_keeps(then, now):
    """A report still has every key of a stored one, and names the same faults."""
    assert now["version"] == then["version"]
    assert keys_and_types(then) <= keys_and_types(now)
    names = ("rule", "severity", "path", "line", "column", "kernel", "fingerprint")
    old, new = ({tuple(map(finding.get, names)) for finding in report["findings"]} for report in (then, now))
    assert old <= new


def test_the_settings_open_whole():
    config = load_config(str(FIRST / "settings.toml"))
    assert (len(config.select), config.ignore, config.fail_on) == (12, ("grid-limit",), "warning")
    assert (config.strict, config.show_unknown, config.sizes, config.jobs) == (True, True, (("s77", 2, 4096),), 1)
    assert (config.baseline, config.cache_dir) == (str(FIRST / "baseline.json"), str(FIRST / "results"))


@for_every_release
def test_a_baseline_opens_whole(release):
    assert read_baseline(release / "baseline.json").total() == faults_in(release / "baseline.json")


def test_the_first_baseline_hides_what_it_hid():
    result = invoke("--config", FIRST / "settings.toml", "--no-cache", "--format=json", f"@{FIRST / 'paths.txt'}")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["findings"]) == (0, [])
    assert report["summary"]["baselined"] >= faults_in(FIRST / "baseline.json") - 1  # the settings ignore one


def test_a_baseline_per_kernel_hides_what_it_hid():
    baseline = SECOND / "baseline.json"
    assert stored(baseline)["per_kernel"] is True
    report = json_of("--isolated", "--no-cache", "--baseline", baseline, f"@{SECOND / 'paths.txt'}")
    assert report["findings"] == []
    assert report["summary"]["baselined"] >= faults_in(baseline)


@for_every_release
def test_a_report_keeps_its_keys_and_its_faults(release):
    then = stored(release / "report.json")
    paths = [file["path"] for file in then["files"]]
    if release is SECOND:  # with its guards
        paths = [*(path for path in paths if "caches" not in path), "fixtures/caches/dynamic-overflow-2.11.0"]
    assert_it_keeps(then, json_of("--isolated", "--no-cache", "--show-unknown", *paths))


def test_launch_records_open_whole(monkeypatch):
    monkeypatch.chdir(SECOND)
    assert {stored(record)["tritonlint_launch"] for record in Path("launches").iterdir()} == {1}
    then, now = (
        stored(SECOND / "launches.report.json"),
        json_of("--isolated", "--no-cache", "--show-unknown", "launches"),
    )
    assert_it_keeps(then, now)
    assert (now["skipped"], now["summary"]["accesses"]) == ([], then["summary"]["accesses"])
    assert [finding["rule"] for finding in now["findings"]] == ["out-of-bounds"]


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """A copy of the stored sweep, in the working directory. Of its three programs, one failed to compile."""
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(SECOND / "sweep", "sweep"))


def test_a_sweep_is_linted_whole(sweep):
    then, now = stored(SECOND / "sweep.report.json"), json_of("--isolated", "--no-cache", sweep)
    assert_it_keeps(then, now)
    assert now["skipped"] == then["skipped"]
    assert {file["program"] for file in now["files"]} == {"programs-static", "programs-dynamic"}
    assert now["summary"]["accesses"] == then["summary"]["accesses"]  # all are proved only if the guards were read


def test_a_sweep_is_resumed_without_compiling_again(sweep, monkeypatch):
    compiled_with = folder.read(sweep / folder.SWEEP_FILE, compiler.Compiler)
    assert (compiled_with.torch, compiled_with.gpu) == ("2.14.1", "h100")
    monkeypatch.setattr(compiler, "installed_compiler", lambda *_: compiled_with)
    choice = ("--programs", SECOND / "programs.py", "-k", "programs-static", "-k", "programs-dynamic")
    result = invoke("sweep", "--isolated", "--no-cache", "--out", sweep, *choice)
    assert (result.exit_code, result.stderr) == (0, "2 programs: 0 compiled, 2 kept, 0 failed.\n")


def test_a_sweep_is_diffed_program_by_program(sweep):
    same = invoke("diff", "--isolated", "--no-cache", "--values", "--format=json", sweep, SECOND / "sweep")
    pairs = {(pair["program"], pair["verdict"]) for pair in json.loads(same.stdout)["values"]}
    assert (same.exit_code, pairs) == (0, {("programs-static", "same"), ("programs-dynamic", "same")})

    (wrapper,) = sweep.glob("programs-static/*/*.py")
    wrapper.write_text(wrapper.read_text().replace("xmask = xindex < xnumel", "xmask = xindex <= xnumel"))
    worse = invoke("diff", "--isolated", "--no-cache", "--format=json", SECOND / "sweep", sweep)
    new = {(finding["program"], finding["rule"]) for finding in json.loads(worse.stdout)["new"]}
    assert worse.exit_code == 1
    assert ("programs-static", "out-of-bounds") in new and {program for program, _ in new} == {"programs-static"}
