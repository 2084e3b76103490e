import os

import pytest

from tritonlint.config import Config, ConfigError, load_config, parse_rules, parse_sizes


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)


def test_every_key(tmp_path):
    write(
        tmp_path / "pyproject.toml",
        """
        [tool.tritonlint]
        select = ["data-race", "grid-limit"]
        ignore = ["grid-limit"]
        fail-on = "warning"
        strict = true
        show-unknown = true
        size = ["s0=8", "s1=2..64"]
        baseline = "ci/known.json"
        jobs = 3
        cache-dir = "results"
        """,
    )
    assert load_config(start=str(tmp_path)) == Config(
        select=("data-race", "grid-limit"),
        ignore=("grid-limit",),
        fail_on="warning",
        strict=True,
        show_unknown=True,
        sizes=(("s0", 8, 8), ("s1", 2, 64)),
        baseline=os.path.join(tmp_path, "ci/known.json"),
        jobs=3,
        cache_dir=os.path.join(tmp_path, "results"),
    )


def test_the_nearest_file_with_our_table_wins(tmp_path, monkeypatch):
    write(tmp_path / "pyproject.toml", "[tool.tritonlint]\nstrict = true")
    write(tmp_path / "a/pyproject.toml", "[tool.tritonlint]\njobs = 5")
    write(tmp_path / "a/b/pyproject.toml", "[project]\ndependencies = ['tritonlint']")
    write(tmp_path / "a/b/c/pyproject.toml", "broken, but not [ours")
    monkeypatch.chdir(tmp_path / "a/b/c")
    assert load_config() == Config(jobs=5)
    assert load_config(isolated=True) == Config()


@pytest.mark.parametrize("text", ["jobs = 2", "[tool.tritonlint]\njobs = 2", "\ufeffjobs = 2"])
def test_a_named_file_needs_no_table(tmp_path, text):
    assert load_config(write(tmp_path / "lint.toml", text)) == Config(jobs=2)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("fail_on = 'error'", "unknown key 'fail_on'; the nearest is 'fail-on'"),
        ("verify = true", "unknown key 'verify'"),
        ("ignore = ['data-rase']", "unknown rule 'data-rase'; the nearest is 'data-race'"),
        ("select = ['overflow']", "the nearest is 'int32-overflow'"),
        ("select = 'data-race'", "Expected `array`, got `str` - at `$.select`"),
        ("select = []", "select must be at least one rule"),
        ("fail-on = 'never'", "'never' - at `$.fail-on`"),
        ("strict = 'yes'", "Expected `bool`, got `str` - at `$.strict`"),
        ("jobs = true", "got `bool` - at `$.jobs`"),
        ("jobs = 0", ">= 1 - at `$.jobs`"),
        ("size = [4096]", "Expected `str`, got `int` - at `$.size[0]`"),
        ("baseline = 3", "got `int` - at `$.baseline`"),
        ("jobs = ", "is not valid TOML"),
        ("[tool.other]", "has no [tool.tritonlint] table"),
        ("tool.tritonlint = 1", "Expected `object`, got `int`"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, complaint):
    path = write(tmp_path / "lint.toml", text)
    with pytest.raises(ConfigError) as caught:
        load_config(path)
    assert str(caught.value).startswith(path)
    assert complaint in str(caught.value)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="cannot be read"):
        load_config(str(tmp_path / "absent.toml"))


def test_rules_may_be_joined_by_commas():
    assert parse_rules(["data-race, grid-limit,", "block-shape"]) == ("data-race", "grid-limit", "block-shape")


@pytest.mark.parametrize(
    "sizes",
    [["s0"], ["s0="], ["=4"], ["s0=-1"], ["s0=1.5"], ["s0=9..2"], ["s0=2.."], [f"s0={2**63}"], ["s0=1", "s0=2"]],
)
def test_bad_sizes(sizes):
    with pytest.raises(ConfigError):
        parse_sizes(sizes)
