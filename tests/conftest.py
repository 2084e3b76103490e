"""Skips the GPU tests where they cannot run, and keeps every test out of the user's result cache."""

import functools
import subprocess
import sys

import pytest


@functools.cache
def why_no_gpu():
    """Return why GPU tests cannot run, or None. A child process asks, so that this one does not import torch."""
    probe = "import torch, triton; raise SystemExit(0 if torch.cuda.is_available() else 3)"
    status = subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode
    return {0: None, 3: "no CUDA GPU"}.get(status, "torch or triton is not installed")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and why_no_gpu():
        pytest.skip(why_no_gpu())


@pytest.fixture(autouse=True, scope="session")
def private_result_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("user-cache")))
        yield
