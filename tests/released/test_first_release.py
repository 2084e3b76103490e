"""The first release wrote `baseline.json` and `report.json`, and read `settings.toml`. Never edit those files."""

import json
from pathlib import Path

from commands import report_of

from tritonlint.config import load_config
from tritonlint.gate.baseline import read_baseline

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
STORED_FAULTS = sum(entry["count"] for entry in json.loads((HERE / "baseline.json").read_text())["findings"])


def keys_and_types(value, at="$"):
    if isinstance(value, dict):
        return {found for key, each in value.items() for found in keys_and_types(each, f"{at}.{key}")}
    if isinstance(value, list):
        return {at, *(found for each in value for found in keys_and_types(each, f"{at}[]"))}
    return {at} if value is None else {at, f"{at}: {type(value).__name__}"}


def test_the_settings_open_whole():
    config = load_config(str(HERE / "settings.toml"))
    assert (len(config.select), config.ignore, config.fail_on) == (12, ("grid-limit",), "warning")
    assert (config.strict, config.show_unknown, config.sizes, config.jobs) == (True, True, (("s77", 2, 4096),), 1)
    assert (config.baseline, config.cache_dir) == (str(HERE / "baseline.json"), str(HERE / "results"))


def test_the_baseline_opens_whole():
    assert read_baseline(HERE / "baseline.json").total() == STORED_FAULTS


def test_the_baseline_hides_what_it_hid():
    report = report_of("--config", HERE / "settings.toml", "--no-cache", f"@{HERE / 'paths.txt'}", status=0, cwd=ROOT)
    assert report["findings"] == []
    assert report["summary"]["baselined"] >= STORED_FAULTS - 1  # the settings ignore one


def test_a_report_still_has_every_key_and_names_the_same_faults():
    stored = json.loads((HERE / "report.json").read_text())
    paths = [file["path"] for file in stored["files"]]
    report = report_of("--isolated", "--no-cache", "--jobs", "1", "--show-unknown", *paths, cwd=ROOT)
    assert report["version"] == stored["version"]
    assert keys_and_types(stored) <= keys_and_types(report)
    names = ("rule", "severity", "path", "line", "column", "kernel", "fingerprint")
    then, now = ({tuple(map(finding.get, names)) for finding in each["findings"]} for each in (stored, report))
    assert then <= now
