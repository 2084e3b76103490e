"""Which driver, CUDA release, Triton release and GPU go together. docs/reference/doctor.md gives the sources."""

from __future__ import annotations

import re

from tritonlint.doctor.facts import Version, parse_version

# A cubin from any ptxas of a major CUDA release loads on every driver of that family or a later one.
FIRST_DRIVER_OF_FAMILY = {10: 410, 11: 450, 12: 525, 13: 580}

# Driver branches on which NVIDIA's cuda-compat package runs a newer CUDA family, on data-centre GPUs.
FORWARD_COMPATIBLE_BRANCHES = {11: (418, 440), 12: (450, 470, 510, 515), 13: (535, 550, 560, 565, 570, 575)}

OLDEST_TRITON_CAPABILITY = 70
OLDEST_CUDA_13_CAPABILITY = 75
# PyTorch's own wheels for CUDA 12.8 and 12.9 have code for sm_70 only in these releases.
TORCH_WITH_VOLTA_IN_CUDA_12_8 = ((2, 8), (2, 9), (2, 10))
FIRST_BLACKWELL_CAPABILITY = 100
FIRST_BLACKWELL_TRITON = (3, 3)

# A Jetson runs no other GPU's code before this CUDA release, and no other GPU runs a Jetson's.
JETSON_CAPABILITIES = (53, 62, 72, 87)
JETSONS_JOIN_AT_CUDA = (13, 2)

FIRST_CUDA_FOR_CAPABILITY = {
    70: (9, 0),
    72: (9, 1),
    75: (10, 0),
    80: (11, 0),
    86: (11, 1),
    87: (11, 4),
    88: (13, 0),
    89: (11, 8),
    90: (11, 8),
    100: (12, 8),
    101: (12, 8),
    103: (12, 9),
    107: (13, 4),
    110: (13, 0),
    120: (12, 8),
    121: (12, 9),
}

TRITON_OF_TORCH = {
    (2, 0): (2, 0),
    (2, 1): (2, 1),
    (2, 2): (2, 2),
    (2, 3): (2, 3),
    (2, 4): (3, 0),
    (2, 5): (3, 1),
    (2, 6): (3, 2),
    (2, 7): (3, 3),
    (2, 8): (3, 4),
    (2, 9): (3, 5),
    (2, 10): (3, 6),
    (2, 11): (3, 6),
    (2, 12): (3, 7),
    (2, 13): (3, 7),
    (2, 14): (3, 8),
    (2, 15): (3, 9),
    (2, 16): (3, 9),
}

# Triton release: its `ptxas`, and its `ptxas-blackwell` if it has one.
BUNDLED_PTXAS: dict[Version, tuple[Version, Version | None]] = {
    (2, 0): ((12, 0), None),
    (2, 1): ((12, 1), None),
    (2, 2): ((12, 3), None),
    (2, 3): ((12, 3), None),
    (3, 0): ((12, 4), None),
    (3, 1): ((12, 4), None),
    (3, 2): ((12, 4), None),
    (3, 3): ((12, 4), (12, 8)),
    (3, 4): ((12, 8), None),
    (3, 5): ((12, 8), None),
    (3, 6): ((12, 8), (12, 9)),
    (3, 7): ((12, 8), (13, 1)),
    (3, 8): ((12, 9), (13, 3)),
    (3, 9): ((12, 9), (13, 4)),
}

# The CUDA 13 builds of these torch releases carry a ptxas, at which Inductor points TRITON_PTXAS_PATH.
TORCH_WITH_OWN_PTXAS = ((2, 9), (2, 10), (2, 11))

# The first match wins.
_CAPABILITY_BY_NAME = (
    (r"GB10|DGX Spark", 121),
    (r"Thor", 110),
    (r"Rubin", 107),
    (r"G?B300", 103),
    (r"G?B[12]00", 100),
    (r"RTX 50[5-9]0\w*|RTX PRO \d+|Blackwell", 120),
    (r"G?H(?:100|200|800|20)\w?", 90),
    (r"Ada|RTX 40[5-9]0\w*|L(?:4|40S?|20|2)", 89),
    (r"Orin", 87),
    (r"A(?:100|800|30)X?", 80),
    (r"RTX 30[5-9]0\w*|RTX 2050|RTX A\d+|A(?:2|10G?|16|40)", 86),
    (r"RTX 20[6-8]0|GTX 16\d0|TITAN RTX|Quadro RTX|T4G?|T(?:400|600|1000|1200|2000)", 75),
    (r"Xavier", 72),
    (r"G?V100[A-Z]*|PG50[03]-216|TITAN V", 70),
    (r"GTX 10\d0|TITAN Xp|P40?|Quadro P\d+", 61),
    (r"G?P100", 60),
    (r"GTX 9\d0|M[46]0", 52),
    (r"K80", 37),
)


def capability_of(gpu_name: str) -> int | None:
    for pattern, capability in _CAPABILITY_BY_NAME:
        if re.search(rf"\b(?:{pattern})\b", gpu_name, re.IGNORECASE):
            return capability
    return None


def family_of_driver(branch: int) -> int:
    """Return the newest CUDA family that a driver branch, such as 535, supports."""
    return max((family for family, first in FIRST_DRIVER_OF_FAMILY.items() if branch >= first), default=9)


def uses_blackwell_ptxas(triton: Version, capability: int | None) -> bool:
    if triton != (3, 3) and triton < (3, 6):
        return False
    # Despite its name, Triton 3.9 uses it for Hopper too.
    return (capability or 0) >= (90 if triton >= (3, 9) else FIRST_BLACKWELL_CAPABILITY)


def ptxas_variable(triton: Version, capability: int | None) -> str:
    """Return the environment variable that replaces the ptxas for this GPU."""
    if not uses_blackwell_ptxas(triton, capability):
        return "TRITON_PTXAS_PATH"
    return "TRITON_PTXAS-BLACKWELL_PATH" if triton == (3, 3) else "TRITON_PTXAS_BLACKWELL_PATH"


def cuda_of_ptx(ptx: Version) -> Version:
    """Return the first CUDA release that reads this version of PTX."""
    major, minor = ptx
    if major == 8 and minor >= 6:  # PTX 8.5 served both CUDA 12.5 and 12.6
        minor += 1
    return major + 4, minor


def is_wheel_without_volta(torch: str | None) -> bool:
    """Return whether this version names a wheel of PyTorch's for CUDA 12 that lacks sm_70. Other builds may have it."""
    is_such_a_wheel = re.search(r"\+cu12[89]$", torch or "") is not None
    return is_such_a_wheel and parse_version(torch) not in TORCH_WITH_VOLTA_IN_CUDA_12_8


def runs_on(built_for: int, capability: int, cuda: Version | None) -> bool:
    """Return whether a kernel that was built for one capability runs on a GPU of another."""
    is_older_jetson = capability in JETSON_CAPABILITIES and not (cuda and cuda >= JETSONS_JOIN_AT_CUDA)
    # From sm_90 Triton builds for the "a" targets, which run on that one architecture.
    if built_for >= 90 or built_for in JETSON_CAPABILITIES or is_older_jetson:
        return built_for == capability or {built_for, capability} == {101, 110}  # Thor was renumbered
    return built_for // 10 == capability // 10 and built_for <= capability
