"""Guards are read from FX graph cache entries without loading the pickle."""

from __future__ import annotations

import os
import pickle
from pathlib import Path

import pytest
from paths import FIXTURES

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.discover import discover
from tritonlint.readers.sources.guards import GuardEntry, read_guards
from tritonlint.results import Skip

GUARDS = "2 <= L['t0'] and L['t0'] <= 2147483647"
ENTRY = {"cache_key": "cabc", "source_code": "x" * 70_000, "guards_expr": GUARDS}


@pytest.fixture
def read(tmp_path):
    def read_bytes(data: bytes):
        (tmp_path / "entry").write_bytes(data)
        return read_guards(str(tmp_path / "entry"))

    return read_bytes


def test_real_entries_name_their_wrappers():
    found = discover([str(FIXTURES / "caches")])
    entries = [read_guards(path) for path in found.guard_files]
    assert {entry.wrapper_stem for entry in entries} <= {Path(path).stem for path in found.files}
    assert any("2147483647" in (entry.expression or "") for entry in entries)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_strings_fetched_from_the_memo(read, protocol):
    padding = [str(number) for number in range(300)]  # past BINGET's one-byte index
    data = pickle.dumps([GUARDS, *padding, "cabc", ENTRY], protocol)
    assert read(data) == GuardEntry("cabc", GUARDS)


def test_graph_without_guards(read):
    assert read(pickle.dumps({**ENTRY, "guards_expr": None})) == GuardEntry("cabc", None)


@pytest.mark.parametrize("data", [b"", b"plain text", pickle.dumps([1, 2])])
def test_other_files_are_no_entries(read, data):
    assert read(data) is None


def test_hostile_pickle_is_not_run(read, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert read(pickle.dumps([MakesFolder(), ENTRY])) == GuardEntry("cabc", GUARDS)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (pickle.dumps(ENTRY)[:500], "cut short"),
        (b"\x80\x04\x8d" + b"\xff" * 8, "damaged"),
        (b"\x80\x04\x8e" + b"\xff" * 7 + b"\x7f", "damaged"),
        (pickle.dumps({**ENTRY, "guards_expr": 7}), "not text"),
        (pickle.dumps({**ENTRY, "cache_key": "../x"}), "not a file name"),
        (pickle.dumps({"cache_key": "cabc"}), "no guards_expr"),
    ],
    ids=["truncated", "huge string", "huge bytes", "number", "path", "field missing"],
)
def test_damage_is_never_taken_for_no_guards(read, data, reason):
    result = read(data)
    assert isinstance(result, Skip)
    assert reason in result.reason


@pytest.mark.parametrize("limit", ["MAX_GUARD_FILE_BYTES", "MAX_GUARD_OPCODES", "MAX_GUARD_CHARACTERS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    assert " 5 " in read(pickle.dumps(ENTRY)).reason


def test_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert read_guards(str(tmp_path / "pipe")).reason == "cannot be read: not a regular file"
