"""A log gives the same crash in each of the forms in which people keep one."""

import gzip
import json
import re

import pytest
from paths import FIXTURES

import tritonlint

LOG = (FIXTURES / "crashes/wrong_strides/crash.log").read_text()
OTHER = (FIXTURES / "crashes/out_of_memory/crash.log").read_text()


def prefixed(prefix, text=LOG):
    return [prefix + line for line in text.splitlines(keepends=True)]


FORMS = {
    "torchrun": "".join(prefixed("[rank1]: ")).encode(),
    "vllm": "".join(prefixed("\x1b[1;36m(EngineCore pid=7)\x1b[0;0m ERROR 01-02 10:00:00 [core.py:9] ")).encode(),
    "eight ranks": "".join(map("".join, zip(*(prefixed(f"[rank{at}]: ") for at in range(8)), strict=True))).encode(),
    "quoted in an issue": ("It crashes:\n```\n" + "".join(prefixed("> ")) + "```\nAny idea?\n").encode(),
    "windows": LOG.replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(LOG.encode()),
    "docker": "".join(json.dumps({"log": line, "stream": "stderr"}) + "\n" for line in prefixed("")).encode(),
    "after a long run": ("step 1, loss 0.5\n" * 100_000 + LOG + "done\n" * 100_000).encode(),
    "ipython": re.sub(
        r'File "(.*/cache/.*)", line (\d+), in call\n', r"File \1:\2, in call(args)\n--> \2", LOG
    ).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_crash_with_its_details(form, tmp_path):
    (tmp_path / "log").write_bytes(FORMS[form])
    (crash,), (plain,) = tritonlint.lint_paths(tmp_path / "log").crashes, tritonlint.lint_source(LOG).crashes
    assert (crash.headline, crash.details) == (plain.headline, plain.details)
    assert {"operator", "statement", "caller"} <= crash.details.keys()


def test_ranks_that_interleave_keep_their_own_tracebacks():
    first, second = prefixed("[rank0]: "), prefixed("[rank1]: ", OTHER)
    lines = [line for pair in zip(first, second, strict=False) for line in pair]
    shared = len(lines) // 2
    crashes = tritonlint.lint_source("".join(lines + first[shared:] + second[shared:])).crashes
    statements = {crash.kind: crash.details["statement"].partition("(")[0] for crash in crashes}
    assert statements == {"size-assert": "assert_size_stride", "out-of-memory": "buf0 = empty_strided_cuda"}


def test_an_assert_is_found_behind_a_progress_bar_and_hides_the_errors_that_follow():
    log = (
        " 10%|#   | 1/10\r 20%|##  | 2/10unknown:0: unknown: block: [0,0,0], thread: [1,0,0] "
        "Assertion `index out of bounds: 0 <= tmp4 < 50` failed.\n"
        "RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm`\n"
        "  what():  CUDA error: device-side assert triggered\n"
    )
    assert [crash.details["limit"] for crash in tritonlint.lint_source(log).crashes] == ["50"]


def test_endless_different_asserts_are_cut_off():
    log = "".join(f"Assertion `index out of bounds: tmp{at} < 5` failed.\n" for at in range(500))
    assert len(tritonlint.lint_source(log).crashes) == 20
