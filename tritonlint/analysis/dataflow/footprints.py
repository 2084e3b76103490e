"""The bytes that a use touches, bounded from both sides.

A store's `least` proves that bytes were written. Its `most` shows that some were not.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import msgspec

from tritonlint.analysis.dataflow.boxes import EVERYTHING, Region, intersection_of_nested, union, volume
from tritonlint.limits import LimitExceeded


class Image(NamedTuple):
    """A footprint at one choice of the block sizes that it depends on."""

    blocks: dict[str, int]
    region: Region
    is_exact: bool = True  # otherwise some of the region may be left untouched
    is_one_to_one: bool = False  # no two lanes touch the same byte


class Footprint(msgspec.Struct, frozen=True, eq=False, dict=True):
    """One image for each choice of the block sizes that matter to it. Most footprints have just one."""

    images: tuple[Image, ...]  # the most usual block sizes first

    @cached_property
    def most(self) -> Region:
        """The bytes that it may touch at some block size."""
        return union(image.region for image in self.images)

    @cached_property
    def least(self) -> Region:
        """The bytes that it surely touches at every block size."""
        with suppress(LimitExceeded):
            return intersection_of_nested([image.region if image.is_exact else () for image in self.images])
        return ()

    @property
    def usual(self) -> Image:
        return self.images[0]

    @property
    def smallest(self) -> Image:
        return min(self.images, key=lambda image: volume(image.region))

    def given(self, blocks: dict[str, int]) -> Footprint:
        """Keeps the images that agree with these block sizes."""

        def agrees(image: Image) -> bool:
            return all(blocks.get(name, size) == size for name, size in image.blocks.items())

        return Footprint(tuple(filter(agrees, self.images))) if blocks else self


def exactly(region: Region) -> Footprint:
    return Footprint((Image({}, region),))


def at_most(region: Region) -> Footprint:
    return Footprint((Image({}, region, is_exact=False),))


ANYWHERE = at_most(EVERYTHING)
