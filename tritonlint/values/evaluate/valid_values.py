"""Learns which values a graph's inputs may hold, and which of them it treats specially.

Inputs are numbered, and a set of them is an integer with one bit each (`bit_of`). Every computed value carries such a
set, its *sources*. So when an index check fails, `InputRanges` knows which integer inputs to draw differently.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum
from functools import reduce
from operator import or_

USUAL_INTEGER_BOUND = 1000
_MOST_THRESHOLDS = 48


def bit_of(number: int) -> int:
    return 2 << number


class Flavour(Enum):
    """The kinds of sample, the most telling first. Each value is the description that a report gives."""

    NORMAL = "floats around zero"
    POSITIVE = "positive floats, largest at the edges"
    LARGE = "large floats, and integers of every width"
    LITERAL = "zeros of both signs, and values at and around those that the code compares with"
    SPECIAL = "some NaN and infinities, and the ends of each integer type"
    TIED = "a few values with many ties, smallest at the edges"
    SMALL = "small floats, and negative integers"

    @property
    def is_extreme(self) -> bool:
        """Whether a right program may well refuse such inputs, or be undefined on them."""
        return self in (Flavour.LARGE, Flavour.LITERAL, Flavour.SPECIAL)


@dataclass
class InputUses:
    """What one side was seen to do with its inputs. A key is the sources of a value."""

    bounds: dict[int, int] = field(default_factory=dict)  # the least size that an assert held them to
    singled_out: dict[int, int] = field(default_factory=dict)  # an integer that they were tested against with `==`
    thresholds: set[float] = field(default_factory=set)  # the constants that any data was compared with
    sizes: int = 0  # those that the host reads, for a size or a branch


@dataclass
class InputRanges:
    """What the inputs may hold. For integers, this is learnt from the asserts and accesses that they fail."""

    bounds: dict[int, int] = field(default_factory=dict)  # an exclusive upper bound, by the input's bit
    natural: int = 0  # those that must not be negative
    centred: int = 0  # those that hold their middle value at every edge, as offsets into a padded window must
    wrapping: int = 0  # those that go to an operator which counts a negative index from the end
    integers: int = 0  # all the integer inputs
    modest: int = 0  # those that get no extreme values, although they have no bound
    # What a kernel singles out with `==`, such as an index to ignore. None, once it has proved invalid.
    sentinels: dict[int, int | None] = field(default_factory=dict)
    thresholds: tuple[float, ...] = ()
    # These two are for the flavours that are meant to be like a model's real inputs.
    fan_ins: tuple[int, ...] = ()  # by each input's number: for a weight, how many of its elements go into one sum
    positive: int = 0  # the floats whose root or logarithm is taken

    def copy(self) -> InputRanges:
        return replace(self, bounds=dict(self.bounds), sentinels=dict(self.sentinels))

    def bits(self, sources: int) -> list[int]:
        """Lists the bit of each integer input among `sources`."""
        return [1 << at for at in range(sources.bit_length()) if sources & self.integers & (1 << at)]

    def may_be_extreme(self, bit: int) -> bool:
        return bit not in self.bounds and not bit & (self.modest | self.centred)

    def learn(self, ours: InputUses, theirs: InputUses) -> None:
        """Takes in what two sides did with inputs that both accepted."""
        for sources, bound in sorted(ours.bounds.items(), key=lambda pair: pair[1]):
            if bound > 0:
                for bit in self.bits(sources):
                    self.bounds.setdefault(bit, bound)
        # A graph that checks no index need not wrap a negative one either.
        checked = [reduce(or_, uses.bounds, 0) for uses in (ours, theirs)]
        self.natural |= (checked[0] | checked[1]) & ~(checked[0] & checked[1] & self.wrapping)
        self.modest |= ours.sizes | theirs.sizes
        for sources, value in ours.singled_out.items():
            if len(bits := self.bits(sources)) == 1:
                self.sentinels.setdefault(bits[0], value)
        # A change most likely shows at a threshold that only one side has.
        one_sided, shared = ours.thresholds ^ theirs.thresholds, ours.thresholds & theirs.thresholds
        known = dict.fromkeys((*self.thresholds, *sorted(one_sided), *sorted(shared)))
        self.thresholds = tuple(known)[:_MOST_THRESHOLDS]

    def centre(self, sources: int) -> bool:
        """Centres these inputs, and returns whether any was not centred yet."""
        new = sources & self.integers & ~self.centred
        self.centred |= new
        return bool(new)

    def narrow(self, sources: int, asserted: dict[int, int], flavour: Flavour) -> bool:
        """Makes the inputs that failed a check tamer by one step. Returns whether there was a step left to take."""
        before = dict(self.bounds), self.centred
        if flavour.is_extreme:
            # Any other fault lies with the floats, and says nothing of the integers' bounds.
            extreme = sum(filter(self.may_be_extreme, self.bits(sources)))
            self.modest |= extreme
            return bool(extreme)
        planted = [bit for bit in self.bits(sources) if self.sentinels.get(bit) is not None]
        if flavour is Flavour.TIED and planted:
            self.sentinels |= dict.fromkeys(planted)
            return True
        if flavour is Flavour.SMALL and sources & self.integers & ~self.natural:
            self.natural |= sources
            return True
        for bit in self.bits(sources):
            bound = self.bounds.get(bit, USUAL_INTEGER_BOUND)
            stated = min((size for held, size in asserted.items() if held & bit and size > 0), default=bound)
            if stated == bound and not self.centred & bit and any(held & bit for held in asserted):
                self.centred |= bit
                continue
            self.bounds[bit] = stated if stated < bound else max(bound // 2, min(bound, 2))
        return before != (self.bounds, self.centred)
