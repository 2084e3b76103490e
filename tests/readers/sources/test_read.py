"""Every form of input gives the clean module's text, at the right lines and columns."""

from __future__ import annotations

import ast
import io
import os
import sys
import tracemalloc

import pytest
from paths import FIXTURES

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.read import read_path, read_stream, read_text
from tritonlint.results import Skip

RELEASES = sorted((FIXTURES / "releases").glob("torch-*"))
KERNEL = """\
def triton_poi_fused_neg_0(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
    x0 = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)

    tmp0 = tl.load(in_ptr0 + (x0), None)
"""
DEFINITIONS = f"""\
from ctypes import c_void_p, c_long
async_compile = AsyncCompile()
neg = async_compile.triton('neg', '''
import triton
@triton.jit
{KERNEL}''', device_str='cuda')
"""
CALL = """\
def call(args):
    arg0_1, = args
    neg.run(arg0_1, arg0_1, 64, stream=stream0)
    return (arg0_1, )
"""
WRAPPER = DEFINITIONS + CALL
UNDECODABLE = "cannot be decoded: it is neither UTF-8 text, nor UTF-16 with a byte order mark"
GLOG = "V0101 10:00:00.123000 4100 torch/_inductor/graph.py:90] [0/0] "
LOGGED = GLOG + "[__output_code] "
OLD_LOGGED = "[2024-01-01 10:00:00,123] [0/1] torch._inductor.graph.__output_code: [DEBUG] "


def prefixed(prefix: str, text: str) -> str:
    return "".join(prefix + line for line in text.splitlines(True))


def read(text: str, name: str = "a.log") -> list:
    return list(read_text(text, name))


def load_position(document: Document) -> tuple[int, int]:
    """Return the line and column, in the file, of the document's first `tl.load`."""
    before = document.text[: document.text.index("tl.load")].split("\n")
    return document.locate(len(before), len(before[-1]) + 1)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_real_wrappers_survive_every_route(release):
    files = sorted(release.glob("*.py"))
    assert files
    for file in files:
        source = file.read_text()
        assert list(read_path(str(file))) == [Document(str(file), source)]
        for text in (prefixed(LOGGED, "Output code: \n" + source), f"It's this:\n{source}\nWhy won't it run?"):
            assert [document.text.strip() for document in read(text)] == [source.strip()], file


@pytest.mark.parametrize("name", ["a.py", "-"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_and_line_ends(name, newline, encoding):
    (document,) = read_stream(io.BytesIO(WRAPPER.replace("\n", newline).encode(encoding)), name)
    assert (document.text, load_position(document), document.excerpt) == (WRAPPER, (9, 12), False)


@pytest.mark.parametrize("name", ["a.py", "a.log", "-"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_what_cannot_be_decoded_is_named(name, encoding):
    assert list(read_stream(io.BytesIO(WRAPPER.encode(encoding)), name)) == [Skip(name, UNDECODABLE)]


def test_invalid_bytes_and_trailing_zeros():
    (document,) = read_stream(io.BytesIO(b"# caf\xe9\n" + WRAPPER.encode() + b"\0\0"), "a.py")
    assert document.text == f"# caf\ufffd\n{WRAPPER}  "


def test_lone_cr_among_lf_stays_on_its_line():
    (document,) = read(WRAPPER.replace("\n    tmp0", "\n    y = 1\r    tmp0"), "a.py")
    assert load_position(document) == (9, 22)


@pytest.mark.parametrize("name", ["a.log", "a.py"])
@pytest.mark.parametrize("opening", ["Output code: \n", "\n"])
@pytest.mark.parametrize(
    "prefix",
    [
        LOGGED,
        OLD_LOGGED,
        "[rank3]:" + LOGGED,
        "> " + LOGGED,
        "# " + LOGGED,
        "\x1b[1;36m(Worker rank=0 pid=29)\x1b[0;0m " + LOGGED,
        GLOG + "\x1b[2m[__output_code]\x1b[0m ",
        " 10%|#   |\r 20%|##  |" + LOGGED,
        "",
        "> ",
        "# ",
        "    ",
        "(Actor pid=7) ",
        "2024-01-01T10:00:00.1234567Z ",
        "some unknown logger 12:00 :: ",
    ],
)
def test_log_prefixes(prefix, opening, name):
    (document,) = read("epoch 1: it's slow\n" + prefixed(prefix, opening + WRAPPER) + "epoch 2 isn't\n", name)
    assert ast.dump(ast.parse(document.text)) == ast.dump(ast.parse(WRAPPER))
    assert (load_position(document), document.excerpt) == ((11, len(prefix) + 12), False)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (LOGGED, LOGGED.replace("4100", "4200")),
        (LOGGED, LOGGED.replace("0/0", "1/0")),
        ("[rank0]:" + OLD_LOGGED, "[rank1]:" + OLD_LOGGED),
        ("0: " + OLD_LOGGED, "1: " + OLD_LOGGED),
    ],
)
def test_interleaved_writers(first, second):
    other = WRAPPER.replace("64", "32")
    pairs = zip(WRAPPER.splitlines(), other.splitlines(), strict=True)
    documents = read("".join(f"{first}{a}\nloss is 0.1\n{second}{b}\n" for a, b in pairs))
    assert [document.text for document in documents] == [WRAPPER, other]
    assert [load_position(document) for document in documents] == [(25, len(first) + 12), (27, len(second) + 12)]


@pytest.mark.parametrize("prefix", [LOGGED, ""])
@pytest.mark.parametrize("between", ["Output code written to: /tmp/c.py\n", "Output code: \n", ""])
def test_modules_in_a_row(prefix, between):
    assert [document.text for document in read(prefixed(prefix, WRAPPER + between + WRAPPER))] == [WRAPPER] * 2


def test_trace_reads_only_the_output_code_payload():
    record = GLOG + '{"%s": {}, "has_payload": "0f"}\n' + prefixed("\t", WRAPPER)
    (document,) = read(record % "artifact" + record % "inductor_output_code" + GLOG + '{"str": ["a", 1]}\n')
    assert (document.text, load_position(document)) == (WRAPPER, (25, 13))


@pytest.mark.parametrize("prefix", ["", "   ", "> ", "> > "])
@pytest.mark.parametrize("fence", ["```", "~~~~"])
def test_markdown(prefix, fence):
    (document,) = read("# It's broken\n" + prefixed(prefix, f"{fence}python\n{WRAPPER}{fence}\n") + "Why?", "a.md")
    assert (document.text, load_position(document)) == (WRAPPER, (11, len(prefix) + 12))


@pytest.mark.parametrize(
    "prose",
    [
        "if it's so, then:",
        "import errors don't matter",
        "N=1 isn't enough either",
        "    and that's it",
        "'quoted' words",
    ],
)
def test_prose_is_cut_off(prose):
    (document,) = read(f"import torch\nx = torch.ones(3)\n\nIt gives\n{WRAPPER}\n{prose}\n")
    assert (document.text, load_position(document)) == (WRAPPER, (13, 12))


def test_remark_between_kernels_and_call():
    (document,) = read(f"See:\n{DEFINITIONS}and it's launched by\n{CALL}")
    assert (document.text, document.locate(11, 1)) == (WRAPPER, (13, 1))


@pytest.mark.parametrize("quote", ['"""', r"\"\"\"", r"\'\'\'"])
def test_docstring_in_a_user_kernel_is_not_prose(quote):
    wrapper = WRAPPER.replace("    x0 =", f"    {quote}\n    Negates each element.\n    {quote}\n    x0 =")
    assert [document.text for document in read(f"See:\n{wrapper}Any idea?")] == [wrapper]


def test_kernel_string_that_never_ends():
    cut_off = DEFINITIONS[: DEFINITIONS.rindex("'''")]
    assert [document.text for document in read(f"See:\n{cut_off}That's all I've got\n")] == [cut_off]


@pytest.mark.parametrize("prefix", ["", "E       ", "[rank0]: ", GLOG.replace("V", "E")])
@pytest.mark.parametrize("after_position", ["\n", ""])
def test_traceback(prefix, after_position):
    frames = "  File \"c.py\", line 3, in <module>\n    neg = async_compile.triton('neg', '''\n"
    error = f"CompilationError: at 4:11:{after_position}{KERNEL}           ^\nNameError('x0 is not defined')\n"
    (document,) = read(prefixed(prefix, frames + error))
    assert (ast.dump(ast.parse(document.text)), document.excerpt) == (ast.dump(ast.parse(KERNEL)), True)
    assert load_position(document) == (6 + len(after_position), len(prefix) + 12)


def test_traceback_without_the_kernels_start_is_named():
    (skipped,) = read("CompilationError: at 40:11:\n" + KERNEL.partition("\n")[2] + "           ^\n")
    assert skipped.reason == "the traceback at line 2 shows a kernel's last lines without its start"


@pytest.mark.parametrize(
    "text",
    [
        "import triton\n@triton.jit\n" + KERNEL,
        "import triton\n@triton.jit\n" + KERNEL.replace("triton_poi_fused_neg_0", "renamed"),
        "import torch\ncpp_fused_0 = async_compile.cpp_pybinding(['float*'], r'''\nvoid kernel() {}\n''')\n",
        "import torch\nentry = CppWrapperCodeCache.load_pybinding(['x'], source)\n",
    ],
)
def test_other_generated_files(text):
    assert read(text, "a.py") == [Document("a.py", text)]


@pytest.mark.parametrize("name", ["a.py", "a.md"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "def call(args):\n    return args\n",
        "import torch\nasync_compile = AsyncCompile()\ndef f():\n    pass\n",
    ],
)
def test_unrelated_text_gives_nothing(text, name):
    assert read(text, name) == []


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "junk.py").write_bytes(bytes(range(256)) * 9)
    os.mkfifo(tmp_path / "pipe.py")
    reasons = [result.reason for name in ("junk", "pipe", "gone") for result in read_path(f"{tmp_path}/{name}.py")]
    assert reasons == [
        UNDECODABLE,
        "cannot be read: not a regular file",
        "cannot be read: No such file or directory",
    ]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(WRAPPER.encode())))
    assert [(document.path, document.text) for document in read_path("-")] == [("-", WRAPPER)]


@pytest.mark.parametrize("limit", ["MAX_MODULE_CHARACTERS", "MAX_MODULE_LINES"])
@pytest.mark.parametrize(("prefix", "name"), [("", "a.py"), (LOGGED, "a.log")])
def test_module_past_the_limit(monkeypatch, limit, prefix, name):
    monkeypatch.setattr(limits, limit, 1000)
    (skipped,) = read(prefixed(prefix, WRAPPER + "x = 1\n" * 1000), name)
    assert "the module at line 1 is past the limit" in skipped.reason


def test_long_line_costs_only_itself():
    document, skipped = read("x" * (limits.MAX_LINE_CHARACTERS * 2) + "\n" + prefixed(LOGGED, WRAPPER))
    assert skipped.reason.endswith("the first is line 1")
    assert load_position(document) == (10, len(LOGGED) + 12)


def test_too_many_open_streams(monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPEN_STREAMS", 1)
    results = read(prefixed("[rank0]:" + LOGGED, DEFINITIONS) + prefixed("[rank1]:" + LOGGED, DEFINITIONS))
    assert [type(result) for result in results] == [Document, Skip, Document]


def test_large_log_is_streamed(tmp_path):
    noise = f"{GLOG}step 1, loss 0.25\n" * 200_000
    (tmp_path / "a.log").write_text(noise + prefixed(LOGGED, WRAPPER) + noise)
    tracemalloc.start()
    (document,) = read_path(str(tmp_path / "a.log"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert load_position(document) == (200_009, len(LOGGED) + 12)
    assert peak < len(noise) / 2


def test_hand_written_triton_loses_its_stray_control_characters():
    (document,) = read("import triton\n@triton.jit\ndef k(p):\r \n    pass\n\0\0", "a.py")
    assert (document.language, document.text) == ("triton", "import triton\n@triton.jit\ndef k(p):  \n    pass\n  ")
