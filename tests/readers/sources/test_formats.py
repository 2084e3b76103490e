"""Input that is not plain text is read, or named as skipped. None is passed over."""

import gzip
import io
import json
import lzma
import pickle
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from commands import invoke, json_of
from paths import FIXTURES

from tritonlint.readers.sources import limits

CASE = FIXTURES / "faults/out-of-bounds/short-buffer"
FAULTY = (CASE / "faulty.py").read_text()
PREFIX = "V0101 10:00:00.123000 4100 torch/_inductor/graph.py:90] [0/0] [__output_code] "
LOG = [PREFIX + line for line in f"Output code: \n{FAULTY}".splitlines(True)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notebook(source=("f(x)",), text=(), picture="AAAA", **options):
    outputs = [
        {"output_type": "display_data", "data": {"image/png": picture}},
        {"name": "stderr", "output_type": "stream", "text": text},
    ]
    return json.dumps(
        {"cells": [{"cell_type": "code", "outputs": outputs, "source": source}], "nbformat": 4}, **options
    )


def docker(lines):
    """Return a log as Docker's json-file driver writes it: a long line in pieces, with the other stream between."""
    records = []
    for line in lines:
        for at in range(0, len(line), 16384):
            records += [{"log": line[at : at + 16384], "stream": "stderr"}, {"log": "step 1\n", "stream": "stdout"}]
    texts = (json.dumps({**record, "time": "2025-01-01T00:00:00Z"}, separators=(",", ":")) for record in records)
    return "".join(text.replace("<", "\\u003c") + "\n" for text in texts)


LONG_LOG = [line.replace("'no_x_dim'", f"'padding': '{'p' * 40_000}', 'no_x_dim'") for line in LOG]
FORMS = {
    "output.ipynb": notebook(text=LOG, indent=1),
    "cell.ipynb": notebook(source=FAULTY.splitlines(True), indent=1),
    "one-line.ipynb": notebook(text="".join(LOG)),
    "picture.ipynb": notebook(text=LOG, picture="A" * (limits.MAX_LINE_CHARACTERS + 1), indent=1),
    "pasted.md": f"My notebook:\n```json\n{notebook(text=LOG, indent=1)}\n```\n",
    "crlf.ipynb": notebook(text=[line.replace("\n", "\r\n") for line in LOG], indent=1).replace("\n", "\r\n"),
    "abc-json.log": docker(LOG),
    "long-json.log": docker(LONG_LOG),
    "records.jsonl": "".join(json.dumps({"level": "DEBUG", "line": line.rstrip("\n")}) + "\n" for line in LOG),
    "one-record.log": "started\n" + json.dumps({"message": f"Output code: \n{FAULTY}"}) + "\n",
    "settings-first.log": json.dumps({"lr": 0.1, "layers": [1, 2]}, indent=2) + "\n" + "".join(LOG),
    "plain.log": "".join(LOG),
}


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_finding_on_its_line_of_the_file(name, suffix):
    data = FORMS[name].encode()
    Path(name + suffix).write_bytes(gzip.compress(data, 1) if suffix else data)
    report = json_of(".")
    (finding,) = report["findings"]
    assert (finding["rule"], report["skipped"], report["summary"]["launches"]) == ("out-of-bounds", [], 1)
    assert FORMS[name].split("\n")[finding["line"] - 1][finding["column"] - 1 :].startswith("tl.store(")


def test_gzip_on_standard_input():
    assert invoke("-", stdin=gzip.compress("".join(LOG).encode())).exit_code == 1


def test_a_gzip_that_is_cut_short_keeps_what_it_holds():
    Path("run.log.gz").write_bytes(gzip.compress("".join(LOG + LOG).encode(), 0)[:-2000])
    report = json_of("run.log.gz")
    assert report["findings"]
    assert "damaged or cut short" in report["skipped"][-1]["reason"]


def test_a_gzip_is_unpacked_only_to_its_limit():
    Path("run.log.gz").write_bytes(gzip.compress("".join(LOG).encode() + b"step 1\n" * 8_000_000))
    report = json_of("run.log.gz")
    assert report["findings"]
    assert "more than 200 times its size" in report["skipped"][0]["reason"]


def test_a_notebook_that_is_cut_off_says_so():
    text = FORMS["one-line.ipynb"]
    Path("cut.ipynb").write_text(text[: len(text) // 2])
    assert "JSON strings that are damaged" in json_of("cut.ipynb")["skipped"][0]["reason"]


def zipped(name, text=FAULTY):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return data.getvalue()


def tarred(mode, path):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=mode) as archive:
        archive.add(path, "a")
    return data.getvalue()


HOLDING_CODE = {
    "model.pt2": zipped("model/data/aotinductor/model/a.wrapper.cpp"),
    "saved.pt": zipped("archive/data.pkl"),
    "c2a.wrapper.so": b"\x7fELF",
    "cache.tar": tarred("w", CASE),
    "cache.tar.gz": tarred("w:gz", CASE),
    "compiled.pkl": pickle.dumps({"source": FAULTY}),
    "run.log.xz": lzma.compress("".join(LOG).encode()),
}


@pytest.mark.parametrize("name", HOLDING_CODE)
def test_what_holds_code_and_is_not_read_is_named(name):
    shutil.copy(CASE / "fixed.py", ".")
    Path(name).write_bytes(HOLDING_CODE[name])
    assert [name in skip["path"] for skip in json_of(".")["skipped"]] == [True]
    assert invoke("--strict", ".").exit_code == 1


def test_weights_and_data_are_not_reported_as_skipped():
    shutil.copy(CASE / "fixed.py", ".")
    Path("weights.pt").write_bytes(zipped("archive/data.pkl", "weight"))
    Path("state.pkl").write_bytes(pickle.dumps([1, 2]))
    Path("images.gz").write_bytes(gzip.compress(b"\0" * 999))
    Path("zeros.bin").write_bytes(b"\0" * 999)
    Path("docs.tar.gz").write_bytes(tarred("w:gz", FIXTURES / "README.md"))
    assert invoke("--strict", ".").exit_code == 0


def test_the_headers_of_artifacts_are_those_that_torch_writes():
    script = """
import importlib.util, pathlib, re, runpy
torch = pathlib.Path(importlib.util.find_spec("torch").origin).parent
module = runpy.run_path(torch / "utils/_appending_byte_serializer.py")
headers = re.findall(r'bytes\\("(\\w+Artifact)"', (torch / "_inductor/standalone_compile.py").read_text())
for name, start in {"keyed": b"k" * 32, **{header: header.encode() for header in headers}}.items():
    writer = module["BytesWriter"]()
    writer.write_bytes(start)
    writer.write_str("key")
    pathlib.Path(name).write_bytes(writer.to_bytes())
bundle = module["AppendingByteSerializer"](serialize_fn=module["BytesWriter"].write_str)
bundle.append("inductor")
pathlib.Path("bundle").write_bytes(bundle.to_bytes())
"""
    if subprocess.run([sys.executable, "-c", script], capture_output=True).returncode:
        pytest.skip("needs torch 2.8 or later")
    assert {Path(skip["path"]).name for skip in json_of(".")["skipped"]} == {file.name for file in Path().iterdir()}


def test_an_entry_stands_in_for_its_missing_wrapper():
    cache = FIXTURES / "caches/dynamic-overflow-2.11.0"
    shutil.copytree(cache / "fxgraph", "restored/fxgraph")
    (whole,), (restored,) = json_of(cache)["findings"], json_of("restored")["findings"]
    assert "fxgraph" in restored["path"]
    assert [restored[key] for key in ("line", "message", "user_source")] == [
        whole[key] for key in ("line", "message", "user_source")
    ]


def test_hand_written_triton_is_read_only_by_name():
    Path("own.py").write_text(
        "import triton\nimport triton.language as tl\n@triton.jit\ndef k(p):\n    tl.store(p, 1)\n"
    )
    assert (invoke(".").exit_code, json_of("own.py")["summary"]["kernels"]) == (2, 1)
