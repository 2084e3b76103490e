"""Acts on what the tracebacks in logs name: the cache files to lint too, and the crashes to explain.

`crashes` needs the front ends, so it is imported only if a log shows a crash.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from tritonlint.engine.files import Task
from tritonlint.engine.parts import Part
from tritonlint.readers.sources.discover import default_cache
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.mentions import find_mentioned, wrappers_launching
from tritonlint.readers.sources.read import read_path
from tritonlint.results import Report


def files_led_to(results: dict[str, list[Part]], named: set[str], notes: list[str]) -> list[str]:
    """List the cache files that the named logs lead to, or the user's whole cache if a crash needs it.

    A missing file is a skip only if the log has neither code of its own nor a crash, which says how to bring it.
    """
    files, given = [], {os.path.basename(path) for path in results}
    mentions = [(path, part.mention) for path in sorted(named) for part in results.get(path, ()) if part.mention]
    for path, mention in mentions:
        has_code = any(not part.mention and not part.skipped for part in results[path])
        for name in mention.files:
            if file := find_mentioned(name):
                files.append(file)
                if os.path.basename(file) not in given:
                    notes.append(f"a traceback in {path} leads to {file}")
            elif not has_code and not mention.crashes and re.split(r"[/\\]", name)[-1] not in given:
                reason = f"its traceback names {name}, which is not on this machine; copy that cache here, and add it"
                results[path].append(Part.lost(path, reason))
    has_other_input = any(not part.mention for parts in results.values() for part in parts)
    if not files and not has_other_input and any(mention.crashes for _, mention in mentions):
        from tritonlint.engine.crashes.explain import needs_own_cache

        if os.path.isdir(cache := default_cache()) and any(needs_own_cache(mention.crashes) for _, mention in mentions):
            notes.append(f"the log comes from a script on this machine, so your cache {cache} was linted")
            return [cache]
    return files + wrappers_launching(files)


def without_crashes(parts: list[Part]) -> list[Part]:
    return [replace(part, mention=replace(part.mention, crashes=())) if part.mention else part for part in parts]


def with_crashes(report: Report, tasks: list[Task], results: dict[str, list[Part]], kept: list[Document]) -> Report:
    """Add the crashes that the logs show. `kept` has the documents that cannot be read a second time."""
    mentions = [(task, part.mention) for task in tasks for part in results[task.path] if part.mention]
    if not any(mention.crashes for _, mention in mentions):
        return report
    from tritonlint.engine.crashes.code import LintedFile
    from tritonlint.engine.crashes.explain import Log, explained

    def documents(task: Task) -> Iterable[Document]:
        return kept if task.is_read_once else (read for read in read_path(task.path) if isinstance(read, Document))

    logs = [Log(task.path, mention.crashes, is_named=not task.in_folder) for task, mention in mentions]
    with_code = [task for task in tasks if any(not part.mention and not part.copy_of for part in results[task.path])]
    return explained(report, logs, [LintedFile(partial(documents, task), task.entry) for task in with_code])
