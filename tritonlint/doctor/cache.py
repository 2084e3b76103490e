"""Reads what the PTX and cubin files of an Inductor or Triton cache were built for."""

from __future__ import annotations

import os
import re
import struct
from collections import Counter

from tritonlint.doctor.compatibility import cuda_of_ptx
from tritonlint.doctor.facts import Binary, Cache, parse_version
from tritonlint.readers.sources.files import open_regular

_PTX_HEADER = re.compile(rb"^\.version (\d{1,2})\.(\d{1,2})\s+\.target sm_(\d{2,3})", re.MULTILINE)
_PTX_HEADER_BYTES = 4096
_CUBIN_RELEASE = re.compile(rb"Cuda compilation tools, release (\d+\.\d+)")
_CUBIN_BYTES = 16 << 20
_ELF_HEADER = struct.Struct("<4s4xB9xH28xI")  # magic, ABI version, machine, flags
_ELF_MACHINE_CUDA = 190


def read_cache(path: str) -> Cache:
    """Count the kernels by target. Files that are damaged or unreadable are left out."""
    binaries: Counter[Binary] = Counter()
    for folder, _, names in os.walk(path):
        for stem in {os.path.splitext(name)[0] for name in names if name.endswith((".ptx", ".cubin"))}:
            if binary := _read_kernel(os.path.join(folder, stem)):
                binaries[binary] += 1
    in_order = sorted(binaries, key=lambda binary: (binary.capability, binary.release or ()))
    return Cache(path, {binary: binaries[binary] for binary in in_order})


def _read_kernel(stem: str) -> Binary | None:
    cubin = _from_cubin(_read_start(stem + ".cubin", _CUBIN_BYTES))
    if cubin and cubin.release:
        return cubin
    # Older cubins do not name their ptxas, but Triton writes the newest PTX that its ptxas reads.
    return _from_ptx(_read_start(stem + ".ptx", _PTX_HEADER_BYTES)) or cubin


def _from_ptx(data: bytes) -> Binary | None:
    header = _PTX_HEADER.search(data)
    if header is None:
        return None
    major, minor, capability = map(int, header.groups())
    return Binary(capability, cuda_of_ptx((major, minor)))


def _from_cubin(data: bytes) -> Binary | None:
    if len(data) < _ELF_HEADER.size:
        return None
    magic, abi, machine, flags = _ELF_HEADER.unpack_from(data)
    if magic != b"\x7fELF" or machine != _ELF_MACHINE_CUDA:
        return None
    release = _CUBIN_RELEASE.search(data)
    capability = (flags >> 8 if abi >= 8 else flags) & 0xFF  # version 8 of the ABI moved it to the second byte
    return Binary(capability, parse_version(release[1].decode()) if release else None)


def _read_start(path: str, size: int) -> bytes:
    try:
        with open_regular(path) as file:
            return file.read(size)
    except OSError:
        return b""
