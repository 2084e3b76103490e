"""The control for `--verify`: moves the evidence of a `faulty.py` onto its twin, the `fixed.py` beside it.

No such finding may be confirmed, or the experiment would confirm correct code too.
"""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from tritonlint.analysis.sizes.scenarios import Planner
from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.events import Launch
from tritonlint.readers.frontends.python.module import read_module
from tritonlint.readers.sources.document import Document
from tritonlint.results import Finding
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Scene
from tritonlint.skips import Skips


def scenes_of(path: Path, constants: dict[str, Any]) -> Iterator[Scene]:
    """Yield each launch of a wrapper at its example sizes and these block sizes, whether or not it has a finding."""
    for program in read_module(Document(str(path), path.read_text()), (), Skips()):
        for launch in program.graph.all(Launch) if program.graph else ():
            for facts in launch.variants[:1]:
                run = run_kernel(
                    program.definitions[launch.kernel], *Planner(program.graph, ()).plan(launch, facts).example
                )
                chosen = {
                    var: constants[var.name] for var in run.space.variables if var.choices and var.name in constants
                }
                yield Witness(run, chosen).scene()


def forced_onto_twin(finding: Finding) -> Finding:
    """Return the finding with the same experiment, program, block sizes and data, but the twin's code and launch."""
    twin, evidence = Path(finding.path).with_name("fixed.py"), dict(finding.evidence or {})
    scene = dict(evidence["scene"])
    if scene["wrapper"]:
        scene["wrapper"] = twin.read_text()
    elif evidence["kind"] == "device":  # the twins guard device 0, and use no other
        evidence |= {
            "is_guarded": True,
            "sets_device": True,
            "roles": dict.fromkeys(evidence["roles"], 0),
            "buffers": [],
        }
    else:
        scenes = scenes_of(twin, scene["launch"]["constants"])
        fixed = next(candidate for candidate in scenes if candidate.kernel.name == scene["kernel"]["name"])
        scene = _with_moved_spans(scene, scene["kernel"]["source"], fixed.kernel.source)
        scene |= msgspec.to_builtins({"kernel": fixed.kernel, "launch": fixed.launch})
    return replace(finding, path=str(twin), evidence={**evidence, "scene": scene})


def _with_moved_spans(value: Any, faulty: str, fixed: str) -> Any:
    """Copy some evidence, with each span moved from the faulty text to the same place in the fixed one."""
    if isinstance(value, list):
        return [_with_moved_spans(item, faulty, fixed) for item in value]
    if not isinstance(value, dict):
        return value
    moved = {key: _with_moved_spans(item, faulty, fixed) for key, item in value.items()}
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
