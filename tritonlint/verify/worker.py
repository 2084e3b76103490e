"""A process that runs one script after another, and is replaced when one of them breaks it."""

from __future__ import annotations

import contextlib
import json
import queue
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any

from tritonlint.results import Verification
from tritonlint.verify.processes import end

START_SECONDS = 300.0


class WorkerLost(Exception):
    """The process died or did not answer."""


class Worker:
    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self._folder, self._environment = folder, environment
        self._process: subprocess.Popen[str] | None = None
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._scripts = 0

    def start(self) -> None:
        """Returns at once; `describe_machine` waits for the imports."""
        with (self._folder / "worker.log").open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, str(Path(__file__).with_name("worker_main.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=self._environment,
                text=True,
                start_new_session=True,
            )
        self._answers = queue.SimpleQueue()
        threading.Thread(target=_relay, args=(self._process.stdout, self._answers), daemon=True).start()

    def describe_machine(self) -> dict[str, Any]:
        return self._receive(START_SECONDS)

    def run(self, script: str, timeout: float) -> Verification:
        self._scripts += 1
        path = self._folder / f"finding_{self._scripts}.py"  # Triton reads a kernel's source from its file
        path.write_text(script, encoding="utf-8")
        try:
            if self._process is None:
                self.start()
                self.describe_machine()
            self._send(str(path))
            answer = self._receive(timeout)
        except WorkerLost as error:
            return Verification("not-run", str(error))
        if not answer["healthy"]:
            self.close()
        return Verification(answer["status"], answer["detail"])

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None and process.stdin is not None:
            end(process)
            with contextlib.suppress(OSError):
                process.stdin.close()

    def _send(self, path: str) -> None:
        if self._process is not None and self._process.stdin is not None:
            with contextlib.suppress(OSError):  # a dead worker shows as the end of its answers
                print(json.dumps(path), file=self._process.stdin, flush=True)

    def _receive(self, timeout: float) -> dict[str, Any]:
        process = self._process
        try:
            line = self._answers.get(timeout=timeout)
        except queue.Empty:
            self.close()
            raise WorkerLost(f"no answer within {timeout:g} s") from None
        if not line.endswith("\n"):
            self.close()
            last_words = (self._folder / "worker.log").read_text(errors="replace").strip().splitlines()[-1:]
            status = process.returncode if process else None
            raise WorkerLost(
                ": ".join([f"the worker ended with status {status}", *(each[:200] for each in last_words)])
            )
        answer: dict[str, Any] = json.loads(line)
        return answer


def _relay(lines: IO[str], answers: queue.SimpleQueue[str]) -> None:
    with lines:
        for line in lines:
            answers.put(line)
    answers.put("")
