"""Compiles 20 programs on this GPU and on the mock, and prints how their wrappers differ.

python benchmarks/reproducers/mock_fidelity.py JOBS
"""

import difflib
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tritonlint.capture import startup
from tritonlint.capture.settings import Capture
from tritonlint.sweep.compiler import installed_compiler
from tritonlint.sweep.selection import select

KINDS = """mm_template transformer transformer_dynamic convolution flex_decoding user_kernel_autotuned cpp_wrapper
pointwise tiled looped_reduction split_reduction_dynamic cooperative_reduction mix_order_reduction split_scan foreach
combo partitions unbacked_size"""
NAMES = [*(f"kind-{kind}" for kind in KINDS.split()), "upsample_bilinear-small-dynamic-train", "cross_entropy-small"]
SIGNS_OF_WRAPPER = ("# AOT ID", "CppWrapperCodeCache")


def wrappers(script: Path, gpu: str | None) -> list[str]:
    """Run a script on the named mock, or on the real GPU for None, and return the lines of its wrappers."""
    with tempfile.TemporaryDirectory() as cache:
        settings = {"TORCHINDUCTOR_CACHE_DIR": cache, "TORCHINDUCTOR_COMPILE_THREADS": "1", "PYTHONHASHSEED": "0"}
        environment = {**os.environ, **settings, **startup.environment(Capture(gpu=gpu), os.environ)}
        done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
        texts = [path.read_text().replace(cache, "CACHE") for path in Path(cache).glob("??/*.py")]
    found = sorted(text for text in texts if any(sign in text for sign in SIGNS_OF_WRAPPER))
    if done.returncode or not found:
        raise RuntimeError(f"{script.stem} failed on {gpu or 'the GPU'}: {done.stderr[-1000:]}")
    return "".join(found).splitlines()


def compare(script: Path) -> None:
    try:
        mock, real = wrappers(script, "h100"), wrappers(script, None)
    except RuntimeError as error:
        print(error, flush=True)
        return
    changes = list(difflib.unified_diff(real, mock, "real", "mock", n=0, lineterm=""))
    print("\n".join([f"{script.stem}: {'differs' if changes else 'identical'}", *changes]), flush=True)


def main() -> None:
    programs = select(installed_compiler("h100", {}).release, full=True, files=(), patterns=NAMES)
    sources = {program.name: program.source for program in programs}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(int(sys.argv[1])) as pool:
        for name in NAMES:
            Path(folder, f"{name}.py").write_text(sources[name])
        list(pool.map(compare, [Path(folder, f"{name}.py") for name in NAMES]))


if __name__ == "__main__":
    main()
