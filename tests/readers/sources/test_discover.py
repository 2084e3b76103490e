"""Which files a list of paths stands for."""

from __future__ import annotations

import getpass
import os
import tempfile
from pathlib import Path

import pytest

from tritonlint.readers.sources.discover import default_cache, discover
from tritonlint.results import Skip


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["ab/cab.py", "ab/x.best_config", ".hid/a b.py", "run.log", "triton/0/k.ptx", "fxgraph/f1/key/entry"]
    for name in [*names, "fxgraph/f1/key/.12.tmp"]:
        Path("c", name).parent.mkdir(parents=True, exist_ok=True)
        Path("c", name).touch()


def test_folder():
    found = discover(["c"])
    assert found.files == ["c/.hid/a b.py", "c/ab/cab.py", "c/run.log"]
    assert found.guard_files == ["c/fxgraph/f1/key/entry"]
    assert found.skipped == []


def test_files_named_outright_are_taken_once():
    found = discover(["c/triton/0/k.ptx", "-", "./c/ab/cab.py", "c/ab", "-"])
    assert found.files == ["-", "./c/ab/cab.py", "c/triton/0/k.ptx"]


@pytest.mark.parametrize("path", ["c/ab", "c/ab/", "c/ab/cab.py"])
def test_part_of_a_cache_brings_its_guards(path):
    assert discover([path]).guard_files == [os.path.realpath("c/fxgraph/f1/key/entry")]


def test_links_are_followed_once():
    os.symlink("..", "c/ab/up")
    os.symlink("cab.py", "c/ab/copy.py")
    os.symlink("self.py", "c/self.py")
    found = discover(["c"])
    assert found.files == ["c/.hid/a b.py", "c/ab/cab.py", "c/run.log"]
    assert [skipped.path for skipped in found.skipped] == ["c/self.py"]


def test_missing_path():
    with pytest.raises(FileNotFoundError, match="nowhere"):
        discover(["c", "nowhere"])


def test_unreadable_folder(monkeypatch):
    def refuse(_):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:  # modes do not stop root
        patch.setattr(os, "scandir", refuse)
        found = discover(["c"])
    assert found.skipped == [Skip("c", "cannot be read: Permission denied")]


def test_default_cache(monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", "/data/cache")
    assert default_cache() == "/data/cache"
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR")
    monkeypatch.setattr(getpass, "getuser", lambda: "corp\\ann")
    assert default_cache() == os.path.join(tempfile.gettempdir(), "torchinductor_corp_ann")
