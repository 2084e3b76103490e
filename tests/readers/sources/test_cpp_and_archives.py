"""C++ wrappers are found in packages, caches and logs, and wrappers in compiled artifacts."""

import io
import json
import pickle
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from archives import MODEL, bundle, package, standalone
from commands import invoke, json_of
from paths import FIXTURES

from tritonlint.readers.sources import limits
from tritonlint.readers.sources.artifacts import read_artifact
from tritonlint.readers.sources.document import Document
from tritonlint.readers.sources.packages import read_package

CORRECT = (FIXTURES / "cpp/torch-2.11.0/tiled.wrapper.cpp").read_text()
FAULTY = CORRECT.replace("{300L, 520L}", "{299L, 520L}")
MODULE = (FIXTURES / "cpp/torch-2.11.0/scorer.jit.py").read_text().replace("rand_strided((52, )", "rand_strided((50, )")
LAZY_MODULE = re.sub(
    r"\{\d+L, \d+L\};", "{2L, 2L};", (FIXTURES / "cpp/torch-2.14.1/repeated.jit.py").read_text(), count=1
)
OVERFLOWING = FIXTURES / "caches/dynamic-overflow-2.11.0"
ENTRY = next(OVERFLOWING.glob("fxgraph/*/*/*")).read_bytes()
WRAPPER = f"{MODEL}/c.wrapper.cpp"
GLOG = "V0101 10:00:00.123000 4100 torch/_inductor/graph.py:90] "


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(True))


def logged(text):
    return "epoch 1\n" + prefixed(f"{GLOG}[0/0] [__output_code] ", f"Output code: \n{text}") + "epoch 2\n"


def reasons(*arguments):
    return [skip["reason"] for skip in json_of(*arguments)["skipped"]]


TRACED = json.dumps({"graph_dump": {"name": "inductor_aot_wrapper_code", "type": "cpp"}, "has_payload": "00"})
FORMS = {
    "model.wrapper.cpp": FAULTY,
    "renamed.cpp": FAULTY,
    "output_code.cpp": FAULTY,
    "crlf.wrapper.cpp": FAULTY.replace("\n", "\r\n"),
    "accents.wrapper.cpp": FAULTY.replace("// Topologically", "// é→ Topologically").replace("Input 0", "Entrée 0"),
    "saved.txt": FAULTY,
    "issue.md": f"It crashes:\n\n```cpp\n{FAULTY[FAULTY.index('template <') :]}```\nAny idea?\n",
    "quoted.md": "You wrote:\n" + prefixed("> ", FAULTY),
    "exported.log": logged(FAULTY),
    "trace.log": f"{GLOG}{TRACED}\n" + prefixed("\t", FAULTY),
    "module.py": MODULE,
    "module.log": logged(MODULE),
    "module.md": f"See:\n```python\n{MODULE}```\n",
    "lazy.log": logged(LAZY_MODULE),
    "lazy.md": f"See:\n```python\n{LAZY_MODULE}```\n",
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_finding_on_its_line(name):
    Path(name).write_bytes(FORMS[name].encode())
    report = json_of(".")
    finding = next(finding for finding in report["findings"] if finding["rule"] == "out-of-bounds")
    assert report["skipped"] == []
    assert FORMS[name].split("\n")[finding["line"] - 1][finding["column"] - 1 :].startswith(("tl.store(", "tl.load("))


def test_a_wrapper_in_utf_16_or_on_standard_input():
    Path("model.wrapper.cpp").write_bytes(FAULTY.encode("utf-16"))
    assert invoke(".").exit_code == invoke("-", stdin=FAULTY).exit_code == 1


def test_other_cpp_is_not_reported_as_skipped():
    Path("model.wrapper.cpp").write_text(CORRECT)
    Path("main.cpp").write_text("int main() {}\n")
    Path("c.kernel.cpp").write_text('#include <torch/csrc/inductor/cpp_prefix.h>\nextern "C" void kernel() {}\n')
    assert invoke("--strict", ".").exit_code == 0


def test_a_modules_copy_of_its_cpp_counts_once():
    for name, text in {"ab/cab.py": MODULE, "cd/ccd.main.cpp": MODULE.split("r'''")[1].split("'''")[0]}.items():
        Path(name).parent.mkdir()
        Path(name).write_text(text)
    assert (json_of(".")["summary"]["launches"], reasons(".")) == (2, [])
    Path("ab/cab.py").unlink()
    assert "whose source is missing" in reasons(".")[0]


def test_a_kernel_beside_its_wrapper_has_its_finding_in_its_own_file():
    shutil.copytree(FIXTURES / "cpp/torch-2.7.1/dynamic_scorer", "cache")
    kernel = next(file for file in Path("cache").glob("??/*.py") if "silu" in file.read_text())
    kernel.write_text(text := kernel.read_text().replace("in_ptr0 + (x0)", "in_ptr0 + (x0 + 1)"))
    finding = next(finding for finding in json_of("cache/model")["findings"] if finding["rule"] == "out-of-bounds")
    assert Path(finding["path"]) == kernel and "x0 + 1" in text.split("\n")[finding["line"] - 1]


def test_two_kernels_of_one_name_are_not_guessed_between():
    shutil.copytree(FIXTURES / "cpp/torch-2.7.1/dynamic_scorer", "cache")
    kernel = next(Path("cache").glob("??/*.py"))
    kernel.with_name("cother.py").write_text(kernel.read_text().replace("tl.load(", "tl.load(1 + "))
    assert any("2 kernels called" in reason for reason in reasons("cache/model"))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_each_model_of_a_package_is_read_under_its_members_name(method):
    members = {WRAPPER: CORRECT, f"{MODEL}2/c.wrapper.cpp": FAULTY, f"{MODEL}/c.kernel.cpp": "", f"{MODEL}/c.so": ""}
    Path("both.pt2").write_bytes(package(members, method))
    report = json_of(".")
    (finding,) = report["findings"]
    assert finding["path"].endswith(f"both.pt2/{MODEL}2/c.wrapper.cpp")
    assert "tl.store(" in FAULTY.split("\n")[finding["line"] - 1]
    assert (report["summary"]["launches"], report["skipped"], list(Path().iterdir())) == (2, [], [Path("both.pt2")])


def test_a_baseline_hides_a_finding_in_a_package():
    Path("model.pt2").write_bytes(package({WRAPPER: FAULTY}))
    invoke("model.pt2", "--write-baseline", "known.json")
    assert [invoke("model.pt2", *more).exit_code for more in ([], ["--baseline", "known.json"])] == [1, 0]


def test_a_zipped_debug_folder_is_read():
    faulty = (FIXTURES / "faults/out-of-bounds/short-buffer/faulty.py").read_text()
    Path("debug.zip").write_bytes(package({"run/output_code.py": faulty}))
    assert invoke(".").exit_code == 1


class Watched(io.BytesIO):
    """A file that counts the bytes that are read from it."""

    read_bytes = 0

    def read(self, size=-1):
        data = super().read(size)
        self.read_bytes += len(data)
        return data


WEIGHTS = b"\x80" * 5_000_000


@pytest.mark.parametrize(
    ("read", "data"),
    [
        (read_package, package({f"{MODEL}/c.wrapper.so": WEIGHTS, WRAPPER: CORRECT, "model/data/weights/w": WEIGHTS})),
        (read_artifact, standalone([pickle.dumps([WEIGHTS, ENTRY], 4)])),
    ],
    ids=["package", "artifact"],
)
def test_weights_are_not_read(read, data):
    file = Watched(data)
    assert [type(result) for result in read(file, "model")] == [Document]
    assert file.read_bytes < 500_000


WHOLE = package({WRAPPER: CORRECT})
DAMAGED = {
    "damaged or cut short": WHOLE[:-40],
    "the archive is damaged": b"version https://git-lfs.github.com/spec/v1\n",
    "the member is damaged": WHOLE.replace(b"300L, 520L", b"299L, 520L"),
    "other than deflate": package({WRAPPER: CORRECT}, zipfile.ZIP_BZIP2),
    "without its C++ wrapper": package({f"{MODEL}/c.wrapper.so": ""}),
    "cut off before its first launch": package({WRAPPER: CORRECT[:3000]}),
}


@pytest.mark.parametrize("reason", DAMAGED)
def test_a_damaged_package_is_named_and_costs_no_other_file(reason):
    Path("bad.pt2").write_bytes(DAMAGED[reason])
    Path("good.pt2").write_bytes(package({WRAPPER: FAULTY}))
    report = json_of(".")
    assert [reason in skip["reason"] and "bad.pt2" in skip["path"] for skip in report["skipped"]] == [True]
    assert len(report["findings"]) == 1


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("model.pt2", "MAX_MODULE_CHARACTERS"),
        ("model.pt2", "MAX_ARCHIVED_CODE_BYTES"),
        ("model.pt2", "MAX_ARCHIVE_DIRECTORY_BYTES"),
        ("model.bin", "MAX_MODULE_CHARACTERS"),
        ("model.bin", "MAX_ARCHIVED_CODE_BYTES"),
        ("model.bin", "MAX_ARTIFACT_OPCODES"),
    ],
)
def test_past_a_limit_it_is_a_named_skip(name, limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 50)
    Path(name).write_bytes(WHOLE if name.endswith(".pt2") else bundle([ENTRY]))
    assert any("past the limit of 50" in reason for reason in reasons(name))


@pytest.mark.parametrize(
    "data",
    [bundle([ENTRY, b"{}"]), standalone([ENTRY, ENTRY]), bundle([pickle.dumps({"bundled": ENTRY}, 4)])],
    ids=["bundle", "standalone", "nested"],
)
def test_an_artifact_gives_the_finding_that_needs_its_guards(data):
    Path("model.bin").write_bytes(data)
    (in_cache,), (found,) = json_of(OVERFLOWING)["findings"], json_of(".")["findings"]
    assert found["path"].endswith(f"model.bin/{Path(in_cache['path']).name}")
    assert [found[key] for key in ("line", "message")] == [in_cache[key] for key in ("line", "message")]


def test_an_artifact_is_not_unpickled():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("ran").absolute(),)

    Path("model.bin").write_bytes(bundle([pickle.dumps(Trap(), 4), ENTRY]))
    assert json_of(".")["findings"] and not Path("ran").exists()


def test_an_artifact_that_is_cut_short_keeps_what_it_holds():
    Path("model.bin").write_bytes(bundle([ENTRY, ENTRY])[:-500])
    assert json_of(".")["findings"] and reasons(".") == ["the artifact is damaged or cut short"]
