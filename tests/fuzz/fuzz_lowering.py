"""Seeded mutation fuzzer for the parser, the lowering and the interpreters.

    python tests/fuzz/fuzz_lowering.py --seconds N [--seed S]

Case K of a seed is always the same input. The first case of each cause of failure is shrunk and saved, and the exit
status is 1.
"""

from __future__ import annotations

import argparse
import difflib
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from tritonlint.engine.options import Options
from tritonlint.engine.run import lint_text
from tritonlint.report import full, json
from tritonlint.report.presentation import Presentation

FIXTURES = Path(__file__).parents[2] / "fixtures"
HANG_CPU_SECONDS = 20
TOKEN = re.compile(r"\w+|[^\w\s]")
NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")
TYPE = re.compile(r"(?<=tl\.)(?:u?int|b?float)\w+|(?<=torch\.)(?:u?int|b?float|bool)\w*|\*?\b(?:[iu]|fp|bf)\d+(?=')")
OPERATOR = re.compile(r"//|\*\*|<<|>>|[<>=!]=|[-+*/%&|<>]")
CALLEE = re.compile(r"[A-Za-z_][\w.]*(?=\()")
# An argument, an element or a dictionary's value, with up to two levels of brackets of its own.
_FLAT = r"[^()\[\]{}\n]"
OPERAND = re.compile(rf"(?<=[(\[,=:])(?:[^,=:()\[\]{{}}\n]|[(\[{{](?:{_FLAT}|[(\[{{]{_FLAT}*[)\]}}])*[)\]}}])+")
METADATA = re.compile(r"meta=|size_hints=|num_warps=|num_stages=|config=")
NUMBERS = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "-7",
    "16",
    "63",
    "64",
    "0.5",
    "1e400",
    "1j",
    *(str(2**n) for n in (31, 63, 64, 250)),
]
TYPES = [
    "int1",
    "int8",
    "uint8",
    "int64",
    "uint64",
    "float16",
    "float64",
    "bool",
    "i1",
    "i64",
    "u32",
    "*i1",
    "*fp64",
    "*",
]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^", "<", "==", " and ", " or ", " in ", "@"]
VALUES = [
    *("None", "True", "''", "'x'", "()", "[]", "{}", "[[]]", "(0,)", "(None, None)", "[1, 'x']", "{0: 1}", "{'x': []}"),
    *("...", "*args", "lambda: 0", "float('nan')", "float('inf')", "tl", "tl.int32", "torch.int8", "XBLOCK", "xnumel"),
    *("in_ptr0", "xmask", "xindex", "buf0", "s0", "tl.arange(0, 4)", "tl.program_id(0)", "tl.load(in_ptr0)"),
]
WRAPPINGS = [
    *("-({})", "~({})", "not {}", "({})[0]", "({})[:, None]", "({})[None]", "({})[::0]", "({}).to(tl.int8)", "[{}]"),
    *("({})()", "({}).shape", "({}).dtype", "({0}) * ({0})", "1 // ({})", "({0} if {0} else 0)", "max({}, 1)"),
    *("tl.sum({}, 0)", "tl.where({0}, {0}, 0)", "range({})", "int({})", "len({})", "tl.constexpr({})", "*({})"),
]
HEADERS = ["if {}:", "if not {}:", "while {}:", "for {0} in range({0}):", "for _ in {}:", "with {}:", "else:", "try:"]


class Hang(BaseException):
    """A case ran for too long. It is not an Exception, which the engine would catch."""


def replacement(line: str, text: str, donor: str, rng: random.Random) -> tuple[re.Pattern[str], str]:
    """Pick a pattern for what to replace in `line`, and a template for what takes its place.

    New names come from `text`, the lines nearby, and new callees and operands from `donor`, a part of another file.
    """
    return rng.choice(
        [
            (TOKEN, rng.choice(["", "{0} {0}", *"()[],:=.'\\"])),
            (NAME, rng.choice(NAME.findall(text) or ["x"])),
            (NUMBER, rng.choice(NUMBERS)),
            (NUMBER, rng.choice(["{} + 1", "{} - 1", "{}0000"])),
            (TYPE, rng.choice(TYPES)),
            (OPERATOR, rng.choice(OPERATORS)),
            (CALLEE, rng.choice(CALLEE.findall(donor) or ["f"])),
            (OPERAND, rng.choice(WRAPPINGS)),
            *(
                (OPERAND, rng.choice(values).replace("{", "{{").replace("}", "}}"))
                for values in (VALUES, VALUES, NUMBERS, OPERAND.findall(line + donor) or [""])
            ),
        ]
    )


def edit(lines: list[str], donor: list[str], rng: random.Random) -> None:
    """Change one line, and keep the number of entries, so that a failure can be shrunk line by line."""
    code = [at for at, line in enumerate(lines) if line.startswith(" ") and not line.lstrip().startswith("#")]
    metadata = [at for at in code if METADATA.search(lines[at])]
    candidates = rng.choice([code, code, code, code, metadata, None])  # repeated for weight; None is any line
    at = rng.choice(candidates or range(len(lines)))
    line = lines[at]
    indent = line[: len(line) - len(line.lstrip())]
    nearby, borrowed = "\n".join(lines[max(0, at - 8) : at + 1]), rng.randrange(len(donor))
    match rng.randrange(24):
        case 0:  # delete the line
            lines[at] = ""
        case 1:  # insert a statement
            lines[at] += "\n" + indent + rng.choice([*nearby.split("\n"), donor[borrowed], "return", "break"]).strip()
        case 2:  # change the indentation
            lines[at] = rng.choice(["", " ", indent + "    ", indent[4:]]) + line.lstrip()
        case 3:  # put the line in a new block
            lines[at] = indent + rng.choice(HEADERS).format(rng.choice(NAME.findall(nearby) or ["x"])) + "\n    " + line
        case 4:  # cut the file off
            lines[at:] = [line[: rng.randint(0, len(line))]] + [""] * (len(lines) - at - 1)
        case _:
            pattern, template = replacement(line, nearby, "\n".join(donor[borrowed : borrowed + 20]), rng)
            if matches := list(pattern.finditer(line)):
                found = rng.choice(matches)
                lines[at] = line[: found.start()] + template.format(found[0]) + line[found.end() :]


def on_hang(*_: object) -> None:
    raise Hang(f"still running after {HANG_CPU_SECONDS} s of CPU time")


def failure(lines: list[str]) -> tuple[str, str] | None:
    """Lint the lines. If that breaks tritonlint, return the cause (an exception's type and place) and the details."""
    signal.setitimer(signal.ITIMER_PROF, HANG_CPU_SECONDS)
    try:
        report = lint_text("\n".join(lines), "case.py", Options())
        for form in (full, json):
            form.render(report, Presentation(True, False, False, 0))
    except (Exception, Hang) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}", traceback.format_exc()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    for skip in report.skipped:
        if "internal error" in skip.reason:
            found = re.search(r", (\w+):.*( at \S+:\d+)\)", skip.reason, re.DOTALL)
            return "".join(found.groups()) if found else skip.reason, skip.reason
    return None


def shrunk(original: list[str], lines: list[str], cause: str) -> list[str]:
    """Undo each edit that the failure does not need."""
    for at, line in enumerate(original):
        if lines[at] and lines[at] != line:
            trial = [*lines[:at], line, *lines[at + 1 :]]
            if (result := failure(trial)) and result[0] == cause:
                lines = trial
    return lines


def show(seed: Path, original: list[str], lines: list[str], details: str) -> None:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="fuzz-", suffix=".py", delete=False) as saved:
        saved.write("\n".join(lines))
    changes = list(difflib.unified_diff(original, lines, n=0, lineterm=""))[2:14]
    print(f"{seed.relative_to(FIXTURES)}, saved as {saved.name}", details, *changes, "", sep="\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    files = sorted(file for part in ("releases", "faults") for file in (FIXTURES / part).rglob("*.py"))
    seeds = {file: file.read_text(encoding="utf-8").split("\n") for file in files if file.stat().st_size < 30_000}
    files = list(seeds)
    signal.signal(signal.SIGPROF, on_hang)
    deadline = time.monotonic() + options.seconds
    cases, causes = 0, Counter[str]()
    while time.monotonic() < deadline:
        rng = random.Random(f"{options.seed}/{cases}")
        seed = rng.choice(files)
        lines = list(seeds[seed])
        for _ in range(rng.choice([1, 3, 6, 12, 24])):
            edit(lines, seeds[rng.choice(files)], rng)
        if result := failure(lines):
            cause, details = result
            causes[cause] += 1
            if causes[cause] == 1:
                print(f"case {cases}: {cause}")
                show(seed, seeds[seed], lines if "Hang" in cause else shrunk(seeds[seed], lines, cause), details)
        cases += 1
    for cause, count in causes.most_common():
        print(f"{count:6} {cause}")
    print(f"{cases} cases, {causes.total()} failures, {time.process_time():.0f} s of CPU time")
    return 1 if causes else 0


if __name__ == "__main__":
    sys.exit(main())
