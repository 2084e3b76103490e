"""Holds "the same by proof" against samples, on fixtures with one small edit in a kernel.

For a long run, from tests/: python -m soundness.sameness COUNT [FIRST_SEED]
"""

import random
import re
import sys
from collections import Counter
from functools import cache

from paths import FIXTURES

from tritonlint.readers.frontends.readers import read_programs
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips
from tritonlint.values.compare.proof.graph_forms import have_one_form
from tritonlint.values.compare.wrapper_pair import compare_on_samples

_FIXTURES = ("pointwise", "looped_reduction", "indirect", "in_place", "dynamic")
_RELEASES = ("2.11.0", "2.14.1")
_KERNEL_BODY = re.compile(r"@triton\.jit\ndef .*:\n((?:    .*\n)+)")
_OPERATION = re.compile(r"([\w.]+) ?(\+|-|\*|//|/|%|<|&|\|) ?([\w.]+)(?![\w.(\[])")
_LOOKALIKES = [
    ("+", "-", "*"), ("//", "%"), ("<", "<="), ("&", "|"), ("0", "1", "2"), ("float32", "float16", "int32"),
    ("xmask", "None"), ("tmp0", "tmp1", "tmp2", "tmp3"), ("x0", "x1", "x2", "xindex"), ("evict_last", "evict_first"),
]  # fmt: skip


def _swap_operands(rng, lines, at):
    lines[at] = _OPERATION.sub(r"\3 \2 \1", lines[at], count=1)


def _swap_lines(rng, lines, at):
    lines[at - 1], lines[at] = lines[at], lines[at - 1]


def _repeat_line(rng, lines, at):
    lines.insert(rng.randint(at, len(lines)), lines[at])


def _drop_line(rng, lines, at):
    del lines[at]


def _change_token(rng, lines, at):
    tokens = re.split(r"(\w+|//|<=|\S)", lines[at])
    places = [(place, group) for place, token in enumerate(tokens) for group in _LOOKALIKES if token in group]
    if places:
        place, group = rng.choice(places)
        tokens[place] = rng.choice(group)
        lines[at] = "".join(tokens)


def _edited(rng, text):
    body = rng.choice(list(_KERNEL_BODY.finditer(text)))
    lines = body[1].splitlines(keepends=True)
    edit = rng.choice([_swap_operands, _swap_lines, _repeat_line, _drop_line, _change_token])
    edit(rng, lines, rng.randrange(1, len(lines)))
    return text[: body.start(1)] + "".join(lines) + text[body.end(1) :]


@cache
def _program(text):
    return next(program for program in read_programs(Document("edited.py", text), (), Skips()) if program.graph)


def check(seed):
    """Returns "unchanged", "not proved", or the verdict on samples of a pair that was proved the same."""
    rng = random.Random(seed)
    before = (FIXTURES / f"releases/torch-{rng.choice(_RELEASES)}/{rng.choice(_FIXTURES)}.py").read_text()
    after = _edited(rng, before)
    if after == before:
        return "unchanged"
    programs = [_program(before), _program(after)]
    if not have_one_form(*programs):
        return "not proved"
    return compare_on_samples(programs, ()).verdict


def main(count, first=0):
    verdicts = {seed: check(seed) for seed in range(first, first + count)}
    print(dict(Counter(verdicts.values())))
    wrong = {seed: verdict for seed, verdict in verdicts.items() if verdict in ("differs", "unknown")}
    if wrong:
        print("proved the same, but not on samples:", wrong)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
