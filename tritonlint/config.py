"""Settings: `[tool.tritonlint]` in pyproject.toml, and the values that it shares with the command line."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tritonlint.results import RULES, Finding, Severity

Size = tuple[str, int, int]  # symbol, first, last

_SIZE = re.compile(r"\s*(\w+)\s*=\s*(\d{1,19})\s*(?:\.\.\s*(\d{1,19})\s*)?", re.ASCII)
_KEYS = ("baseline", "cache-dir", "fail-on", "ignore", "jobs", "select", "show-unknown", "size", "strict")


class ConfigError(ValueError):
    """A setting that cannot be used. The message is meant for the user."""


@dataclass(frozen=True)
class Config:
    select: tuple[str, ...] = RULES
    ignore: tuple[str, ...] = ()
    fail_on: Severity = "error"
    strict: bool = False
    show_unknown: bool = False
    sizes: tuple[Size, ...] = ()
    baseline: str | None = None
    jobs: int | None = None
    cache_dir: str | None = None

    def selected(self, findings: Iterable[Finding]) -> list[Finding]:
        return [finding for finding in findings if finding.rule in self.select and finding.rule not in self.ignore]

    def fails(self, finding: Finding) -> bool:
        return finding.severity == "error" or self.fail_on == "warning"


def load_config(path: str | None = None, *, isolated: bool = False, start: str | None = None) -> Config:
    """Read `path`, or else the nearest pyproject.toml with a `[tool.tritonlint]` table. Raises ConfigError.

    The search goes upward from `start`, by default the working directory. `isolated` turns it off.
    """
    if path is not None:
        document = _parse_toml(_read(path), path)
        table = _own_table(document)
        if table is None and ("tool" in document or os.path.basename(path) == "pyproject.toml"):
            raise ConfigError(f"{path} has no [tool.tritonlint] table")
        return _from_table(document if table is None else table, path)
    for candidate in () if isolated else _pyprojects(start):
        content = _read(candidate)
        # A project that never mentions us costs no parse, and its mistakes are not ours to report.
        if b"tritonlint" in content and (table := _own_table(_parse_toml(content, candidate))) is not None:
            return _from_table(table, candidate)
    return Config()


def parse_rules(values: Iterable[str]) -> tuple[str, ...]:
    """Rule names, from strings that may each hold several with commas between."""
    text = values if isinstance(values, str) else ",".join(values)
    names = tuple(name.strip() for name in text.split(",") if name.strip())
    for name in names:
        if name not in RULES:
            raise ConfigError(unknown_name("rule", name, RULES))
    return names


def parse_sizes(values: Iterable[str]) -> tuple[Size, ...]:
    sizes: dict[str, Size] = {}
    for text in values:
        if not (match := _SIZE.fullmatch(text)):
            raise ConfigError(f"{text!r} is not a size such as s0=4096 or s0=2..65536")
        name, first, last = match.groups()
        if name in sizes:
            raise ConfigError(f"the size {name} is given twice")
        sizes[name] = check_size(name, int(first), int(last or first))
    return tuple(sizes.values())


def check_size(name: str, first: int, last: int) -> Size:
    if first > last:
        raise ConfigError(f"the range {name}={first}..{last} is empty")
    if first < 0 or last >= 1 << 63:
        raise ConfigError(f"the size {name} must lie between 0 and 2^63 - 1")
    return name, first, last


def unknown_name(kind: str, name: str, known: Sequence[str]) -> str:
    from difflib import get_close_matches

    containing = [candidate for candidate in known if name in candidate]
    nearest = get_close_matches(name.lower(), containing or known, n=1, cutoff=0)[0]
    return f"unknown {kind} {name!r}; the nearest is {nearest!r}"


def _pyprojects(start: str | None) -> Iterator[str]:
    try:
        folder = os.path.abspath(start or os.curdir)
    except OSError:  # the working directory was deleted
        return
    while True:
        if os.path.isfile(path := os.path.join(folder, "pyproject.toml")):
            yield path
        if os.path.dirname(folder) == folder:
            return
        folder = os.path.dirname(folder)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}") from None


def _parse_toml(content: bytes, path: str) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        document: dict[str, Any] = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None
    return document


def _own_table(document: dict[str, Any]) -> object:
    tools = document.get("tool")
    return tools.get("tritonlint") if isinstance(tools, dict) else None


def _from_table(table: object, path: str) -> Config:
    if not isinstance(table, dict):
        raise ConfigError(f"{path}: tool.tritonlint must be a table")
    try:
        return Config(**dict(_setting(key, value, os.path.dirname(path)) for key, value in table.items()))
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _setting(key: str, value: Any, folder: str) -> tuple[str, Any]:
    """The field of Config that `key` sets, and its checked value."""

    def require(holds: bool, wanted: str) -> None:
        if not holds:
            raise ConfigError(f"{key} must be {wanted}, not {value!r}")

    is_strings = isinstance(value, list) and all(isinstance(item, str) for item in value)
    match key:
        case "select" | "ignore":
            require(is_strings, "a list of rule names")
            rules = parse_rules(value)
            require(bool(rules) or key == "ignore", "at least one rule")
            return key, rules
        case "size":
            require(is_strings, 'a list such as ["s0=4096"]')
            return "sizes", parse_sizes(value)
        case "fail-on":
            require(value in ("error", "warning"), '"error" or "warning"')
        case "strict" | "show-unknown":
            require(isinstance(value, bool), "true or false")
        case "jobs":
            require(type(value) is int and value >= 1, "a positive integer")
        case "baseline" | "cache-dir":
            require(isinstance(value, str) and value != "" and "\0" not in value, "a path")
            value = os.path.join(folder, os.path.expanduser(value))
        case _:
            raise ConfigError(unknown_name("key", key, _KEYS))
    return key.replace("-", "_"), value
