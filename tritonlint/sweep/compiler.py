"""Identifies what a sweep compiles with. Two runs may share a folder only if this is the same."""

from __future__ import annotations

import hashlib
import os
import re
from importlib import metadata, util
from pathlib import Path

import msgspec

from tritonlint.results import InputError

# The environment variables that may change the generated code.
_VARIABLES = re.compile(r"TORCH(?:INDUCTOR|DYNAMO)_(?!CACHE_DIR|COMPILE_THREADS)")


class Compiler(msgspec.Struct, frozen=True):
    torch: str
    triton: str
    sources: str  # a digest of torch's files, since a developer's edits leave the version as it is
    gpu: str
    config: dict[str, str]  # Inductor's options, each as a Python literal
    environment: dict[str, str]

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(int(part) for part in self.torch.split(".")[:2])


def torch_folder() -> Path:
    """Find this interpreter's torch without importing it, which takes seconds. Raises InputError."""
    spec = util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise InputError("a sweep needs torch: install it with `pip install torch`")
    return Path(spec.origin).parent


def installed_compiler(gpu: str, config: dict[str, str]) -> Compiler:
    digest, torch = hashlib.sha256(), torch_folder()
    for path in sorted([*torch.rglob("*.py"), *torch.rglob("*.jinja")]):
        digest.update(path.read_bytes())
    triton = next((found.version for found in metadata.distributions(name="triton")), "")
    environment = {name: value for name, value in os.environ.items() if _VARIABLES.match(name)}
    return Compiler(metadata.version("torch"), triton, digest.hexdigest(), gpu, config, environment)
