"""The control for `--verify`: each faulty fixture's evidence, moved onto its fixed twin. None may be confirmed."""

from __future__ import annotations

import difflib
from dataclasses import replace
from pathlib import Path
from typing import Any

from tritonlint.engine.evidence import describe_launches
from tritonlint.results import Finding


def forced_onto_twin(finding: Finding) -> Finding:
    """The same verifier, program, block sizes and data, with the twin's code and launch."""
    twin = Path(finding.path).with_name("fixed.py")
    evidence = dict(finding.evidence or {})
    if evidence["kernel"]:
        launches = describe_launches(str(twin), evidence["launch"]["constants"])
        name, source = evidence["kernel"]["name"], evidence["kernel"]["source"]
        described = next(each for each in launches if each["kernel"]["name"] == name)
        evidence = {**_with_moved_spans(evidence, source, described["kernel"]["source"]), **described}
    if "wrapper" in evidence:
        evidence["wrapper"] = {**evidence["wrapper"], "text": twin.read_text()}
    if evidence["kind"] == "device":  # the twins guard device 0, and use no other
        evidence["detail"] = {"problem": "mismatch", "guard": 0, "stream": 0, "kernel": 0, "buffers": {}}
    return replace(finding, path=str(twin), evidence=evidence)


def _with_moved_spans(value: Any, faulty: str, fixed: str) -> Any:
    if isinstance(value, list):
        return [_with_moved_spans(each, faulty, fixed) for each in value]
    if not isinstance(value, dict):
        return value
    moved = {key: _with_moved_spans(each, faulty, fixed) for key, each in value.items()}
    if value.get("span"):
        line, column, end_line, end_column = value["span"]
        old, new = ["", *faulty.split("\n")], ["", *fixed.split("\n")]
        end = _moved_column(old[end_line], new[end_line], end_column)
        moved["span"] = [line, _moved_column(old[line], new[line], column), end_line, end]
    return moved


def _moved_column(old: str, new: str, column: int) -> int:
    for _, start, stop, new_start, new_stop in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if start < column <= stop:
            return min(new_start + column - start, new_stop)
    return len(new) + 1
