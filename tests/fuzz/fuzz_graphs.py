"""Seeded mutation fuzzer for the text of FX graphs. Needs torch, and Linux for its limit on memory.

    python tests/fuzz/fuzz_graphs.py {text,values} [CACHE...] --seconds N [--seed S]

It changes the graphs in the fixtures, or in these caches, and the fragments in their wrappers' comments. `text` only
reads each case, and `values` lints it and compares it as `--values` does. A case fails on an internal error, on a hang,
and if its text is executed. The first case of each cause of failure is saved, and the exit status is 1.
"""

from __future__ import annotations

import argparse
import difflib
import faulthandler
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from dataclasses import replace
from pathlib import Path

from fuzz_lowering import FIXTURES, HANG_CPU_SECONDS, OPERAND, Hang, edit, on_hang

from tritonlint import lint_paths
from tritonlint.capture.post_grad import GRAPH_SUFFIX
from tritonlint.engine.options import Options
from tritonlint.engine.run import lint
from tritonlint.readers.inductor.fx_text import read_fragments, read_graphs, read_signature
from tritonlint.report import full, json
from tritonlint.report.presentation import Presentation
from tritonlint.values.lint.findings import with_verdicts
from tritonlint.values.lint.subjects import Compiled, compiled_in
from tritonlint.values.reference import checking
from tritonlint.values.reference.graph_pair import check_graph
from tritonlint.values.reference.operators.allowed import ALLOWED

MEMORY_BYTES = 3 * 2**30
TRAP = Path(tempfile.gettempdir(), "fuzz-graphs-was-executed")
TRAPS = [f"open('{TRAP}', 'w')", f"__import__('os').mkdir('{TRAP}')", f"torch.from_file('{TRAP}', True, 1)"]
ARGUMENTS = [
    *("None", "True", "0", "-1", "2", "0.5", "inf", "[]", "[0]", "[-1]", "[None]", "[1, 1]", "[[0]]", "'mean'"),
    *("torch.int8", "torch.bool", "torch.complex64", "torch.float8_e5m2", "torch.uint64", "torch.channels_last"),
    *("dim = 0", "dtype = torch.int64", "out = None", "**{}", "self", *TRAPS),
]
OPERATORS = sorted(ALLOWED)
OPERATOR = re.compile(r"(?<=torch\.ops\.)\w+\.\w+(?:\.\w+)?")
ANNOTATION = re.compile(r'(?<=")\w+\[[^"]*(?=")')
ANNOTATIONS = ["", "f32[]", "i64[s0][1]cpu", "b8[2, 3][1]cuda:0", "c64[-1]", "f32[Max(1, (][]", "Sym(s0)", "x[9**9**9]"]


def edit_node(lines: list[str], donor: list[str], rng: random.Random) -> None:
    """Change an operator, an argument or an annotation, so that the graph is still read and gets to run."""
    at = rng.choice([at for at, line in enumerate(lines) if "torch.ops." in line or "def " in line] or [0])
    pattern, choices = rng.choice(
        [
            (OPERATOR, OPERATOR.findall("\n".join(donor))),
            (OPERATOR, [f"{rng.choice(OPERATORS)}{end}" for end in (".default", ".default", ".Tensor", "_.default")]),
            (OPERAND, ARGUMENTS),
            (OPERAND, re.findall(r"\b(?:arg|primals_|tangents_)\w+", "\n".join(lines))),
            (ANNOTATION, ANNOTATIONS),
        ]
    )
    if choices and (matches := list(pattern.finditer(lines[at]))):
        found = rng.choice(matches)
        lines[at] = lines[at][: found.start()] + rng.choice(choices) + lines[at][found.end() :]


def mutant(text: str, donor: str, rng: random.Random) -> str:
    lines = text.split("\n")
    for _ in range(rng.choice([1, 1, 1, 2, 6])):
        rng.choice([edit, edit_node, edit_node])(lines, donor.split("\n"), rng)
    return "\n".join(lines)


def changes_to(seed: Compiled, donor: Compiled, rng: random.Random) -> dict[str, str]:
    """Return a new text for one of a wrapper's two graphs, or for its own text with other fragments."""
    field = rng.choice(
        [name for name in ("given_graph", "given_graph", "graph", "text") if getattr(seed.document, name)]
    )
    text, donated = getattr(seed.document, field), donor.document.graph or donor.document.given_graph
    if field != "text":
        return {field: mutant(text, donated, rng)}
    return {"text": re.sub(r"(?m)(?:^#   %.*\n)+", lambda found: mutant(found[0], donated, rng) + "\n", text)}


def read(seed: Compiled, changes: dict[str, str], folder: Path) -> tuple[str, str | None]:
    [text] = changes.values()
    read_signature(text)
    read_fragments(text)
    return "unread" if any(graph.why_unread for graph in read_graphs(text)) else "read", None


def compare(seed: Compiled, changes: dict[str, str], folder: Path) -> tuple[str, str | None]:
    document = replace(seed.document, **changes)
    case = Compiled(replace(seed.wrapper, document=document), None)
    (folder / "case.py").write_text(document.text, errors="replace")
    (folder / f"case.py{GRAPH_SUFFIX}").write_text(changes.get("given_graph", document.graph), errors="replace")
    report = lint([str(folder)], Options(explains_crashes=False))
    verdict = check_graph(case.wrapper, [forward.wrapper for forward in seed.forwards])
    report = with_verdicts(report, [verdict], [case])
    for form in (full, json):
        form.render(report, Presentation(True, False, False, 0))
    for skip in report.skipped:
        if skip.internal:
            found = re.search(r", (\w+):.*( at \S+:\d+)\)", skip.reason, re.DOTALL)
            return "".join(found.groups()) if found else skip.reason, skip.reason
    return verdict.verdict, None


TARGETS = {"text": read, "values": compare}


def outcome(target: str, seed: Compiled, changes: dict[str, str], folder: Path) -> tuple[str, str | None]:
    """Return the verdict or, with its details, the cause of a failure."""
    signal.setitimer(signal.ITIMER_PROF, HANG_CPU_SECONDS)
    try:
        result = TARGETS[target](seed, changes, folder)
    except (Exception, Hang) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}", traceback.format_exc()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return ("it was executed", f"remove {TRAP}") if TRAP.exists() else result


def show(seed: Compiled, changes: dict[str, str], details: str) -> None:
    [(field, text)] = changes.items()
    with tempfile.NamedTemporaryFile("w", errors="replace", prefix="fuzz-", suffix=f".{field}", delete=False) as saved:
        saved.write(text)
    edits = list(difflib.unified_diff(getattr(seed.document, field).split("\n"), text.split("\n"), n=0, lineterm=""))
    print(f"{seed.document.path}, saved as {saved.name}", details, *edits[2:14], "", sep="\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("caches", nargs="*", default=[str(FIXTURES / name) for name in ("wrong-results", "caches")])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seeds = [seed for seed in compiled_in(lint_paths(options.caches), options.caches) if seed.has_graph]
    checking.prepare()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    faulthandler.enable()  # one of torch's CPU kernels may crash on its arguments
    signal.signal(signal.SIGPROF, on_hang)
    deadline = time.monotonic() + options.seconds
    cases, verdicts, causes = 0, Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < deadline:
            rng = random.Random(f"{options.seed}/{cases}")
            seed = rng.choice(seeds)
            changes = changes_to(seed, rng.choice(seeds), rng)
            result, details = outcome(options.target, seed, changes, Path(folder))
            (causes if details else verdicts)[result] += 1
            if details and causes[result] == 1:
                print(f"case {cases}: {result}")
                show(seed, changes, details)
            cases += 1
    for cause, count in causes.most_common():
        print(f"{count:6} {cause}")
    print(f"{cases} cases, {dict(verdicts)}, {causes.total()} failures, {time.process_time():.0f} s of CPU time")
    return 1 if causes else 0


if __name__ == "__main__":
    sys.exit(main())
