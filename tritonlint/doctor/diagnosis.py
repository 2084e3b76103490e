"""Compares the facts, and names each mismatch with its fix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tritonlint.doctor import compatibility
from tritonlint.doctor.compatibility import FIRST_CUDA_FOR_CAPABILITY, OLDEST_CUDA_13_CAPABILITY
from tritonlint.doctor.facts import Binary, Cache, Gpu, Problem, Toolchain, dotted, parse_version


def diagnose(toolchain: Toolchain, caches: Sequence[Cache]) -> list[Problem]:
    if toolchain.is_rocm:
        return []
    problems = [*toolchain.failures, *_torch_against_driver(toolchain)]
    for gpu in toolchain.gpus:
        problems += _ptxas_against_driver(toolchain, gpu)
        problems += _triton_against_gpu(toolchain, gpu)
        problems += _torch_against_gpu(toolchain, gpu)
    for cache in caches:
        problems += _cache_against_machine(toolchain, cache)
    return list(dict.fromkeys(problems))


def what_is_missing(toolchain: Toolchain, caches: Sequence[Cache]) -> str | None:
    """Return why finding no mismatch would mean nothing, or None if there was enough to compare."""
    if toolchain.is_rocm:
        return "this is a ROCm build of torch, which uses neither NVIDIA's driver nor ptxas"
    if toolchain.driver_family is None or not toolchain.gpus:
        return "no NVIDIA driver and GPU were found"
    if not any(gpu.ptxas for gpu in toolchain.gpus) and not any(cache.binaries for cache in caches):
        return "the ptxas that Triton uses is not known" if toolchain.triton else "no Triton was found"
    return None


def _driver_limit(toolchain: Toolchain) -> str:
    name = f"driver {toolchain.driver}" if toolchain.driver else "the driver"
    return f"{name} supports only CUDA {toolchain.driver_family}.x and older"


def _upgrade_driver(family: int) -> str:
    first = compatibility.FIRST_DRIVER_OF_FAMILY.get(family)
    return f"Upgrade the NVIDIA driver to {first} or newer" if first else f"Install a driver for CUDA {family}"


def _torch_against_driver(toolchain: Toolchain) -> Iterator[Problem]:
    cuda, family = toolchain.torch_cuda, toolchain.driver_family
    if cuda and family and cuda[0] > family:
        yield Problem(
            f"torch is built with CUDA {dotted(cuda)}, but {_driver_limit(toolchain)}.",
            f"{_upgrade_driver(cuda[0])}, or install a torch built with CUDA {family}.x.",
        )


def _ptxas_against_driver(toolchain: Toolchain, gpu: Gpu) -> Iterator[Problem]:
    ptxas, family = gpu.ptxas, toolchain.driver_family
    if not ptxas or not family or ptxas.release[0] <= family:
        return
    fix = _upgrade_driver(ptxas.release[0])
    oldest = FIRST_CUDA_FOR_CAPABILITY.get(gpu.capability or 0, (family, 0))
    if oldest[0] <= family:
        floor = f" ({dotted(oldest)} or newer)" if oldest > (family, 0) else ""
        fix += f", or set {ptxas.variable} to the bin/ptxas of a CUDA {family}.x toolkit{floor}"
    yield Problem(
        f"Triton assembles kernels with ptxas {dotted(ptxas.release)} ({ptxas.origin}), "
        f'but {_driver_limit(toolchain)}. Expect "device kernel image is invalid".',
        fix + ".",
    )


def _triton_against_gpu(toolchain: Toolchain, gpu: Gpu) -> Iterator[Problem]:
    capability, ptxas, triton = gpu.capability, gpu.ptxas, parse_version(toolchain.triton)
    if capability is None:
        return
    target = f"{gpu.name} (sm_{capability})"
    oldest = FIRST_CUDA_FOR_CAPABILITY.get(capability)
    if capability < compatibility.OLDEST_TRITON_CAPABILITY:
        yield Problem(f"{target} is too old for Inductor's Triton kernels.", "Use a GPU of sm_70 or newer.")
    elif ptxas and oldest and ptxas.release < oldest:
        fix = f"Set {ptxas.variable} to the bin/ptxas of CUDA {dotted(oldest)} or newer, or upgrade torch and Triton."
        is_blackwell = capability >= compatibility.FIRST_BLACKWELL_CAPABILITY
        if is_blackwell and triton and triton < compatibility.FIRST_BLACKWELL_TRITON:
            fix = (
                f"Upgrade to torch 2.7 and Triton 3.3 or newer, with ptxas {dotted(oldest)} or newer. "
                "TRITON_PTXAS_PATH alone is not enough: older Triton generates no code for Blackwell."
            )
        yield Problem(
            f"ptxas {dotted(ptxas.release)} ({ptxas.origin}) is older than {target}, which needs {dotted(oldest)}.",
            fix,
        )
    elif ptxas and ptxas.release >= (13, 0) and capability < OLDEST_CUDA_13_CAPABILITY:
        yield Problem(
            f"ptxas {dotted(ptxas.release)} ({ptxas.origin}) no longer supports {target}.",
            f"Set {ptxas.variable} to the bin/ptxas of a CUDA 12.x toolkit.",
        )


def _torch_against_gpu(toolchain: Toolchain, gpu: Gpu) -> Iterator[Problem]:
    cuda, capability = toolchain.torch_cuda, gpu.capability
    if cuda is None or capability is None:
        return
    # torch's own kernels for sm_X0 run on every sm_XY.
    oldest = FIRST_CUDA_FOR_CAPABILITY.get(capability // 10 * 10)
    built = f"torch is built with CUDA {dotted(cuda)}, which has no code for {gpu.name} (sm_{capability})."
    if oldest and cuda < oldest:
        yield Problem(built, f"Install a torch built with CUDA {dotted(oldest)} or newer.")
    elif cuda >= (13, 0) and capability < OLDEST_CUDA_13_CAPABILITY:
        yield Problem(built, "Install a torch built with CUDA 12.6.")
    elif capability < OLDEST_CUDA_13_CAPABILITY and compatibility.is_wheel_without_volta(toolchain.torch):
        yield Problem(
            f"The wheel of torch {toolchain.torch} has no code for {gpu.name} (sm_{capability}). "
            'Expect "no kernel image is available".',
            "Install a torch built with CUDA 12.6.",
        )


def _cache_against_machine(toolchain: Toolchain, cache: Cache) -> Iterator[Problem]:
    if not cache.binaries:
        return
    usable = list(cache.binaries)
    capabilities = [gpu.capability for gpu in toolchain.gpus if gpu.capability]
    if capabilities and len(capabilities) == len(toolchain.gpus):
        # Triton keys its cache by architecture, so other GPUs' kernels beside ours do no harm.
        usable = [binary for binary in usable if _runs_on_any(binary, capabilities, toolchain)]
        if not usable:
            built = ", ".join(sorted({f"sm_{binary.capability}" for binary in cache.binaries}))
            present = ", ".join(sorted({f"sm_{capability}" for capability in capabilities}))
            yield Problem(
                f"The kernels in {cache.path} are built for {built}, and cannot run on {present}.",
                "Delete the cache, or build it on the kind of GPU that will run it.",
            )
    newest = max((binary.release for binary in usable or cache.binaries if binary.release), default=None)
    if newest and toolchain.driver_family and newest[0] > toolchain.driver_family:
        yield Problem(
            f"{cache.path} holds kernels assembled by CUDA {dotted(newest)}, but {_driver_limit(toolchain)}.",
            f"{_upgrade_driver(newest[0])}, or delete the cache and rebuild it with TRITON_PTXAS_PATH set to "
            f"the bin/ptxas of a CUDA {toolchain.driver_family}.x toolkit.",
        )


def _runs_on_any(binary: Binary, capabilities: list[int], toolchain: Toolchain) -> bool:
    cuda = toolchain.torch_cuda or binary.release
    return any(compatibility.runs_on(binary.capability, capability, cuda) for capability in capabilities)
