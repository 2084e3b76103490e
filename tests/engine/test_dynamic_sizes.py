"""Dynamic shapes: guards from the cache, what-if sizes, and sizes that come from data."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest
from commands import invoke, json_of
from paths import FIXTURES

import tritonlint

CORRECT = FIXTURES / "caches" / "dynamic-2.14.1"
OVERFLOW = FIXTURES / "caches" / "dynamic-overflow-2.11.0"
UNBACKED = (FIXTURES / "releases" / "torch-2.11.0" / "unbacked.py").read_text()
# Its kernel adds 803000*x0 to an int64, for x0 < s77. The example has s77 = 500.
(TIMESTAMPS,) = (text for path in OVERFLOW.glob("??/*.py") if "def call" in (text := path.read_text()))
FIRST_BREAKING = 2**31 // 803_000 + 2
ANY_INT32 = "2 <= L['t0'] and L['t0'] <= 2147483647"


def up_to(size):
    return f"2 <= L['t0'] and L['t0'] <= {size}"


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


def found(report):
    assert not report.skipped
    return [(finding.rule, finding.severity) for finding in report.findings]


def verdicts(report):
    return {verdict for verdict, count in report.accesses.items() if count}


def command(*arguments):
    line = [sys.executable, "-m", "tritonlint", "--no-cache", "--jobs", "1", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True)


@pytest.fixture
def cache(tmp_path):
    """Builds a cache of one wrapper, with an FX graph entry for each guard expression."""

    def build(*guards, wrapper=TIMESTAMPS, key="cwrapper"):
        (tmp_path / "wr").mkdir()
        (tmp_path / "wr" / "cwrapper.py").write_text(wrapper)
        entries = tmp_path / "fxgraph" / "gr" / "fgraph"
        entries.mkdir(parents=True)
        for number, expression in enumerate(guards):
            (entries / f"entry{number}").write_bytes(pickle.dumps({"cache_key": key, "guards_expr": expression}))
        return tmp_path

    return build


def test_real_guards_give_proofs_for_all_sizes():
    report = tritonlint.lint_paths(CORRECT)
    assert found(report) == []
    assert verdicts(report) <= {"proved", "proved_at_example"}
    assert report.accesses["proved"] >= 0.85 * sum(report.accesses.values())


def test_without_guards_proofs_hold_at_the_example_only(tmp_path):
    shutil.copytree(CORRECT, tmp_path / "cache", ignore=shutil.ignore_patterns("fxgraph"))
    report = tritonlint.lint_paths(tmp_path)
    assert found(report) == []
    assert report.accesses["proved_at_example"] >= 0.85 * sum(report.accesses.values())
    assert verdicts(report) <= {"proved", "proved_at_example"}


def test_the_summary_says_that_only_the_example_was_judged(cache):
    result = command(cache())
    assert result.returncode == 0
    assert "example" in result.stdout


def test_the_witness_is_the_smallest_breaking_size():
    assert 803_000 * (FIRST_BREAKING - 2) < 2**31 <= 803_000 * (FIRST_BREAKING - 1)
    report = tritonlint.lint_paths(OVERFLOW)
    assert found(report) == [("int32-overflow", "warning")]
    assert report.findings[0].witness["sizes"] == {"s77": FIRST_BREAKING}
    assert f"breaks from s77 = {FIRST_BREAKING}" in report.findings[0].message


def test_a_guard_that_stops_just_short_proves_the_kernel(cache):
    report = tritonlint.lint_paths(cache(up_to(FIRST_BREAKING - 1)))
    assert found(report) == []
    assert verdicts(report) == {"proved"}


@pytest.mark.parametrize(
    ("guards", "smallest"),
    [
        (up_to(FIRST_BREAKING), FIRST_BREAKING),
        (f"{ANY_INT32} and L['t0'] % 500 == 0", 3000),
        (f"{ANY_INT32} and L['t0'] != {FIRST_BREAKING}", FIRST_BREAKING + 1),
        (f"{ANY_INT32} and (L['t0'] < 1000 or L['t0'] > 9000)", 9001),
        ("2 <= L['t0'] and max(1, L['t0']*L['t0']) <= 2147483647", FIRST_BREAKING),
    ],
)
def test_the_witness_satisfies_the_guards(cache, guards, smallest):
    report = tritonlint.lint_paths(cache(guards))
    assert found(report) == [("int32-overflow", "warning")]
    assert report.findings[0].witness["sizes"] == {"s77": smallest}


@pytest.mark.parametrize(
    "guards",
    [None, up_to(499), "501 <= L['t0']", f"{ANY_INT32} and 2 <= L['t1']"],
    ids=["none", "below-the-example", "above-the-example", "of-another-graph"],
)
def test_guards_that_do_not_fit_are_dropped(cache, guards):
    report = tritonlint.lint_paths(cache(guards))
    assert found(report) == []
    assert verdicts(report) == {"proved_at_example"}


def test_another_wrappers_guards_are_not_used(cache):
    report = tritonlint.lint_paths(cache(ANY_INT32, key="cother"))
    assert found(report) == []
    assert verdicts(report) == {"proved_at_example"}


def test_a_guard_that_cannot_be_read_may_be_the_one_that_protects(cache):
    assert found(tritonlint.lint_paths(cache(f"{ANY_INT32} and is_small(L['t0'])"))) == []


@pytest.mark.parametrize(
    "entries",
    [(up_to(1000), ANY_INT32), (ANY_INT32, up_to(1000)), (up_to(5000), ANY_INT32)],
    ids=["last", "first", "both"],
)
def test_a_wrapper_must_hold_under_each_entry(cache, entries):
    assert found(tritonlint.lint_paths(cache(*entries))) == [("int32-overflow", "warning")]


def test_several_safe_entries_count_each_access_once(cache):
    report = tritonlint.lint_paths(cache(up_to(1000), up_to(2000)))
    assert found(report) == []
    assert report.accesses == {"proved": 2, "proved_at_example": 0, "violated": 0, "unknown": 0}


def test_one_dropped_entry_withholds_the_proof_for_all_sizes(cache):
    assert verdicts(tritonlint.lint_paths(cache(up_to(1000), up_to(499)))) == {"proved_at_example"}


def test_a_fault_at_the_example_is_one_error(cache):
    wrapper = edited(TIMESTAMPS, "803000*x0", "8030000*x0")
    assert found(tritonlint.lint_paths(cache(ANY_INT32, wrapper=wrapper))) == [("int32-overflow", "error")]


def test_a_buffer_that_fits_only_the_example_is_a_warning(cache):
    wrapper = edited(TIMESTAMPS, "empty_strided_cuda((s77, )", "empty_strided_cuda((500, )")
    report = tritonlint.lint_paths(cache(up_to(1000), wrapper=wrapper))
    assert found(report) == [("out-of-bounds", "warning"), ("unwritten-output", "warning")]
    assert [finding.witness["sizes"] for finding in report.findings] == [{"s77": 501}, {"s77": 2}]


@pytest.mark.parametrize(
    ("asked", "witness"),
    [
        (FIRST_BREAKING - 1, None),
        (FIRST_BREAKING, FIRST_BREAKING),
        (4096, 4096),
        ((2, FIRST_BREAKING - 1), None),
        ((2, 65536), FIRST_BREAKING),
        ((5000, 6000), 5000),
    ],
)
@pytest.mark.parametrize("guards", [(), (ANY_INT32,)], ids=["unguarded", "guarded"])
def test_what_if_sizes(cache, guards, asked, witness):
    report = tritonlint.lint_paths(cache(*guards), sizes={"s77": asked})
    assert found(report) == [("int32-overflow", "warning")] * (witness is not None)
    assert [finding.witness["sizes"] for finding in report.findings] == [{"s77": witness}] * (witness is not None)


@pytest.mark.parametrize(("asked", "shown"), [(4096, "s77=4096"), ((3000, 9000), "s77=3000..9000")])
def test_a_size_that_the_guards_rule_out_is_a_note(cache, asked, shown):
    report = tritonlint.lint_paths(cache(up_to(1000)), sizes={"s77": asked})
    assert found(report) == []
    assert any(f"rule out {shown}" in note for note in report.files[0].unanswered)


def test_a_range_is_cut_to_what_the_guards_admit(cache):
    report = tritonlint.lint_paths(cache(up_to(1000)), sizes={"s77": (2, 65536)})
    assert found(report) == []
    (note,) = report.files[0].unanswered
    assert "rule out a part of s77=2..65536" in note


@pytest.mark.parametrize(
    ("guards", "asked", "is_whole"),
    [
        ((up_to(1000),), "2..1000", True),
        ((up_to(1000),), "1..1000", False),
        ((up_to(1000),), "1001", False),
        ((f"{up_to(1000)} and L['t0'] % 4 == 0",), "4..1000", False),
        ((up_to(600), "400 <= L['t0'] and L['t0'] <= 1000"), "2..1000", True),
        ((), "2..1000", True),
        ((), str(2**50), False),
    ],
)
def test_a_size_that_was_not_judged_fails_a_run_that_wants_all_proved(cache, guards, asked, is_whole):
    result = invoke(cache(*guards), "--no-cache", "--size", f"s77={asked}", "--fail-on", "unknown", "--format", "json")
    (file,) = json.loads(result.stdout)["files"]
    assert (result.exit_code, bool(file["unanswered"])) == ((0, False) if is_whole else (1, True))
    assert file["accesses"]["proved"] == 0


@pytest.mark.parametrize("guards", [(), (up_to(1000),)], ids=["unguarded", "guarded"])
@pytest.mark.parametrize("asked", [(), ("--size", "s77=1..65536")], ids=["all", "asked"])
def test_ignoring_guards_judges_what_they_rule_out(cache, guards, asked):
    report = json_of(cache(*guards), "--no-cache", "--ignore-guards", *asked)
    overflows = (found for found in report["findings"] if found["rule"] == "int32-overflow")
    finding = min(overflows, key=lambda found: found["witness"]["sizes"]["s77"])
    assert (finding["severity"], finding["witness"]["sizes"]) == ("warning", {"s77": FIRST_BREAKING})
    assert ("only a guard stops it" in finding["message"]) == (bool(guards) and not asked)
    assert report["files"][0]["unanswered"] == []


@pytest.mark.parametrize("name", ["x.shape[0]", "x.size(0)", "x.size()[-1]", "arg1_1.shape[0]", "arg0_1"])
def test_a_size_may_be_asked_for_by_its_meaning(name):
    (finding,) = json_of(OVERFLOW, "--no-cache", "--size", f"{name}=4096")["findings"]
    meaning = "probably dimension 0 of x"  # one hash fits, which may be chance
    assert (finding["witness"]["sizes"], finding["witness"]["meanings"]) == ({"s77": 4096}, {"s77": meaning})
    assert finding["message"].endswith(f"; s77 is {meaning}")


def test_without_the_models_lines_a_size_has_the_wrappers_name_and_still_answers_to_the_users(cache):
    (finding,) = json_of(cache(), "--no-cache", "--size", "x.shape[0]=4096")["findings"]
    assert finding["witness"]["meanings"] == {"s77": "dimension 0 of the input arg1_1"}


@pytest.mark.parametrize("name", ["x.shape[1]", "y.shape[0]", "x"])
def test_a_meaning_that_no_wrapper_has_is_refused_with_those_that_there_are(name):
    result = invoke(OVERFLOW, "--no-cache", "--size", f"{name}=4096")
    assert result.exit_code == 2
    assert "s77, x.shape[0]" in result.stderr


def test_one_size_under_two_names_is_not_silently_overridden():
    report = json_of(OVERFLOW, "--no-cache", "--size", "s77=8", "--size", "x.shape[0]=4096")
    assert [text for file in report["files"] for text in file["unanswered"]] == [
        "x.shape[0] is the same size as s77, so its value was not used"
    ]


def test_a_size_that_no_wrapper_has_is_refused():
    with pytest.raises(ValueError, match="s0"):
        tritonlint.lint_source(TIMESTAMPS, sizes={"s0": 4096})


def test_a_size_range_on_the_command_line(cache):
    result = command(cache(), "--size", "s77=2..65536", "--fail-on", "warning", "--format", "json")
    assert result.returncode == 1
    assert [finding["witness"]["sizes"] for finding in json.loads(result.stdout)["findings"]] == [
        {"s77": FIRST_BREAKING}
    ]


def test_an_unbacked_size_is_proved_within_the_wrappers_own_checks():
    report = tritonlint.lint_source(UNBACKED)
    assert found(report) == []
    assert verdicts(report) == {"proved"}


def test_an_unbacked_size_gives_a_warning_within_its_bounds():
    report = tritonlint.lint_source(edited(UNBACKED, "empty_strided_cuda((u0, 2)", "empty_strided_cuda((30, 2)"))
    assert found(report) == [("out-of-bounds", "warning")]
    assert report.findings[0].witness["sizes"] == {"u0": 31}


def test_an_unbounded_unbacked_size_is_no_witness():
    report = tritonlint.lint_source(edited(UNBACKED, "if not (u0 <= 630)", "if not (u0 >= 0)"))
    assert found(report) == []


def test_a_fault_that_does_not_rest_on_the_unbacked_size_is_an_error():
    wrapper = edited(UNBACKED, "empty_strided_cuda((18, 35)", "empty_strided_cuda((17, 35)")
    assert found(tritonlint.lint_source(wrapper)) == [("out-of-bounds", "error")]
