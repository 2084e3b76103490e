"""Puts the verdicts of `diff --values` into words. `quote` makes text from the input safe for the format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from tritonlint.gate.comparison import Comparison
from tritonlint.report.wording import verification_text
from tritonlint.results import counted
from tritonlint.value_verdicts import UNDEFINED, Samples, Shown
from tritonlint.values.compare.verdicts import Difference, InputReads, PairVerdict

Quote = Callable[[str], str]
DIFFERING = "Values differ"
ADVICE = "No reference shows these to be fixes. If they are intended, accept them with --write-baseline FILE."
_LISTED_INPUTS = 6


def _kinds(comparison: Comparison) -> list[tuple[str, PairVerdict]]:
    """Label each pair with its outcome if it has one, with "proof" if it is proved, and else with its verdict."""
    return [
        (comparison.outcomes.get(at) or ("proof" if pair.basis == "proof" else pair.verdict), pair)
        for at, pair in enumerate(comparison.values or ())
    ]


def totals(comparison: Comparison) -> str:
    counts = Counter(kind for kind, _ in _kinds(comparison))
    passing = "".join(f"{counts[outcome]:,} {outcome}, " for outcome in ("fixed", "accepted") if counts[outcome])
    return (
        f"{counts['differs']:,} different, {passing}{counts['proof']:,} proved the same, "
        f"{counts['same']:,} the same on samples, {counts['unknown']:,} unknown"
    )


def sections(comparison: Comparison, quote: Quote) -> dict[str, list[list[str]]]:
    """Return, under each section's title, the lines of each of its pairs. Proved and accepted ones are only counted."""
    titles = {
        "differs": DIFFERING,
        "fixed": "Values fixed: AFTER agrees with the reference, and BEFORE does not",
        "unknown": "Values not compared",
        "same": "The same on samples, which is no proof",
    }
    kinds = _kinds(comparison)
    return {
        title: [list(_lines(pair, quote)) for kind, pair in kinds if kind == listed] for listed, title in titles.items()
    }


def _lines(pair: PairVerdict, quote: Quote) -> Iterator[str]:
    paths = " -> ".join(quote(path) for path in (pair.before, pair.after) if path)
    if pair.witness:
        yield f"{quote(pair.program)}: {paths}" if pair.program else paths
        yield from _witness_lines(pair.witness, quote)
    else:
        name = quote(pair.program) if pair.program else paths
        yield f"{name}: {_sampled(pair.samples) if pair.samples else quote(pair.reason or '')}"
    if pair.verification:
        yield f"verify: {quote(verification_text(pair.verification))}"


def _sampled(samples: Samples) -> str:
    which = "every element" if samples.every_element else f"{counted(samples.elements, 'element')} of large outputs"
    text = f"{which}, on {counted(samples.inputs, 'set')} of inputs"
    if len(samples.sizes) == 1:
        text += ", at the example sizes only"
    elif samples.sizes:
        text += f", at {len(samples.sizes)} sets of sizes"
    return text


def _value(value: Shown) -> str:
    return f"{value:.9g}" if isinstance(value, float) else str(value)


def _witness_lines(witness: Difference, quote: Quote) -> Iterator[str]:
    element = quote(f"{witness.output}{witness.element or ''}")
    share = f" ({witness.differing:,} of {witness.compared:,} elements compared differ)" if witness.compared > 1 else ""
    yield f"{element}: {quote(_value(witness.before))} before, {quote(_value(witness.after))} after{share}"
    if UNDEFINED in (witness.before, witness.after):
        yield "undefined: it comes from memory that is unwritten or out of bounds, or from a data race"
    if witness.exact is not None:
        yield f"precision: both sides mean {_value(witness.exact)}, and round differently than fusion explains"
    sizes = ", ".join(f"{name}={size}" for name, size in witness.sizes.items())
    if witness.kind != "interface" or sizes:
        yield f"inputs: {witness.inputs}" + (f", with {quote(sizes)}" if sizes else "")
    if parting := witness.parting:
        within = f" in {quote(parting.kernel)}, launched on line {parting.launch_line}" if parting.kernel else ""
        yield f"first difference at {quote(f'{parting.path}:{parting.line}')}{within}"
        yield f"    {quote(parting.source)}"
    for side, reads in (witness.reads or {}).items():
        # The inputs of which only this side reads some elements say the most, so they come first.
        ordered = sorted(reads, key=lambda read: not read.only_here)
        listed = [quote(_read(read)) for read in ordered[:_LISTED_INPUTS]]
        if len(reads) > _LISTED_INPUTS:
            listed.append(counted(len(reads) - _LISTED_INPUTS, "more input"))
        yield f"{side} reads {'; '.join(listed) or 'no input'}"
    if witness.assumes:
        yield f"assuming that {quote(witness.assumes)}"


def _read(reads: InputReads) -> str:
    def elements(first: list[list[int]], count: int) -> str:
        ellipsis = ["..."] if count > len(first) else []
        return ", ".join([*map(str, first), *ellipsis])

    if reads.count == len(reads.first):
        return f"{reads.input}{elements(reads.first, reads.count)}"
    own = f", {reads.only_here:,} of them on this side only: {elements(reads.first_only_here, reads.only_here)}"
    return f"{reads.count:,} elements of {reads.input}{own if reads.only_here else ''}"
