"""Runs the unmodified kernel at full size under NVIDIA's compute-sanitizer."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tritonlint.processes.commands import run_timed
from tritonlint.results import Finding, Verification
from tritonlint.rules.repro.evidence import Scene, StagedBuffer
from tritonlint.rules.repro.methods import require_whole_launch, unmodified
from tritonlint.rules.repro.plan import Plan, call_of
from tritonlint.rules.repro.spellings import FAULT_MARK
from tritonlint.verify.script import assemble, title_of

_SCRIPT_NAME = "sanitized.py"
# Without a gap after each allocation, an overrun may land in the next one.
_OPTIONS = ("--tool", "memcheck", "--padding", "65536", "--show-backtrace", "device", "--report-api-errors", "no")
_INVALID_ACCESS = re.compile(r"=+ (Invalid __global__ [^\n]*)\n((?:=+  [^\n]*\n)+)")


def find_sanitizer() -> str | None:
    toolkits = (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    folders = [os.environ.get("PATH", ""), *(os.path.join(toolkit, "bin") for toolkit in toolkits if toolkit)]
    return shutil.which("compute-sanitizer", path=os.pathsep.join(folders))


def sanitizer_script(finding: Finding, scene: Scene) -> str:
    """Write a script that launches the kernel once, with the witness's data in its buffers."""
    require_whole_launch(scene)
    instance, launch = scene.instance(), scene.launch
    data = [(loaded.pointer, loaded.offset, loaded.value) for loaded in instance.data if loaded.offset is not None]
    # The driver hands out falling addresses. A wrapped offset is negative, and must not land in the next tensor.
    storage = launch.buffers.get(instance.pointer or "", StagedBuffer()).storage
    launch.buffers = dict(sorted(launch.buffers.items(), key=lambda item: item[1].storage == storage))
    call = call_of("launch_once", scene.kernel.name, launch=launch, data=data)
    return assemble(
        title_of(finding), Plan(unmodified(scene, instance.span), call, "The kernel runs at full size.")
    ).text


def run_sanitized(program: str, script: str, folder: Path, environment: dict[str, str], timeout: float) -> Verification:
    path = folder / _SCRIPT_NAME
    path.write_text(script, encoding="utf-8")
    # The caching allocator would hide overruns.
    environment = {**environment, "PYTORCH_NO_CUDA_MEMORY_CACHING": "1", "TRITON_DISABLE_LINE_INFO": "0"}
    try:
        done = run_timed([program, *_OPTIONS, sys.executable, str(path)], timeout, environment, subprocess.STDOUT)
    except subprocess.TimeoutExpired:
        return Verification("not-run", f"no answer from compute-sanitizer within {timeout:g} s")
    return read_report(done.stdout, script)


def read_report(output: str, script: str) -> Verification:
    """Read compute-sanitizer's output. Only an invalid access at the script's marked line confirms the finding."""
    lines = script.split("\n")
    elsewhere = None
    for what, details in _INVALID_ACCESS.findall(output):
        blamed = [lines[int(number) - 1] for number in re.findall(rf"\b{_SCRIPT_NAME}:(\d+)", details)]
        if blamed and blamed[0].endswith(FAULT_MARK):
            facts = re.findall(r"=+ +((?:by thread|Address|Access to|and is) [^\n]*)", details)
            return Verification("confirmed", f"compute-sanitizer: {what} at this line, {' '.join(facts)}".rstrip(", "))
        elsewhere = elsewhere or (f"`{blamed[0].strip()[:80]}`" if blamed else "another place")
    if elsewhere:
        return Verification("not-run", f"compute-sanitizer stops the kernel first at an invalid access in {elsewhere}")
    if said := re.search(r"^not-run: (.*)", output, re.MULTILINE):
        return Verification("not-run", said[1])
    said = re.search(r"^not-reproduced: (.*)", output, re.MULTILINE)
    if said and "ERROR SUMMARY: 0 errors" in output:
        return Verification("not-reproduced", said[1])
    complaint = re.search(r"=+ (?!COMPUTE-SANITIZER)(\S.*)", output)
    return Verification("not-run", f"compute-sanitizer failed: {complaint[1] if complaint else output.strip()[-200:]}")
