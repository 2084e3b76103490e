"""Where wraps can cancel, the witness is a lane whose result is wrong."""

import numpy as np
import pytest
from plain_kernels import run, tensor

from tritonlint.rules import register_all
from tritonlint.rules.base.judge import judge

COUNT = 2**31 - 1024
KERNEL = "i = tl.program_id(0) * 1024 + tl.arange(0, 1024)\ntl.store(p + i, ({}).to(tl.int64))"


def issue_of(result):
    register_all()
    (issue,) = judge(run(KERNEL.format(result), grid=(COUNT // 1024,), p=tensor(COUNT, "i64"))).issues
    return issue


def window_size(at):
    start = 21 * (10 * at // 21)
    return (51 + start) // 10 - (21 + start) // 10


def test_the_witness_is_a_lane_where_the_wraps_do_not_cancel():
    issue = issue_of("(51 + 21 * (10 * i // 21)) // 10 - (21 + 21 * (10 * i // 21)) // 10")
    at = issue.witness["program"][0] * 1024 + issue.witness["lane"][0]
    assert (issue.severity, window_size(at)) == ("error", 3)
    assert window_size(np.array([at], np.int32))[0] != 3


def test_the_witness_is_a_program_where_a_clamp_does_not_hide_the_wrap():
    register_all()
    clamped = "tl.minimum(1073741824 * (i // 5 % 7), 9).to(tl.int64)"
    body = f"i = tl.program_id(0)\ntl.store(p + i, {clamped}, (i % 5 >= 2) & (i >= 35))"
    (issue,) = judge(run(body, grid=(70,), p=tensor(70, "i64"))).issues
    assert issue.severity == "error"
    assert (np.array(issue.witness["program"][:1], np.int32) // 5 % 7 * 1073741824)[0] < 9


@pytest.mark.parametrize("result", ["(4 * i + 2) // 2 - (4 * i) // 2", "(256 * i) % 256 + i"])
def test_wraps_that_cancel_in_every_lane_tried_are_only_a_warning(result):
    issue = issue_of(result)
    assert (issue.severity, "may cancel" in issue.message) == ("warning", True)
