"""One row for each release of torch 2, and how to tell from its spelling which of them wrote a kernel."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from tritonlint.core.language.dialect import FUTURE, Dialect, Version


@dataclass(frozen=True, eq=False)
class Release:
    """What is particular to torch 2.`minor`."""

    minor: int
    triton: Version
    marker: str = ""  # what its decorators say, and no earlier release's do
    stream_name: str = "stream"  # as in `stream0 = get_raw_stream(0)`
    # Inductor drops a mask when the count is a multiple of the largest block, so a kernel must hold up to it.
    largest_x: int = 1024
    largest_x_on_rocm: int = 0
    largest_r: int = 2048
    largest_mix_order_x: int = 4096
    caps_blocks: bool = False  # its heuristics keep to the largest blocks
    grid_2d: str = "Grid2D"  # the formula behind `grid(y, x)`
    select_one_narrows: bool = False  # back from the 32 bits that `tl.sum` gives since Triton 3.3

    def then(self, triton: Version, marker: str = "") -> Release:
        """Makes the next release, which is like this one but for its Triton and its marker."""
        return replace(self, minor=self.minor + 1, triton=triton, marker=marker)


def _rows() -> list[Release]:
    """Lists the releases in order. Each row says only what changed."""
    return [
        row := Release(0, (2, 0), "meta="),
        row := replace(row.then((2, 1), "'device_type'"), largest_x=2048, caps_blocks=True),
        row := row.then((2, 2), "triton_meta="),
        row := replace(row.then((2, 3), "'backend_hash'"), largest_r=4096, grid_2d="Grid2DWithYZRemainderLost"),
        row := replace(row.then((3, 0), "DeviceProperties("), largest_r=65536, grid_2d="Grid2DWithYZOverflow"),
        row := row.then((3, 1)),  # 2.5
        row := replace(row.then((3, 2), "'signature': {'"), largest_x=4096),
        row := row.then((3, 3), "'grid_type'"),
        row := row.then((3, 4)),
        row := row.then((3, 5)),
        row := replace(row.then((3, 6), "'force_filter_reduction_configs'"), largest_x_on_rocm=8192),  # 2.10
        row := row.then((3, 6), "'mix_order_reduction_allow_multi_stages'"),
        row := replace(row.then((3, 7)), stream_name="raw_stream", select_one_narrows=True),
        row := row.then((3, 7), "'batch_invariant'"),
        row := row.then((3, 8)),
        row := row.then((3, 9)),  # 2.15
        row := replace(row.then((3, 9), "'max_autotune_reduction'"), largest_mix_order_x=16),
        row.then(FUTURE),  # whatever comes next
    ]


RELEASES = _rows()
_FIRST_WITH_NAMED_AXES = RELEASES[7]


class Releases(NamedTuple):
    """The range of releases that may have written a kernel."""

    oldest: Release = RELEASES[0]
    newest: Release = RELEASES[-1]

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.oldest.triton, self.newest.triton)


def newest_release_of(module: str) -> Release:
    """Finds the last release that names its streams as this module does. Their kernels may look alike."""
    end = max(module.find(" = get_raw_stream("), 0)
    name = module[max(end - 40, 0) : end].rpartition(" ")[2].rstrip("0123456789")
    return next((release for release in reversed(RELEASES) if release.stream_name == name), RELEASES[-1])


def releases_of(decorator: str, header: str, newest_of_module: Release) -> Releases:
    """A kernel is no older than the last marker in its decorator, and older than the next marker."""
    newest = RELEASES[-1]
    if '"' in decorator or "{\n" in decorator:  # a formatter has been over it
        decorator = re.sub(r"\{\s+", "{", decorator.replace('"', "'"))
    for release in reversed(RELEASES):
        if release.marker and release.marker in decorator:
            if release is _FIRST_WITH_NAMED_AXES and "'backend_hash'" not in decorator:
                newest = RELEASES[-1]  # someone has trimmed the metadata, and later markers with it
            return Releases(
                release, newest_of_module if release.minor <= newest_of_module.minor < newest.minor else newest
            )
        if release.marker:
            newest = RELEASES[release.minor - 1]
    return Releases(_FIRST_WITH_NAMED_AXES) if "r0_numel" in header else Releases()
