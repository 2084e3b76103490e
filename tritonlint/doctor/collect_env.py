"""Reads a toolchain's facts from the pasted output of `python -m torch.utils.collect_env`."""

from __future__ import annotations

import re

from tritonlint.doctor import compatibility
from tritonlint.doctor.facts import Gpu, Ptxas, Toolchain, Version, dotted, parse_version

_TRITON_PACKAGE = re.compile(r"\[(?:pip3?|conda|uv)\] +(?:pytorch[-_]|torch)?triton(?:==| +)(\d[\w.+]{0,60})")
_GPU_LINE = re.compile(r"\bGPU \d+: *([^\n(]{1,100})")


def read_report(text: str) -> Toolchain:
    """Read the first report in `text`; whatever stands around it is ignored."""
    text = _first_report(text)
    toolchain = Toolchain(
        driver=_version_field(text, "Nvidia driver version"),
        torch=_version_field(text, "PyTorch version"),
        torch_cuda=parse_version(_version_field(text, "CUDA used to build PyTorch")),
        is_rocm=_version_field(text, "ROCM used to build PyTorch") is not None,
    )
    toolchain.triton = _triton_version(text, toolchain)
    for name in dict.fromkeys(name.strip() for name in _GPU_LINE.findall(text)):
        capability = compatibility.capability_of(name)
        toolchain.gpus.append(Gpu(name, capability, _ptxas(text, toolchain, capability)))
    if toolchain.driver and not toolchain.gpus:
        toolchain.gpus.append(Gpu("a GPU that the report does not name", None, _ptxas(text, toolchain, None)))
    toolchain.driver_family = _driver_family(text, toolchain)
    return toolchain


def _first_report(text: str) -> str:
    starts = [match.start() for match in re.finditer(r"PyTorch version *: *\S+[^\n]{0,20}\n[^\w]{0,20}Is debug", text)]
    if len(starts) > 1:
        return text[starts[0] : starts[1]]
    # vLLM's variant prints other sections first, but none that is read here.
    return text[starts[0] :] if starts else text


def _version_field(text: str, label: str) -> str | None:
    match = re.search(rf"{label}[ \t]*:[ \t]*(\d{{1,4}}\.\d[\w.+]{{0,60}})", text, re.IGNORECASE)
    return match[1].rstrip(".") if match else None


def _triton_version(text: str, toolchain: Toolchain) -> str | None:
    listed: list[str] = _TRITON_PACKAGE.findall(text)
    torch = parse_version(toolchain.torch)
    expected = compatibility.TRITON_OF_TORCH.get(torch) if torch else None
    if listed:  # leftovers of older installs are often listed too
        return next((version for version in listed if parse_version(version) == expected), listed[0])
    if expected is None:
        return None
    toolchain.notes.append(f"The report lists no Triton; {dotted(expected)} is the one that this torch installs.")
    return dotted(expected)


def _ptxas(text: str, toolchain: Toolchain, capability: int | None) -> Ptxas | None:
    """Infer the ptxas, which a report does not list, from the environment and the releases of torch and Triton."""
    listed = parse_version(toolchain.triton)
    if listed is None or listed < min(compatibility.BUNDLED_PTXAS):
        return None
    triton = max(release for release in compatibility.BUNDLED_PTXAS if release <= listed)
    is_blackwell = compatibility.uses_blackwell_ptxas(triton, capability)
    variable = compatibility.ptxas_variable(triton, capability)

    if setting := re.search(rf"^{variable}=(\S+)", text, re.MULTILINE):  # vLLM's variant lists the environment
        release = _release_at(setting[1], text)
        return Ptxas(release, f"{variable}={setting[1]}", variable) if release else None
    torch_cuda = toolchain.torch_cuda
    if torch_cuda and ".nv" in (toolchain.torch or ""):
        return Ptxas(torch_cuda, "the NVIDIA container's toolkit", variable)
    has_own = parse_version(toolchain.torch) in compatibility.TORCH_WITH_OWN_PTXAS
    if has_own and torch_cuda and torch_cuda[0] == 13 and not is_blackwell:
        return Ptxas(torch_cuda, "bundled with torch", variable)
    plain, blackwell = compatibility.BUNDLED_PTXAS[triton]
    origin = f"bundled with Triton {dotted(triton)}" + ("" if triton == listed else ", the nearest known release")
    return Ptxas(blackwell if is_blackwell and blackwell else plain, origin, variable)


def _release_at(path: str, text: str) -> Version | None:
    """Return the CUDA release of the toolkit that holds `path`, if the path or the report shows it."""
    if named := re.search(r"cuda[-/](\d+\.\d+)", path):
        return parse_version(named[1])
    return parse_version(_version_field(text, "CUDA runtime version")) if path.startswith("/usr/local/cuda/") else None


def _driver_family(text: str, toolchain: Toolchain) -> int | None:
    driver = parse_version(toolchain.driver)
    if driver is None:
        return None
    wanted = toolchain.torch_cuda[0] if toolchain.torch_cuda else 0
    if (
        driver[0] in compatibility.FORWARD_COMPATIBLE_BRANCHES.get(wanted, ())
        and re.search(r"Is CUDA available *: *True", text)
        and not any("GeForce" in gpu.name for gpu in toolchain.gpus)
    ):
        toolchain.notes.append(f"CUDA {wanted} is available on this older driver, so cuda-compat must be in use.")
        return wanted
    return compatibility.family_of_driver(driver[0])
