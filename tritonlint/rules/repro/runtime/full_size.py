"""Runs the unmodified kernel on real tensors. `launch` is a StagedLaunch as a dict."""

from typing import Any

import torch
import triton

from tritonlint.rules.repro.runtime.compiling import compile_kernel
from tritonlint.rules.repro.runtime.verdicts import DEVICE, Verification, gist, require_memory

TORCH_DTYPES = {
    "fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64", "fp8e4nv": "float8_e4m3fn",
    "fp8e5": "float8_e5m2", "i1": "bool", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "u8": "uint8", "u16": "uint16", "u32": "uint32", "u64": "uint64",
}  # fmt: skip
Storages = dict[int, Any]


def elements_of(launch: dict[str, Any], storages: Storages, parameter: str) -> torch.Tensor:
    """Return the tensor to pass as a parameter: its storage from its offset on, as whole elements of its type."""
    buffer = launch["buffers"][parameter]
    dtype = getattr(torch, TORCH_DTYPES[launch["signature"][parameter].lstrip("*k")])
    tail = storages[buffer["storage"]][buffer["offset"] :]
    return tail[: len(tail) - len(tail) % dtype.itemsize].view(dtype)


def allocate(launch: dict[str, Any], slack: int = 0, copies: int = 1, integer: int = 0) -> Storages:
    """Make the launch's storages, each `slack` bytes longer, if the GPU has room for `copies` such sets.

    Floats are random, but the same each time. Integers are `integer`, by default 0, which is valid as an index.
    """
    sizes = {buffer["storage"]: buffer["extent"] + slack for buffer in launch["buffers"].values()}
    require_memory(copies * sum(sizes.values()))
    storages = {storage: torch.zeros(size, dtype=torch.uint8, device=DEVICE) for storage, size in sizes.items()}
    generator = torch.Generator(DEVICE).manual_seed(0)
    for parameter in launch["buffers"]:
        elements = elements_of(launch, storages, parameter)
        if elements.dtype.is_floating_point and elements.dtype.itemsize > 1:
            elements.uniform_(1, 2, generator=generator)
        elif integer and elements.dtype.is_signed:
            elements.fill_(integer)
    return storages


def run_whole(kernel: Any, launch: dict[str, Any], storages: Storages) -> None:
    values = {**launch["scalars"], **launch["constants"]}
    values |= {parameter: elements_of(launch, storages, parameter) for parameter in launch["buffers"]}
    arguments = [values[parameter] for parameter in launch["signature"]]
    if DEVICE == "cpu":
        kernel[tuple(launch["grid"])](*arguments)
        return
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device=DEVICE))
    compiled = compile_kernel(kernel, launch["signature"], launch["constants"], launch["divisible_by_16"])
    compiled[tuple(launch["grid"])](*arguments)
    torch.cuda.synchronize()


def check_mutation(kernel: Any, launch: dict[str, Any], parameter: str, declared: list[str]) -> Verification:
    """Confirm that running the kernel twice, as autotuning does, changes an argument that is not restored."""
    storage = launch["buffers"][parameter]["storage"]
    # The autotuner restores the declared arguments after each trial run.
    if any(launch["buffers"].get(name, {}).get("storage") == storage for name in declared):
        return "not-reproduced", f"the storage of {parameter} is in mutated_arg_names, so autotuning leaves it alone"
    for integer in (0, 1):
        storages = allocate(launch, slack=4096, copies=3, integer=integer)
        run_whole(kernel, launch, storages)
        once = elements_of(launch, storages, parameter).clone()
        run_whole(kernel, launch, storages)
        twice = elements_of(launch, storages, parameter)
        differing = (once.view(torch.uint8) != twice.view(torch.uint8)).view(len(once), -1).any(1)
        if changed := int(differing.sum()):
            return "confirmed", f"running twice, as autotuning does, leaves {changed} elements of {parameter} wrong"
    return "not-reproduced", f"running twice leaves {parameter} as running once does"


def with_outlier(kernel: Any, launch: dict[str, Any], at: int, outlier: int) -> Storages:
    """Run the kernel on data that is all ones but for `outlier` at the index `at`, and return its storages."""
    storages = allocate(launch, copies=3)
    for parameter in launch["buffers"]:
        elements = elements_of(launch, storages, parameter)
        if len(elements) and (elements.dtype.is_floating_point or elements.dtype.itemsize < 4):
            elements.fill_(1)[at] = outlier
    run_whole(kernel, launch, storages)
    return storages


def check_position(kernel: Any, widened: Any, launch: dict[str, Any]) -> Verification:
    """Put the extreme at one end of the data, and compare what the two kernels leave."""
    for at, outlier in ((-1, 2), (-1, 0), (0, 2), (0, 0)):
        results = [with_outlier(version, launch, at, outlier) for version in (kernel, widened)]
        for parameter in reversed(launch["buffers"]):
            narrow, wide = (elements_of(launch, storages, parameter) for storages in results)
            differing = ((narrow != wide) & ((narrow == narrow) | (wide == wide))).nonzero()  # two NaNs are alike
            if len(differing):
                offset = int(differing[0])
                return "confirmed", f"{parameter}[{offset}] is {narrow[offset].item()} instead of {wide[offset].item()}"
    return "not-reproduced", "with the extreme at either end of the data, the cast changes no result"


def outcome_of(kernel: Any, launch: dict[str, Any]) -> list[torch.Tensor]:
    storages = allocate(launch, slack=4096, copies=3)
    run_whole(kernel, launch, storages)
    return list(storages.values())


def check_hint(kernel: Any, launches: list[dict[str, Any]], parameter: str) -> Verification:
    """Run each launch without the parameter's divisible-by-16 hint, then as it is."""
    for launch in launches:
        unhinted = {**launch, "divisible_by_16": [name for name in launch["divisible_by_16"] if name != parameter]}
        expected = outcome_of(kernel, unhinted)
        is_repeatable = all(map(torch.equal, expected, outcome_of(kernel, unhinted)))
        context = f"with {launch['constants']}, the kernel runs without the hint on {parameter}, and with it"
        try:
            hinted = outcome_of(kernel, launch)
        except RuntimeError as error:
            if "misaligned address" not in str(error):
                raise
            return "confirmed", f"{context} fails: {gist(error)}"
        if is_repeatable and not all(map(torch.equal, expected, hinted)):
            return "confirmed", f"{context} leaves other bytes in memory"
    return "not-reproduced", f"the kernel does the same with and without the hint on {parameter}"


def launch_once(kernel: Any, launch: dict[str, Any], data: list[tuple[str, int, float]]) -> Verification:
    """Make the launch for compute-sanitizer to watch. `data` is what the witness needs in memory."""
    storages = allocate(launch)
    for parameter, offset, value in data:
        elements_of(launch, storages, parameter)[offset] = value
    run_whole(kernel, launch, storages)
    return "not-reproduced", "compute-sanitizer saw no invalid access at full size"
