"""`--emit-repro`: writes a short script for each finding or, failing that, the one that `--verify` would run."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tritonlint.results import Finding
from tritonlint.rules.repro.plan import Unstageable
from tritonlint.verify.script import Script, script_for, short_script_for


def write_repros(findings: Sequence[Finding], directory: str | os.PathLike[str]) -> list[str]:
    """Write the scripts and return their paths. A finding that no script can stage is left out."""
    folder = Path(directory)
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for number, finding in enumerate(findings, 1):
        try:
            script = _shortest(finding)
        except Unstageable:
            continue
        name = re.sub(r"[^A-Za-z0-9]+", "_", f"{finding.rule}_{Path(finding.path).stem[:40]}_line_{finding.line}")
        path = folder / f"{number:03}_{name}.py"
        path.write_text(script.text, encoding="utf-8")
        written.append(str(path))
    return written


def _shortest(finding: Finding) -> Script:
    try:
        return short_script_for(finding)
    except Unstageable:
        return script_for(finding)
