"""Each row of the table is held against a real log, or against the source that prints its message."""

import importlib.util
import mmap
from pathlib import Path

import pytest
from paths import FIXTURES

import tritonlint
from tritonlint.readers.crash_logs.table import ROWS
from tritonlint.readers.sources.document import Mention
from tritonlint.readers.sources.read import read_log_text

CUDA = "nvidia/*/lib/libcudart.so*"
LINES = Path(__file__).with_name("messages.txt").read_text(encoding="utf-8").splitlines()[1:]
MESSAGES = [tuple(part.strip() for part in line.split(" |")) for line in LINES]


def printed(line):
    return line.replace("«", "").replace("»", "")


def rows_in(text):
    mentions = (found for found in read_log_text(text, "log") if isinstance(found, Mention))
    return {crash.row for mention in mentions for crash in mention.crashes}


@pytest.mark.parametrize(("kind", "line"), [message[:2] for message in MESSAGES])
def test_a_message_is_known_and_leads_on(kind, line):
    report = tritonlint.lint_source(printed(line))
    assert ([crash.kind for crash in report.crashes], report.skipped) == ([kind], [])
    assert kind == "operator-assert" or report.crashes[0].steps


def test_every_row_has_an_example_or_a_real_log():
    texts = [printed(line) for _, line, _ in MESSAGES] + [log.read_text() for log in FIXTURES.glob("crashes/*/*.log")]
    assert [ROWS[at].headline for at in sorted(set(range(len(ROWS))) - set().union(*map(rows_in, texts)))] == []


def holds(path, words):
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(words.encode()) >= 0


def test_the_installed_packages_still_spell_the_messages_so():
    spec = importlib.util.find_spec("torch")
    if spec is None or not list((site := Path(spec.origin).parents[1]).glob(CUDA)):
        pytest.skip("no CUDA build of torch is installed")
    sources = [(line[line.index("«") + 1 : line.index("»")], files) for _, line, files in MESSAGES if files]
    assert [words for words, files in sources if not any(holds(path, words) for path in site.glob(files))] == []


@pytest.mark.parametrize(
    "line",
    [
        "Some runs end with an illegal memory access, and I do not know why.",
        '    if "CUDA out of memory. Tried to allocate 2 GiB" in str(error):',
        '    raise RuntimeError("Triton Error [CUDA]: invalid device context")',
        '    tl.device_assert((0 <= tmp0) & (tmp0 < 9), "index out of bounds: 0 <= tmp0 < 9")',
        "ValueError: the batch size 3 <= 4 is too small",
        "step 5: val_error: 0.25",
    ],
)
def test_a_line_that_only_speaks_of_an_error_is_none(line):
    assert rows_in(line) == set()
