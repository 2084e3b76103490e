"""The answers to "why did it crash?", on the logs and caches of real crashes in fixtures/crashes."""

import re
import shutil
from pathlib import Path

import pytest
from commands import invoke, json_of
from paths import FIXTURES
from snapshots import assert_snapshot

from tritonlint.cli.options import FORMATS

CRASHES = FIXTURES / "crashes"
SNAPSHOTS = Path(__file__).parent / "snapshots"
SOUND = FIXTURES / "releases/torch-2.14.1/pointwise_without_mask.py"
ASSERT = "unknown:0: unknown: block: [0,0,0], thread: [1,0,0] Assertion `index out of bounds: {}` failed.\n"
ILLEGAL = "RuntimeError: CUDA error: an illegal memory access was encountered\n"
DROPPED = (
    "E0101 10:00:00.000000 41 torch/_inductor/select_algorithm.py:9] [0/0] No valid triton configs. OutOfMemoryError: "
    "out of resource: triton_mm Required: 131072 Hardware limit:101376 Reducing block sizes or `num_stages` may help.\n"
)


@pytest.fixture(autouse=True)
def with_no_cache_of_ones_own(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "absent"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("paths", [["crash.log"], ["crash.log", "cache"]], ids=["alone", "with_cache"])
def test_the_answers_are_as_recorded(paths, monkeypatch, request):
    answers = []
    for folder in sorted(folder for folder in CRASHES.iterdir() if (folder / paths[-1]).exists()):
        monkeypatch.chdir(folder)
        result = invoke(*paths, "--isolated")
        assert (result.exit_code, result.stderr) == (1, "")
        # Findings and counts have snapshots of their own.
        answers.append(f"# {folder.name}\n" + re.search(r"(?ms)^crash\[.*\n\n", result.stdout)[0])
    assert_snapshot(SNAPSHOTS / f"{request.node.callspec.id}.txt", "".join(answers))


def test_the_json_is_as_recorded(monkeypatch):
    monkeypatch.chdir(CRASHES / "positions")
    text = invoke("crash.log", "cache", "--isolated", "--format=json").stdout
    assert_snapshot(SNAPSHOTS / "positions.json.txt", re.search(r'(?ms)^  "crashes": \[.*?^  \],\n', text)[0])


def wrapper_of(name):
    return next(path for path in (CRASHES / name / "cache").glob("??/*.py") if "def call(" in path.read_text())


def suspects(*paths, stdin):
    (crash,) = json_of("-", *paths, stdin=stdin)["crashes"]
    return crash["suspects"]


def test_code_and_crash_may_come_in_one_stream():
    logged = "".join(f"V0101 [__output_code] {line}\n" for line in wrapper_of("positions").read_text().splitlines())
    (suspect,) = suspects(stdin=logged + ASSERT.format("0 <= tmp6 < 512"))
    assert (suspect["operator"], suspect["inputs"][0]["name"]) == ("aten.embedding", "arg0_1")


def test_the_kernels_file_tells_two_equal_asserts_apart(tmp_path):
    original = wrapper_of("embedding")
    (tmp_path / "other.py").write_text(re.sub(r"(# kernel path: .*/c)\w", r"\1X", original.read_text()))
    assert len(suspects(original, "other.py", stdin=ASSERT.format("0 <= tmp4 < 32000"))) == 2
    (suspect,) = suspects(original, "other.py", stdin=(CRASHES / "embedding/crash.log").read_text())
    assert suspect["path"] == str(original)


def test_without_the_asserts_line_every_assert_is_a_suspect():
    found = suspects(
        CRASHES / "labels/cache", CRASHES / "routed/cache", stdin="CUDA error: device-side assert triggered"
    )
    assert [(suspect["operator"], suspect["limit"]) for suspect in found] == [
        ("aten.nll_loss_forward", "50"),
        ("aten.index", "4"),
    ]


def test_a_size_assert_is_found_by_its_numbers_alone():
    message = "AssertionError: expected size 8==8, stride 1==32 at dim=0"
    assert "mine.transposed" in [
        suspect["operator"] for suspect in suspects(wrapper_of("wrong_strides"), stdin=message)
    ]


@pytest.mark.parametrize(
    ("log", "advice"),
    [
        (ASSERT.format("0 <= tmp4 < 7"), "Check that this is the right cache"),
        (ILLEGAL, "read here is proved to stay in its tensor"),
        ((CRASHES / "eager_labels/crash.log").read_text(), "look in the code that is not compiled"),
    ],
    ids=["assert", "illegal access", "operator"],
)
def test_sound_code_without_a_suspect_says_where_else_to_look(log, advice):
    result = invoke("-", SOUND, stdin=log)
    assert (result.exit_code, advice in result.stdout, "no findings" in result.stdout) == (1, True, False)


def test_a_log_of_a_script_on_this_machine_leads_to_the_users_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(CRASHES / "illegal/cache"))
    log = f'Traceback (most recent call last):\n  File "{tmp_path}/train.py", line 3, in <module>\n{ILLEGAL}'
    assert f"`tritonlint LOG {CRASHES}/illegal/cache`" in invoke("-", stdin=log).stdout
    (tmp_path / "train.py").touch()
    assert [suspect["reason"] for suspect in suspects(stdin=log)] == ["has the warning int32-overflow"]
    (tmp_path / "crash.log").write_text(log)
    assert invoke("diff", "crash.log", "crash.log").exit_code == 2  # and does not compare the cache with itself


def test_a_named_log_fails_unless_only_new_findings_count(tmp_path):
    (tmp_path / "crash.log").write_text(ILLEGAL)
    shutil.copy(SOUND, tmp_path)
    assert invoke("crash.log", SOUND.name).exit_code == invoke("crash.log").exit_code == 1
    assert invoke("crash.log", SOUND.name, "--write-baseline", "known.json").exit_code == 0
    assert invoke("crash.log", SOUND.name, "--baseline", "known.json").exit_code == 0
    in_a_folder = invoke(".")
    assert (in_a_folder.exit_code, "crash[illegal-access]" in in_a_folder.stdout) == (0, True)


def test_a_candidate_that_autotuning_dropped_is_explained_only_if_there_is_nothing_else():
    with_code = invoke("-", SOUND, stdin=DROPPED)
    assert (with_code.exit_code, "crash" in with_code.stdout) == (0, False)
    assert [crash["kind"] for crash in json_of("-", stdin=DROPPED + ILLEGAL)["crashes"]] == ["illegal-access"]
    assert "131,072 bytes of shared memory" in invoke("-", stdin=DROPPED).stdout


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_shows_a_crash_and_keeps_its_text_inert(name):
    hostile = (
        f'  File "/x/{{0}}\x07$(id) ##[error]/ab/c{"a" * 51}.py", line 1, in call\n    \x07##[error]{{x}}\n{ILLEGAL}'
    )
    text = invoke("-", "--format", name, stdin=hostile).stdout
    assert "outside the GPU" in text
    assert ("\x07" in text, "##[" in text) == (False, False)
