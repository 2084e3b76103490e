"""Notes what happens in a run, besides the code that it generates. `engine/run_events.py` reads the notes.

All processes append to one file in each of the capture's folders. An event is one line of JSON, written by one call, so
those of different processes do not mix.
"""

from __future__ import annotations

import contextlib
import json
import os

from tritonlint.capture import settings

FILE = "run.events"


def note(event: str, **fields: object) -> None:
    line = json.dumps({"event": event, **fields}).encode() + b"\n"
    for folder in settings.current().folders:
        # A process that outlives its command or its test must not fail for that.
        with contextlib.suppress(FileNotFoundError), open(os.path.join(folder, FILE), "ab", buffering=0) as file:
            file.write(line)
