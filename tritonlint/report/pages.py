"""Reads the rules' Markdown pages, which a wheel has inside the package and a checkout beside it."""

from __future__ import annotations

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_IN_WHEEL = _PACKAGE / "rule_pages"
_IN_CHECKOUT = _PACKAGE.parent / "rules"


def rule_page(rule: str) -> str:
    folder = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT
    return (folder / f"{rule}.md").read_text(encoding="utf-8")


def rule_summary(rule: str) -> str:
    """Return the paragraph under the title of a rule's page, as one line."""
    return " ".join(rule_page(rule).split("\n\n")[1].split())
