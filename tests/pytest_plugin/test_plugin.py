"""`pytest --tritonlint`, with a stand-in for torch that loads fixtures. tests/capture uses the real one."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from paths import FIXTURES

FAULTS = FIXTURES / "faults"
CODECACHE = """
class PyCodeCache:
    @classmethod
    def load_by_key_path(cls, key, path, linemap=None):
        return key
"""
PREAMBLE = f"""
import sys, tempfile, unittest
from pathlib import Path
import pytest

FAULTY = Path({str(FAULTS / "out-of-bounds/mask-dropped/faulty.py")!r}).read_text()
CORRECT = Path({str(FAULTS / "out-of-bounds/mask-dropped/fixed.py")!r}).read_text()
DOUBTFUL = Path({str(FAULTS / "device-guard/no-set-device/faulty.py")!r}).read_text()

def load(code):
    from torch._inductor.codecache import PyCodeCache
    with tempfile.TemporaryDirectory() as cache:
        path = Path(cache, f"c{{abs(hash(code))}}.py")
        path.write_text(code)
        assert PyCodeCache.load_by_key_path("key", str(path), linemap=[]) == "key"
"""
SUITE = """
def test_correct(): load(CORRECT)
def test_faulty(): load(FAULTY)
def test_after_faulty(): pass
def test_faulty_again(): load(FAULTY)
def test_doubtful(): load(DOUBTFUL)
def test_autotuning_candidate(): load(FAULTY.split("'''")[1].replace("tmp0 =", "tmp9 ="))
def test_own_failure(): load(FAULTY); raise ValueError("its own reason")
def test_skips_too_late(): load(FAULTY); pytest.skip()

@pytest.mark.xfail(strict=True)
def test_expected(): load(FAULTY)

@pytest.mark.tritonlint_ignore("out-of-bounds")
def test_ignored(): load(FAULTY)

@pytest.mark.tritonlint_ignore
def test_all_ignored(): load(FAULTY)

@pytest.mark.tritonlint_ignore("data-race")
def test_other_rule_ignored(): load(FAULTY)

@pytest.mark.tritonlint_ignore("out-of-bound")
def test_misspelled_rule(): load(CORRECT)

@pytest.fixture
def early(): load(FAULTY)
def test_fixture(early): pass

@pytest.fixture
def late(): yield; load(FAULTY)
def test_teardown(late): pass

class Case(unittest.TestCase):
    def test_unittest(self): load(FAULTY)
"""


@pytest.fixture
def run_pytest(tmp_path):
    (tmp_path / "torch/_inductor").mkdir(parents=True)
    (tmp_path / "torch/__init__.py").touch()
    (tmp_path / "torch/_inductor/codecache.py").write_text(CODECACHE)
    (tmp_path / "pytest.ini").touch()

    def run(suite, *options):
        (tmp_path / "test_suite.py").write_text(PREAMBLE + suite)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        command = [sys.executable, "-m", "pytest", "-rA", "--strict-markers", "--basetemp=kept", *options]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def named(outcome, result):
    return set(re.findall(rf"^{outcome} \S*::test_(\w+)", result.stdout, re.M))


@pytest.mark.parametrize("options", [(), ("-n2",)], ids=["alone", "xdist"])
def test_a_test_fails_for_what_it_compiled(run_pytest, options):
    result = run_pytest(SUITE, "--tritonlint", *options)
    assert named("FAILED", result) == {
        *("faulty", "faulty_again", "own_failure", "skips_too_late"),
        *("other_rule_ignored", "misspelled_rule", "fixture", "unittest"),
    }, result.stdout
    assert (named("ERROR", result), named("XFAIL", result)) == ({"teardown"}, {"expected"})
    assert "error[out-of-bounds]" in result.stdout.partition("ValueError: its own reason")[2].partition("\n___")[0]
    assert "the nearest is 'out-of-bounds'" in result.stdout
    assert "warning[device-guard]" in result.stdout
    assert "Linted 13 wrappers, 13 kernels, 9 errors, 1 warning" in result.stdout
    path, line = re.search(r"--> (.+):(\d+):\d+", result.stdout).groups()
    assert "# expect: out-of-bounds" in Path(path).read_text().splitlines()[int(line) - 1]


def test_code_compiled_on_import_fails_the_first_test_of_its_module(run_pytest, tmp_path):
    (tmp_path / "test_earlier.py").write_text("def test_innocent(): pass")
    result = run_pytest("load(FAULTY)\ndef test_first(): pass\ndef test_second(): pass", "--tritonlint")
    assert named("FAILED", result) == {"first"}


def test_settings_and_a_baseline_apply(run_pytest, tmp_path):
    suite = "def test_faulty(): load(FAULTY)\ndef test_doubtful(): load(DOUBTFUL)"
    (tmp_path / "pyproject.toml").write_text('[tool.tritonlint]\nfail-on = "warning"\n')
    assert named("FAILED", run_pytest(suite, "--tritonlint", "-k", "faulty")) == {"faulty"}
    write = [sys.executable, "-m", "tritonlint", "--no-cache", "--write-baseline=known.json", "kept"]
    subprocess.run(write, cwd=tmp_path, check=True)
    assert named("FAILED", run_pytest(suite, "--tritonlint", "--tritonlint-baseline=known.json")) == {"doubtful"}


def test_a_missing_baseline_is_a_usage_error(run_pytest):
    result = run_pytest(SUITE, "--tritonlint", "--tritonlint-baseline=absent.json")
    assert result.returncode == pytest.ExitCode.USAGE_ERROR
    assert "absent.json does not exist" in result.stderr


def test_a_torch_that_cannot_be_watched_does_not_pass_silently(run_pytest, tmp_path):
    (tmp_path / "torch/_inductor/codecache.py").write_text("class PyCodeCache: pass")
    result = run_pytest("def test_compiles(): import torch._inductor.codecache", "--tritonlint")
    assert named("FAILED", result) == {"compiles"}
    assert "tritonlint run" in result.stdout


def test_when_off_nothing_is_loaded_or_linted(run_pytest):
    suite = """
@pytest.mark.tritonlint_ignore("data-race")
def test_modules():
    loaded = {name for name in sys.modules if name.startswith(("tritonlint", "torch", "z3", "libcst", "sympy"))}
    assert loaded == {"tritonlint", "tritonlint.version", "tritonlint.pytest_plugin"}
    load(FAULTY)
"""
    result = run_pytest(suite)
    assert result.returncode == 0, result.stdout


def test_when_on_torch_is_left_for_the_tests_to_import(run_pytest):
    result = run_pytest("def test_modules(): assert not {'torch', 'z3'} & set(sys.modules)", "--tritonlint")
    assert result.returncode == 0, result.stdout


def test_a_subprocess_counts_for_the_test_that_started_it(run_pytest):
    suite = """
def test_parent():
    import subprocess
    subprocess.run([sys.executable, "-c", "import test_suite as s; s.load(s.FAULTY)"], check=True)
def test_next(): pass
"""
    assert named("FAILED", run_pytest(suite, "--tritonlint")) == {"parent"}


@pytest.mark.parametrize(
    ("options", "status"),
    [((), 0), (("--tritonlint-fail-on=unknown",), 1), (("--tritonlint-fail-on=unknown", "-n1"), 1)],
)
def test_a_session_that_saw_no_code_says_so(run_pytest, options, status):
    result = run_pytest("def test_nothing(): pass", "--tritonlint", *options)
    assert "No generated code was seen" in result.stdout
    assert result.returncode == status


def test_fail_on_unknown_fails_the_tests_whose_code_was_not_proved(run_pytest):
    suite = """
def test_proved(): load(CORRECT)
def test_undecided(): load(CORRECT.replace("x0 = ", "x0 = tl.mystery() + "))
def test_compiles_nothing(): pass
"""
    result = run_pytest(suite, "--tritonlint", "--tritonlint-fail-on=unknown")
    assert named("FAILED", result) == {"undecided"}
    assert "unknown access" in result.stdout
    assert "No generated code" not in result.stdout
