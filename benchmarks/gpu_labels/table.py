"""Adds up the answers in folders of `label.py`, and prints Markdown.

python benchmarks/gpu_labels/table.py OUT...
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from pathlib import Path


def verdict_of(answer: dict) -> str:
    """Return the gravest thing that a report says."""
    verdicts = {verdict for _, verdict, _ in answer["values"]}
    if answer["errors"]:
        return "error"
    if answer.get("failure"):
        return "raises"
    return "unknown" if "unknown" in verdicts or answer["skipped"] else "same" if verdicts else "nothing compiled"


def row_of(answers: dict) -> tuple[str, str, str]:
    if "cache" not in answers:
        return answers["gpu"]["label"], "", ""
    of_cache = verdict_of(answers["cache"])
    if of_cache == "error":
        is_confirmed = any(status == "confirmed" for status, _ in answers["cache"]["verified"])
        of_cache += ", confirmed" if is_confirmed else ", not confirmed"
    return answers["gpu"]["label"], of_cache, verdict_of(answers["mock"])


def main() -> None:
    lines = [line for folder in sys.argv[1:] for line in Path(folder, "answers.jsonl").read_text().splitlines()]
    rows = Counter(row_of(json.loads(line)) for line in lines)
    print("| on the GPU | `--values` | on the mock | programs |\n|---|---|---|---:|")
    for row, count in sorted(rows.items()):
        print(f"| {' | '.join(row)} | {count:,} |")


if __name__ == "__main__":
    main()
