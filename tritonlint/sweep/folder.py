"""A sweep on disk: `sweep.json`, and for each program a folder with `program.json` and its Inductor cache.

A record is believed only as far as the disk bears it out, since a cleaner of old files or a partial copy may have taken
a wrapper and left its record.
"""

from __future__ import annotations

import glob
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec

from tritonlint.coverage import Coverage
from tritonlint.results import InputError, Report, Skip

SWEEP_FILE = "sweep.json"
PROGRAM_FILE = "program.json"
SOURCE_FILE = "inductor.snapshot"
LOCK_FILE = ".lock"
NOT_RUN = "was not compiled, since the sweep was interrupted"

_Contents = TypeVar("_Contents")


class ProgramRecord(msgspec.Struct, frozen=True, tag_field="format", tag="tritonlint-program-1"):
    """The contents of a `program.json`."""

    name: str
    digest: str  # of all its text
    reproducer: str
    graphs: tuple[str, ...] = ()  # the wrappers' paths within its folder, in the order of compiling
    failure: str | None = NOT_RUN
    traceback: str | None = None
    contents: str | None = None  # a digest of its wrappers; earlier releases stored none
    lines_run: bytes | None = None  # of Inductor, packed by `inductor_source`


def read(path: Path, kind: type[_Contents]) -> _Contents | None:
    """Decode one of a sweep's files, or return None if it does not exist. Raises InputError if it is damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be read as part of a sweep: {error}") from None


def write(path: Path, contents: msgspec.Struct | bytes) -> None:
    """Replace one of a sweep's files atomically."""
    if not isinstance(contents, bytes):
        contents = msgspec.json.format(msgspec.json.encode(contents)) + b"\n"
    unfinished = path.with_name(f".{path.name}")
    try:
        unfinished.write_bytes(contents)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def lost_wrapper(folder: Path, record: ProgramRecord) -> str | None:
    """Return the first of a record's wrappers that is missing or empty."""
    return next((name for name in record.graphs if not _has_text(folder / name)), None)


def _has_text(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def digest_of_wrappers(folder: Path, graphs: Sequence[str]) -> str:
    digest = hashlib.sha256()
    for path in filter(_has_text, (folder / name for name in graphs)):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def parts_of(path: str) -> list[Path]:
    """Return the sweep at `path` or, if there is none, those right under it, as `--shard` makes them."""
    if os.path.isfile(os.path.join(path, SWEEP_FILE)):
        return [Path(path)]
    return sorted(Path(found).parent for found in glob.glob(os.path.join(glob.escape(path), "*", SWEEP_FILE)))


def programs_under(path: str) -> Iterator[tuple[Path, ProgramRecord]]:
    """Yield each program's folder and record, if `path` is a sweep, holds its parts, or is one of its programs."""
    if parts := parts_of(path):
        folders = sorted(found.parent for part in parts for found in part.glob(f"*/{PROGRAM_FILE}"))
    elif os.path.isfile(os.path.join(path, os.pardir, SWEEP_FILE)):
        folders = [Path(path)]
    else:
        return
    for folder in folders:
        if record := read(folder / PROGRAM_FILE, ProgramRecord):
            if not record.failure and (lost := lost_wrapper(folder, record)):
                record = msgspec.structs.replace(record, failure=f"has lost its wrapper {lost}; run the sweep again")
            yield folder, record


def with_programs(report: Report, paths: Sequence[str]) -> Report:
    """Name the program behind each finding and file, and count the programs that failed as skipped."""
    records = {folder: record for path in paths for folder, record in programs_under(path)}
    if not records:
        return report

    by_name = {record.name: record for record in records.values()}

    def record_of(path: str, program: str | None = None) -> ProgramRecord | None:
        within = (records[folder] for folder in Path(path).parents if folder in records)
        return by_name.get(program or "") or next(within, None)

    findings = []
    for finding in report.findings:
        record = record_of(finding.path, finding.program)
        findings.append(replace(finding, program=record.name, reproducer=record.reproducer) if record else finding)
    files = []
    for file in report.files:
        record = record_of(file.path)
        files.append(replace(file, program=record.name) if record else file)
    values = report.values and [
        replace(graph, program=record.name) if (record := record_of(graph.path)) else graph for graph in report.values
    ]
    failed = [
        Skip(str(folder), f"the program {record.failure}", program=record.name)
        for folder, record in records.items()
        if record.failure
    ]
    # The statement of what was compiled would list every program. It is kept for one that did not go as on a GPU.
    coverage = report.coverage and Coverage(unknown_reads=report.coverage.unknown_reads)
    return replace(
        report,
        findings=findings,
        files=files,
        values=values,
        skipped=[*report.skipped, *failed],
        coverage=coverage if coverage and coverage.unknown_reads else None,
    )
