"""What the proof of sameness sees through, and what it never takes for the same."""

# ruff: noqa: E501

import pytest
from values.compare.wrappers import edited, fixture, pointwise

from tritonlint.readers.frontends.readers import read_programs
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips
from tritonlint.values.compare.proof.graph_forms import have_one_form

FIRST_CALL = "triton_helpers.set_driver_to_gpu()\n"
HELPER = "@triton.jit\ndef f(x, y=2):\n    return x - y\n"


def is_proved(*texts):
    programs = [next(p for p in read_programs(Document("w.py", text), (), Skips()) if p.graph) for text in texts]
    return have_one_form(*programs)


def wrapper(body):
    """Makes a wrapper of a body for `pointwise`. What stands before `||` goes to the top of the kernel's module."""
    header, _, body = body.rpartition("|| ")
    return edited(pointwise(body.replace("\n", "; ")), FIRST_CALL, f"{FIRST_CALL}{header}\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from triton.language import sin as f || tmp5 = f(tmp0)", "tmp5 = tl_math.sin(tmp0)"),
        ("import triton.language as language || tmp5 = language.sum(tmp0, 0) + tmp1", "tmp5 = tmp1 + tmp0.sum(axis=0)"),
        (f"{HELPER}|| tmp5 = f(y=tmp0, x=tmp1)", "tmp5 = tmp1 - tmp0"),
        ("K = tl.constexpr(3) || tmp5 = tmp0 * K", "tmp5 = tmp0 * (1 + 2)"),
        ("a, b = [tmp0 * k for k in (1, 2)]; tmp5 = a - b", "tmp5 = tmp0 * 1 - tmp0 * 2"),
        ("tmp5 = tmp0\nfor i in tl.static_range(2):\n    tmp5 *= tmp1", "tmp5 = tmp0 * tmp1 * tmp1"),
        ("a = tmp0\nfor i in range(x0.sum()):\n    a += i\ntmp5 = a", "b = tmp0\nfor j in range(x0.sum()):\n    b += j\ntmp5 = b"),
        ("if xoffset > 9:\n    a = tmp0\nelse:\n    a = tmp1\ntmp5 = a", "tmp5 = tmp1\nif xoffset > 9:\n    tmp5 = tmp0"),
    ],
)  # fmt: skip
def test_spelling_does_not_matter(before, after):
    assert is_proved(wrapper(before), wrapper(after))


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("from triton.language import sin as f || tmp5 = f(tmp0)", "sin as", "cos as"),
        ("from triton.language import sin as cos || tmp5 = cos(tmp0)", "sin as cos", "cos"),
        ("from triton.language import float16 as T || tmp5 = tmp0.to(T)", "float16 as", "float32 as"),
        ("K = tl.constexpr(3) || tmp5 = tmp0 * K", "constexpr(3)", "constexpr(4)"),
        (f"{HELPER}|| tmp5 = f(tmp0)", "y=2", "y=3"),
        ("tmp5 = tmp0 * 0.0", "* 0.0", "* -0.0"),
        ("tmp5 = tmp0 * (x0 // 2)", "x0 // 2", "x0 / 2"),
        ("tmp5 = tl.maximum(tmp0, tmp1)", "tmp1)", "tmp1, tl.PropagateNan.ALL)"),
        ("tmp5 = tl.cumsum(tmp0, 0)", "tmp0, 0)", "tmp0, 0, True)"),
        ("tmp5 = tl.sort(tmp0)", "sort(tmp0", "sort(tmp0, descending=True"),
        ("tmp5 = tl.argmax(tmp0, 0) + tmp1", "tmp0, 0)", "tmp0, 0, False)"),
        (f"{HELPER}|| tmp5 = tl.associative_scan(tmp0, 0, f)", "x - y", "y - x"),
        ("tmp5 = tl.rand(1, x0)", "1, x0)", "1, x0, 7)"),
        ("tmp5 = tl.load(in_ptr0 + x2, x2 < 9, 1.0)", "9, 1.0", "9"),
        ("tmp5 = tl.load(in_ptr0 + tl.multiple_of(x2, 1), xmask)", "x2, 1)", "x2, 4)"),
        ("tmp5 = tmp0.to(tl.float16)", "tl.float16", "tl.float16, 'rtz'"),
        ("tmp5 = tmp0 + tmp1; tl.atomic_add(in_ptr1 + x0, tmp0, xmask)", "tmp0, xmask)", "tmp0, xmask, 'relaxed')"),
        ("tmp5 = tmp0; tl.device_assert(x0 < 45)", "x0 < 45", "x0 < 44"),
        ("tmp5 = tmp0\nif xoffset > 9:\n    tl.store(in_ptr0 + x2, tmp1, xmask)", "xoffset > 9", "xoffset > 8"),
        ("tmp5 = tmp0\nif xoffset > 9:\n    return", "xoffset > 9", "xoffset < 9"),
        ("tmp5 = tmp0 if XBLOCK > 64 else tmp1", "> 64", "> 128"),
        ("a = tmp0; b = tmp1\nfor i in range(3):\n    a += b\n    b *= 2\ntmp5 = a", "tmp5 = a", "tmp5 = b"),
        ("tmp5 = tmp0\nfor i in range(3):\n    tmp5 += i", "range(3)", "range(4)"),
        ("tmp5 = tmp0; n = 3\nwhile n > 0:\n    tmp5 += 1\n    n -= 1", "n -= 1", "n -= 2"),
        # These two are alike up to Triton 3.8, and differ in 3.9. Either may compile the fixture.
        ("tmp5 = tl.minimum(x0.to(tl.int8), 40) * 100", "x0.to(tl.int8), 40", "x0.to(tl.int8).to(tl.int32), 40"),
    ],
)  # fmt: skip
def test_an_edit_that_may_matter_blocks_the_proof(text, old, new):
    assert is_proved(wrapper(text), wrapper(f"{text}\npass"))
    assert not is_proved(wrapper(text), wrapper(edited(text, old, new)))


@pytest.mark.parametrize(
    "text", ["K = 3\nK += 1 || tmp5 = tmp0 * K", "K = 3\nK = K + 1 || tmp5 = tmp0 * K", "K = 3 || tmp5 = tl.mystery(K)"]
)
def test_what_is_not_understood_blocks_the_proof(text):
    assert not is_proved(wrapper(text), wrapper(edited(text, "K = 3", "K = 4")))


def test_a_kernel_that_is_not_understood_is_the_same_as_its_own_copy():
    text = pointwise("tmp5 = tl.mystery(tmp0)")
    assert is_proved(text, edited(text, "buf0", "buf7"))


@pytest.mark.parametrize("name", ["looped_reduction", "mm_template", "indirect", "dynamic", "block_pointers"])
def test_generated_kernels_are_understood(name):
    text = fixture(name)
    assert is_proved(text, edited(text, "    tl.store(", "    pass; tl.store("))
