"""The bytes that an access touches, bounded from both sides: from below to prove them written, from above to accuse."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tritonlint.analysis.dataflow.boxes import EVERYTHING, Region, intersection_of_nested, union, volume
from tritonlint.limits import LimitExceeded


class Image(NamedTuple):
    """A footprint at one choice of the block sizes that it depends on."""

    blocks: dict[str, int]
    region: Region
    is_exact: bool = True  # otherwise some of the region may be left untouched
    is_one_to_one: bool = False


@dataclass(frozen=True, eq=False)
class Footprint:
    images: tuple[Image, ...]  # the most usual block sizes first

    @cached_property
    def most(self) -> Region:
        return union(image.region for image in self.images)

    @cached_property
    def least(self) -> Region:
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
        fitting = (each for each in self.images if all(blocks.get(n, size) == size for n, size in each.blocks.items()))
        return Footprint(tuple(fitting)) if blocks else self


def exactly(region: Region) -> Footprint:
    return Footprint((Image({}, region),))


def at_most(region: Region) -> Footprint:
    return Footprint((Image({}, region, is_exact=False),))


ANYWHERE = at_most(EVERYTHING)
