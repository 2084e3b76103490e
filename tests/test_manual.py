"""The manual's links lead somewhere, and its commands do what it shows."""

import re
import shlex

import click
import pytest
from commands import invoke, run
from paths import ROOT

from tritonlint.cli.main import _lint, main

GUIDE = sorted((ROOT / "docs/guide").glob("*.md"))
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("rules/*.md"), ROOT / "fixtures/README.md"])
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def blocks(language, pages=GUIDE):
    return [text for page in pages for kind, text in FENCE.findall(page.read_text()) if kind == language]


def anchors_of(page):
    """Spell each heading as GitHub does in a link."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Yield the file and the anchor of each link within the repository."""
    prose = re.sub(r"`[^`\n]*`", "code", FENCE.sub("", page.read_text()))
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_page_and_a_heading(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), target


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {target for target, _ in links_of(page) if target in PAGES} - set(reached)
    assert set(PAGES) - set(reached) == set()


def test_every_page_that_the_source_names_exists():
    sources = [*ROOT.glob("tritonlint/**/*.py"), *ROOT.glob("benchmarks/**/*.py")]
    named = {name for path in sources for name in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("block", blocks("console", PAGES), ids=lambda block: block.split("\n")[0])
def test_a_command_prints_what_is_shown(block, monkeypatch):
    command, *shown = block.strip().split("\n")
    _, _, *arguments = shlex.split(command)
    monkeypatch.chdir(ROOT)
    if "--values" in arguments:
        pytest.importorskip("torch")
    printed = iter((run if "--values" in arguments else invoke)(*arguments, "--isolated").stdout.split("\n"))
    for line in shown:  # in order, since each search goes on where the last one ended
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert any(re.fullmatch(pattern, candidate) for candidate in printed), line


def test_the_other_commands_use_only_options_that_exist():
    texts = [*blocks("sh", PAGES), *blocks("yaml", PAGES), *(FENCE.sub("", page.read_text()) for page in PAGES)]
    lines = [line for text in texts for line in re.findall(r"(?<![\w/.-])tritonlint ([^`#|\n]*)", text)]
    assert len(lines) > 20
    for line in lines:
        words = line.split(" -- ")[0].split()
        command = main.get_command(click.Context(main), words[0]) if words else None
        parameters = (command or _lint).params
        known = {name for parameter in parameters for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("block", blocks("python"), ids=lambda block: block.split("\n")[0])
def test_a_program_of_the_guide_runs(block):
    from launches import module_of  # which skips the test without torch and triton

    assert module_of(block).report.launches == 1
