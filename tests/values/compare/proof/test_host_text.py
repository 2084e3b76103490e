"""The proof must be blocked by any edit of one token that can change what a wrapper does."""

import random
import re
from collections import Counter

import pytest
from paths import FIXTURES
from values.compare.wrappers import edited, fixture

from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.recognise import language_of
from tritonlint.values.compare.proof.graph_forms import have_one_form
from tritonlint.values.compare.wrappers import WrapperText

PYTHON = [f"releases/torch-2.14.1/{name}.py" for name in ("in_place", "dynamic", "cond", "partitions", "unbacked")]
CPP = [
    "cpp/torch-2.14.1/scorer.wrapper.cpp",
    "cpp/torch-2.16.0/custom_operators.jit.py",
    "cpp/torch-2.11.0/library_calls.wrapper.cpp",
]
# What runs at each call: the functions of the host, and the tables and launchers of the C++.
RUNNING = re.compile(
    r"(?ms)^ *def (?:call|partition_\d+)\(.*?^ *return \(.*?$|^static inline[^\n]*call_triton.*?^}"
    r"|^void (?:AOTInductorModel::run_impl|inductor_entry_impl)\(.*?^}|^ *constants_info_\[\d+\].*?$"
)
INERT = re.compile(r"#.*|//.*|/\*(?s:.*?)\*/|R\"TRITON\((?s:.*?)\)TRITON\"|'input'|'torch\.ops\.[\w.]+'|\"/tmp/[\w/]*/")
TOKEN = re.compile(r"\w+|[^\w\s]")


def program_of(text):
    program, skips = WrapperText(Document("wrapper", text, language=language_of(text)), ()).read()
    return None if skips else program


def is_proved(before, after):
    old, new = program_of(before), program_of(after)
    return bool(new) and have_one_form(old, new)


def one_token_edits(text, count):
    """Yields the text with one token of its running code dropped or replaced by a neighbour of its kind."""
    blanked = INERT.sub(lambda found: " " * len(found[0]), text)
    tokens = [token for part in RUNNING.finditer(blanked) for token in TOKEN.finditer(blanked, *part.span())]
    dice = random.Random(0)
    for at in dice.sample(range(len(tokens)), count):
        token = tokens[at]
        near = {
            other[0]
            for other in tokens[max(at - 60, 0) : at + 60]
            if other[0].isidentifier() == token[0].isidentifier()
        }
        new = str(int(token[0]) + 1) if token[0].isdigit() else dice.choice(sorted(near - {token[0]} | {""}))
        yield token, text[: token.start()] + new + text[token.end() :]


@pytest.mark.parametrize("path", PYTHON + CPP)
def test_no_edit_of_one_token_of_the_host_is_proved_the_same(path):
    text = (FIXTURES / path).read_text()
    assert is_proved(text, f"{text}\n")
    before, outcomes = program_of(text), Counter()
    for token, after in one_token_edits(text, 40):
        program = program_of(after)
        outcomes[program is not None] += 1
        assert not (program and have_one_form(before, program)), after[token.start() - 60 : token.end() + 60]
    assert outcomes[True] > 10


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("empty_strided_cuda = torch._C._dynamo.guards._empty_strided_cuda", "empty_strided_cuda = torch.zeros"),
        ("import _cuda_getCurrentRawStream as", "import _cuda_getDevice as"),
        ("assert_size_stride_grouped = torch._C._dynamo.guards.", "assert_size_stride_grouped = torch.mine."),
        ("call = runner.call", "call = runner.recursively_apply_fns"),
        ("async_compile.triton('triton_poi_fused_mul_sub_tanh_0'", "async_compile.triton('another'"),
        ("triton_helpers.set_driver_to_gpu()", "triton_helpers.set_driver_to_cpu()"),
        ("triton_helpers.set_driver_to_gpu()", "libdevice.tanh = libdevice.sinh"),
        ("'mutated_arg_names': []", "'mutated_arg_names': ['in_ptr0']"),
        ("'enable_fp_fusion': True", "'enable_fp_fusion': False"),
        ("'assert_indirect_indexing': True", "'assert_indirect_indexing': False"),
        ("'grid_type'", "'some_future_option': 1, 'grid_type'"),
        ("index=0,", "index=1,"),
        ("@triton.jit", "@triton.jit(debug=True)"),
        ("        return (buf0, )", "        assert_size_stride(buf0, (210, 45), (1, 210))\n        return (buf0, )"),
        ("(1, ), device='cuda:0'", "(1, ), device='cuda:1'"),
    ],
)
def test_an_edit_around_the_call_blocks_the_proof(old, new):
    assert not is_proved(fixture("pointwise"), edited(fixture("pointwise"), old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import math\n", ""),
        ("raw_stream0", "stream0"),
        ("out_ptr0", "out_ptr3"),
        ("_tanh_0", "_tanh_7"),
        ("'num_load': 2", "'num_load': 3"),
        ("times=10", "times=20"),
        ("        return (buf0, )", "        assert_size_stride(buf0, (210, 45), (45, 1))\n        return (buf0, )"),
    ],
)
def test_what_is_known_to_change_nothing_does_not(old, new):
    assert is_proved(fixture("pointwise"), edited(fixture("pointwise"), old, new))
