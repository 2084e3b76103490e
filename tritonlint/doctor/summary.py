"""Writes the facts and the problems as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tritonlint.doctor.facts import Cache, Problem, Toolchain, dotted


def summarise(toolchain: Toolchain, caches: Sequence[Cache], problems: Sequence[Problem]) -> str:
    lines = [f"{label:<8}{value}" for label, value in _facts(toolchain, caches)]
    for problem in problems:
        lines += ["", f"mismatch: {problem.message}", f"    fix: {problem.fix}"]
    # Names come from a pasted report, and must not steer the terminal.
    return "\n".join("".join(letter if letter.isprintable() else "?" for letter in line) for line in lines)


def _facts(toolchain: Toolchain, caches: Sequence[Cache]) -> Iterator[tuple[str, str]]:
    family = f" (CUDA {toolchain.driver_family}.x)" if toolchain.driver_family else ""
    yield "driver", (toolchain.driver or ("version unknown" if family else "not found")) + family
    cuda = f" (CUDA {dotted(toolchain.torch_cuda)})" if toolchain.torch_cuda else ""
    yield "torch", (toolchain.torch or "not found") + cuda
    yield "Triton", toolchain.triton or "not found"
    for gpu in dict.fromkeys(toolchain.gpus):
        architecture = f"sm_{gpu.capability}" if gpu.capability else "architecture unknown, not checked"
        yield "GPU", f"{gpu.name} ({architecture})"
        yield "ptxas", f"{dotted(gpu.ptxas.release)} ({gpu.ptxas.origin})" if gpu.ptxas else "unknown"
    for cache in caches:
        if not cache.binaries:
            yield "cache", f"{cache.path}: no PTX or cubin files"
        for binary, count in cache.binaries.items():
            release = f", assembled by CUDA {dotted(binary.release)}" if binary.release else ""
            kernels = "kernel" if count == 1 else "kernels"
            yield "cache", f"{cache.path}: {count} {kernels} for sm_{binary.capability}{release}"
    for note in toolchain.notes:
        yield "note", note
