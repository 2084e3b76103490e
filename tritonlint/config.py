"""Reads the settings: `[tool.tritonlint]` in pyproject.toml, and the values that it shares with the command line."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import msgspec

from tritonlint.results import RULES, Finding, InputError, Report

Size = tuple[str, int, int]  # symbol, first, last
FailOn = Literal["error", "warning", "unknown"]

_SIZE = re.compile(r"\s*(\w[\w.\[\]()'\"-]{0,200})\s*=\s*(\d{1,19})\s*(?:\.\.\s*(\d{1,19})\s*)?", re.ASCII)
_AGE = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([smhdw])", re.ASCII)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_Path = Annotated[str, msgspec.Meta(pattern=r"^[^\0]+$")]


class ConfigError(InputError):
    """A setting that cannot be used."""


@dataclass(frozen=True)
class Config:
    """The settings of a run, merged from the file and the command line. docs/reference/usage.md describes them."""

    select: tuple[str, ...] = RULES
    ignore: tuple[str, ...] = ()
    fail_on: FailOn = "error"
    strict: bool = False
    show_unknown: bool = False
    sizes: tuple[Size, ...] = ()
    baseline: str | None = None
    jobs: int | None = None
    cache_dir: str | None = None
    ignore_guards: bool = False
    values: bool = False
    values_in_sweeps: bool = True  # a sweep compares with eager mode unless the file says `values = false`
    since: float | None = None  # in seconds
    kernels: tuple[str, ...] = ()

    @property
    def fails_on_skips(self) -> bool:
        return self.strict or self.fail_on == "unknown"

    def selects(self, rule: str) -> bool:
        return rule in self.select and rule not in self.ignore

    def selected(self, findings: Iterable[Finding]) -> list[Finding]:
        return [finding for finding in findings if self.selects(finding.rule)]

    def narrowed(self, report: Report) -> Report:
        """Return the report with the findings and the claims of the selected rules only."""
        files = [
            replace(
                file,
                claims={rule: counts for rule, counts in file.claims.items() if self.selects(rule)},
                listed=[access for access in file.listed if access.rule is None or self.selects(access.rule)],
            )
            for file in report.files
        ]
        return replace(report, findings=self.selected(report.findings), files=files)

    def fails(self, finding: Finding) -> bool:
        """Return whether a finding is severe enough to fail the run."""
        return finding.severity == "error" or self.fail_on != "error"


class _Table(msgspec.Struct, rename="kebab"):
    """The keys of `[tool.tritonlint]`, with the types that msgspec checks."""

    select: tuple[str, ...] = RULES
    ignore: tuple[str, ...] = ()
    fail_on: FailOn = "error"
    strict: bool = False
    show_unknown: bool = False
    size: tuple[str, ...] = ()
    baseline: _Path | None = None
    jobs: Annotated[int, msgspec.Meta(ge=1)] | None = None
    cache_dir: _Path | None = None
    ignore_guards: bool = False
    values: bool | None = None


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
    if isolated:
        return Config()
    for candidate in _pyprojects(start):
        content = _read(candidate)
        # A project that never mentions us costs no parse, and its mistakes are not ours to report.
        if b"tritonlint" in content and (table := _own_table(_parse_toml(content, candidate))) is not None:
            return _from_table(table, candidate)
    return Config()


def parse_rules(values: Iterable[str]) -> tuple[str, ...]:
    """Return the rule names in some strings, each of which may hold several with commas between."""
    text = values if isinstance(values, str) else ",".join(values)
    names = tuple(name.strip() for name in text.split(",") if name.strip())
    for name in names:
        if name not in RULES:
            raise ConfigError(unknown_name("rule", name, RULES))
    return names


def parse_sizes(values: Iterable[str]) -> tuple[Size, ...]:
    """Parse values such as `s0=4096` and `s0=2..65536`."""
    sizes: dict[str, Size] = {}
    for text in values:
        if not (match := _SIZE.fullmatch(text)):
            raise ConfigError(f"{text!r} is not a size such as s0=4096 or s0=2..65536, or x.shape[0]=4096")
        name, first, last = match.groups()
        if name in sizes:
            raise ConfigError(f"the size {name} is given twice")
        sizes[name] = check_size(name, int(first), int(last or first))
    return tuple(sizes.values())


def parse_age(text: str) -> float:
    """Return the seconds in an age such as `15m`."""
    if not (match := _AGE.fullmatch(text.strip())):
        raise ConfigError(f"{text!r} is not an age such as 90s, 15m, 2h, 3d or 1w")
    return float(match[1]) * _SECONDS[match[2]]


def check_size(name: str, first: int, last: int) -> Size:
    if first > last:
        raise ConfigError(f"the range {name}={first}..{last} is empty")
    if first < 0 or last >= 1 << 63:
        raise ConfigError(f"the size {name} must lie between 0 and 2^63 - 1")
    return name, first, last


def unknown_name(kind: str, name: str, known: Sequence[str]) -> str:
    """Return the message for a misspelled name, which suggests the nearest known one."""
    from difflib import get_close_matches

    containing = [candidate for candidate in known if name in candidate]
    nearest = get_close_matches(name.lower(), containing or known, n=1, cutoff=0)[0]
    return f"unknown {kind} {name!r}; the nearest is {nearest!r}"


def _pyprojects(start: str | None) -> Iterator[str]:
    """Yield each pyproject.toml from `start` up to the root."""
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


def _parse_toml(content: bytes, path: str) -> dict[str, object]:
    try:
        return msgspec.toml.decode(content.decode("utf-8-sig"), type=dict[str, object])
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None


def _own_table(document: dict[str, object]) -> object:
    tools = document.get("tool")
    return tools.get("tritonlint") if isinstance(tools, dict) else None


def _from_table(table: object, path: str) -> Config:
    try:
        keys = _Table.__struct_encode_fields__
        for key in msgspec.convert(table, dict[str, object]):
            if key not in keys:
                raise ConfigError(unknown_name("key", key, keys))
        values = msgspec.structs.asdict(msgspec.convert(table, _Table))
        values.update(select=parse_rules(values["select"]), ignore=parse_rules(values["ignore"]))
        if not values["select"]:
            raise ConfigError("select must be at least one rule")
        for key in ("baseline", "cache_dir"):
            if values[key]:  # a relative path counts from the file that has it
                values[key] = os.path.join(os.path.dirname(path), os.path.expanduser(values[key]))
        values.update(values=bool(values["values"]), values_in_sweeps=values["values"] is not False)
        return Config(sizes=parse_sizes(values.pop("size")), **values)
    except (ConfigError, msgspec.ValidationError) as error:
        raise ConfigError(f"{path}: {error}") from None
