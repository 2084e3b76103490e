"""Keeps the baselines of earlier releases hiding what they hid.

The release that wrote a baseline without `"per_kernel": true` folded some findings of several kernels into one, and
listed only that one. If kernels A and B both overran `buf0`, the baseline names A alone. B's finding is therefore
hidden too, as long as A's is there and B reaches no further. The rules named here are frozen with that release.

A baseline without `"per_launch": true` lists a kernel's fault once, however many launches show it. It hides them all,
except a launch that is plainly worse than another: the same offsets in a shorter buffer, or further ones in a buffer
of the same size.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from tritonlint.results import Finding

_MODULE_IN_A_CACHE = re.compile(r"(?P<cache>.*)\b\w\w[/\\]c\w{51}\.py")
_STATES_A_BUFFER = re.compile(r"empty|assert_|reinterpret|alloc|strided")


def not_folded(unlisted: Sequence[Finding], listed: Sequence[Finding]) -> list[Finding]:
    """Return those of the `unlisted` findings that would not have been folded into a `listed` one."""
    listed_by_cause = defaultdict[Hashable, list[Finding]](list)
    for finding in listed:
        for cause in (*_causes_in_wrapper(finding), *_causes_in_cache(finding)):
            listed_by_cause[cause].append(finding)

    def is_folded(finding: Finding) -> bool:
        causes = list(_causes_in_wrapper(finding))
        if not _launch_lines(finding):  # a kernel that some wrapper launches is no mere candidate
            causes += _causes_in_cache(finding)
        return any(_covers(known, finding) for cause in causes for known in listed_by_cause[cause])

    return [finding for finding in unlisted if not is_folded(finding)]


def with_worse_launches(new: Sequence[Finding], findings: Sequence[Finding]) -> list[Finding]:
    """Add to the `new` findings those that follow one of them, and those that are worse than a hidden one."""
    shown = set(map(id, new))
    of_one_fault = defaultdict[Hashable, list[Finding]](list)
    for finding in findings:
        first = finding.follows or (finding.line, finding.column)
        of_one_fault[finding.path, finding.rule, finding.kernel, first].append(finding)
    for launches in of_one_fault.values():
        followers = [finding for finding in launches if finding.follows]
        if any(id(finding) in shown for finding in launches):
            shown.update(map(id, followers))
        elif followers:
            shown.update(map(id, _worse_than_another(launches)))
    return [finding for finding in findings if id(finding) in shown]


def _worse_than_another(launches: Sequence[Finding]) -> Iterator[Finding]:
    """A launch that differs from another in both its offsets and its buffer is that fault at other sizes."""
    for keys in (("low", "high"), ("first", "end")):
        alike = defaultdict[Hashable, list[Finding]](list)
        for finding in launches:
            alike[tuple((finding.witness or {}).get(key) for key in keys)].append(finding)
        for findings in alike.values():
            least = min(map(_overrun, findings))
            yield from (finding for finding in findings if _overrun(finding) > least)


def _launch_lines(finding: Finding) -> list[int]:
    return [place.line for place in (finding.place, *finding.related) if ".run(" in place.source]


def _causes_in_wrapper(finding: Finding) -> Iterator[Hashable]:
    """Within a wrapper, findings about one buffer were folded, and so were equal findings about the device."""
    if finding.rule in ("out-of-bounds", "signature-type"):
        last_launch = max(_launch_lines(finding), default=0)
        for place in finding.related:
            if place.line < last_launch and _STATES_A_BUFFER.search(place.source):
                yield finding.path, finding.rule, place.line, place.column
    if finding.rule == "device-guard":
        yield finding.path, finding.rule, finding.message


def _causes_in_cache(finding: Finding) -> Iterator[Hashable]:
    """Within a cache, the autotuning candidates that lost to a template were folded into it."""
    if module := _MODULE_IN_A_CACHE.fullmatch(finding.path):
        yield module["cache"], finding.rule, finding.place.source.strip(), finding.place.label


def _covers(known: Finding, other: Finding) -> bool:
    """A finding that is more severe than the known one, or reaches further, is a fault of its own."""
    if (known.severity, other.severity) == ("warning", "error"):
        return False
    return _overrun(other) <= _overrun(known)


def _overrun(finding: Finding) -> int:
    """Return by how many elements an access leaves its buffer, or 0 for a finding of another kind."""
    numbers = {key: value for key, value in (finding.witness or {}).items() if isinstance(value, int)}
    if not numbers.keys() >= {"offset", "first", "end"}:
        return 0
    lowest, highest = numbers.get("low", numbers["offset"]), numbers.get("high", numbers["offset"])
    return max(numbers["first"] - lowest, highest + 1 - numbers["end"])
