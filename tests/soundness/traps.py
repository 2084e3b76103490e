"""Kernels written against particular steps in the engine's reasoning. Each has 4 programs and a buffer of 16."""

import textwrap

from soundness.cases import Buffer, Case

TRAPS = {
    "magnitudes of floats are compared": """
        a = tl.abs((lane - 7).to(tl.float32) * 0.1)
        b = tl.abs((pid - 2).to(tl.float32) * 0.3)
        tl.load(in_ptr0 + (lane + 16), a < b)
    """,
    "a loop bound wraps from below": """
        for k in range(0, 5 - 1431655765 * pid * (pid == 3)):
            tl.load(in_ptr0 + (k + 11), k < 100)
    """,
    "only rounds that a wrap adds are live": """
        for k in range(0, 5 - 1431655765 * pid * (pid == 3)):
            tl.load(in_ptr0 + (k + 11), k > 4)
    """,
    "only rounds far past the exact count are live": """
        for k in range(0, 5 - 1431655760 * pid * (pid == 3)):
            tl.load(in_ptr0 + k, k > 17)
    """,
    "a loop starts from a wrapped value": """
        for k in range(1431655764 * pid * (pid == 3), 5):
            tl.load(in_ptr0 + k, k < 100)
    """,
    "the step is a keyword": """
        for k in tl.range(0, 16, step=8):
            tl.load(in_ptr0 + (k + lane))
    """,
    "a pointer leaves a loop whose step is a keyword": """
        p = in_ptr0 + 17
        for k in tl.range(0, 8, step=8):
            p += -1
        tl.load(p)
    """,
    "a counter hides an earlier name": """
        k = 16
        for k in range(0, 4):
            pid += 1
        tl.load(in_ptr0 + k)
    """,
    "nested loops step one pointer": """
        p = in_ptr0 + 0
        for i in range(0, 4):
            for j in range(0, i + pid):
                tl.load(p)
                p += 1
    """,
    "a step is taken in some rounds only": """
        at = 19
        for k in range(0, 4):
            if k < pid:
                at -= 1
        tl.load(in_ptr0 + at)
    """,
    "a loop that may not run sets an index": """
        at = 16
        for k in range(0, pid):
            at = k
        tl.load(in_ptr0 + at)
    """,
    "an assert stands in a loop that may not run": """
        at = pid + 14
        for k in range(pid, 2):
            tl.device_assert(at < 16, "")
        tl.load(in_ptr0 + at)
    """,
    "a while loop steps an index": """
        at = 0
        while at < 17:
            tl.load(in_ptr0 + at)
            at += 4
    """,
    "a carried index wraps": """
        at = 1
        for k in range(0, 3):
            at = at * 2
        tmp0 = at + 2147483641
        tl.load(in_ptr0 + tl.abs(tmp0 % 15))
    """,
    "two values swap in a loop": """
        a = 0
        b = 16
        for k in range(0, pid):
            c = a
            a = b
            b = c
        tl.load(in_ptr0 + a)
    """,
    "a product of an argument is fused with a sum": """
        tl.load(in_ptr0 + tl.floor(s0.to(tl.float32) * 0.7 - 7.0).to(tl.int32))
    """,
    "a count past 2^24 rounds up": """
        tl.load(in_ptr0 + ((lane + 33554424).to(tl.float32).to(tl.int32) - 33554416))
    """,
    "a negative index meets an unsigned count": """
        n = 3000000000
        tl.load(in_ptr0 + (lane + 12), (3 - lane) > n)
    """,
    "the least integer has no magnitude": """
        tl.load(in_ptr0 + tl.minimum(tl.abs(lane - 2147483647 - 1), 15))
    """,
    "a stored value wraps in every lane": """
        tl.store(in_ptr0 + lane, (119304647 * (lane + 26)).to(tl.int64))
    """,
    "a truncated remainder follows a floored one": """
        floored = triton_helpers.remainder_integer(lane - 1, 4)
        tl.load(in_ptr0 + ((lane - 1) % 4), floored >= lane - 4)
    """,
    "one block lies along both axes": """
        tl.load(in_ptr0 + (lane[:, None] - lane[None, :] + 9), lane[:, None] < 8)
    """,
}


def case_of(name):
    body = ["pid = tl.program_id(0)", "lane = tl.arange(0, 8)", *textwrap.dedent(TRAPS[name]).strip().splitlines()]
    sizes = {"example": {"s0": 10}, "guards": ["10 <= s0", "s0 <= 10"]} if "s0" in TRAPS[name] else {}
    return Case("template", body, buffers={"in_ptr0": Buffer("fp32", "16")}, fixed_grid=4, **sizes)
