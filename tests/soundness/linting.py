"""Lints a generated case as the command would lint its file, and lists every claim."""

import functools

from tritonlint.engine.files import FileLinter, Task
from tritonlint.engine.options import Options
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.read import read_text


@functools.cache
def _linter():
    """One for all cases, as for the files of a folder: what it remembers of one must not change another's verdicts."""
    return FileLinter(Options(list_accesses=True))


def lint(text, guards=None, is_record=False):
    """Returns the part of the report for the case, and the reasons for all that was skipped."""
    task = Task("case.launch.json" if is_record else "case.py", (guards,) if guards else ())
    documents = [Document(task.path, text, language="launch")] if is_record else read_text(text, task.path)
    part, *lost = _linter().lint(documents, task)
    return part, [reason for piece in (part, *lost) for reason in piece.skipped]
