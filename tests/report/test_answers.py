"""The answers to "up to what batch?" and "what do I do about it?", as a user sees them."""

from pathlib import Path

import pytest
from commands import invoke, json_of
from paths import FIXTURES
from snapshots import assert_snapshot

SNAPSHOTS = Path(__file__).parent / "snapshots"
ASKED_ABOUT = (
    "caches/dynamic-overflow-2.11.0",
    "caches/dynamic-2.14.1",
    "cpp/torch-2.11.0/dynamic_scorer.wrapper.cpp",
    "releases/torch-2.14.1/pointwise_without_mask.py",
)
LARGE_STRIDE = (FIXTURES / "faults/int32-overflow/small-grid-large-stride/faulty.py").read_text()


@pytest.fixture(autouse=True)
def among_the_fixtures(monkeypatch):
    monkeypatch.chdir(FIXTURES)


def test_the_limits_of_sizes_are_as_recorded():
    answers = [f"# {path}\n{invoke('bounds', path, '--isolated').stdout}\n" for path in ASKED_ABOUT]
    assert_snapshot(SNAPSHOTS / "bounds.txt", "".join(answers))


def test_each_faults_message_and_help_are_short_and_as_recorded():
    findings = json_of("faults", "--isolated")["findings"]
    assert max(len(finding["message"]) for finding in findings) < 300
    answers = [f"{finding['path']}\n  {finding['message']}\n  {finding['help']}\n" for finding in findings]
    assert_snapshot(SNAPSHOTS / "help.txt", "".join(answers))


def test_a_hash_of_positions_is_not_told_to_split_a_small_tensor(tmp_path):
    (tmp_path / "offset.py").write_text(LARGE_STRIDE)
    assert "split the tensor" in invoke(tmp_path / "offset.py").stdout
    hashed = LARGE_STRIDE.replace("4000000*x1)", "16*((92821777*x1) % 101))").replace("4000000", "100")
    (tmp_path / "hash.py").write_text(hashed)
    text = invoke(tmp_path / "hash.py").stdout
    assert text.startswith("error[int32-overflow]: wrong numbers or a crash")
    assert "make the `arange` outside" in text and "split the tensor" not in text
