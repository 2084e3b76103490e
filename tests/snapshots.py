"""Holds a text against the one that was recorded. After a deliberate change, run with `UPDATE_SNAPSHOTS=1`."""

import os


def assert_snapshot(path, text):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text)
    assert text == path.read_text()
