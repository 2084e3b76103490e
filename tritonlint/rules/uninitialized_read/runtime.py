"""Shows that bytes stay as they were found, and that the results follow them."""

import torch

from tritonlint.rules.repro.runtime.tracing import Hook, TracedWrapper, address_of, bytes_behind, bytes_reached
from tritonlint.rules.repro.runtime.verdicts import CannotRun, Verification, gist


class Poisoning:
    """One run of the wrapper, with the buffer filled with one byte as soon as it is made."""

    def __init__(self, poison: int, first: int, end: int, in_part: bool) -> None:
        self.poison, self.first, self.end, self.in_part = poison, first, end, in_part
        self.storage: torch.Tensor | None = None
        self.survived = False
        self.operands: list[torch.Tensor] = []
        self.afterwards: list[torch.Tensor] = []  # copies of the operands, just after the line

    def fill(self, assigned: dict[str, torch.Tensor], _: object) -> None:
        for tensor in assigned.values():
            self.storage, reached = bytes_behind(tensor), bytes_reached(tensor)
            self.storage[reached.start : reached.stop] = self.poison

    def inspect(self, named: dict[str, torch.Tensor], _: object) -> None:
        self.operands = list(named.values())
        if self.storage is not None:
            is_poison = self.storage[self.first : self.end] == self.poison
            self.survived |= bool(is_poison.any() if self.in_part else is_poison.all())

    def keep(self, *_: object) -> None:
        self.afterwards = [operand.clone() for operand in self.operands]

    def changed_by_line(self, other: "Poisoning") -> int:
        """Count the operands' elements that differ from another run's after the line.

        This run's poison must be 0. Of the poisoned buffer, only what the line wrote counts.
        """
        assert self.storage is not None
        ours, theirs = [], []
        for operand, a, b in zip(self.operands, self.afterwards, other.afterwards, strict=False):
            where = a != 0 if address_of(operand) == address_of(self.storage) else ...
            ours.append(a[where])
            theirs.append(b[where])
        return differing_elements(ours, theirs)


def differing_elements(first: list[torch.Tensor], second: list[torch.Tensor]) -> int:
    """Count the elements that differ by more than the order of atomics explains."""
    count = 0
    for a, b in zip(first, second, strict=True):
        is_float = a.is_floating_point()
        same = torch.isclose(a.float(), b.float(), 1e-2, 1e-2, equal_nan=True) if is_float else a == b
        count += int((~same).sum())
    return count


def check_unwritten(text: str, lines: list[int], origin: int, first: int, end: int, in_part: bool) -> Verification:
    wrapper = TracedWrapper(text, [origin, lines[0]])
    wrapper.fill_fresh_buffers()
    results = []
    runs = [Poisoning(poison, first, end, in_part) for poison in (0, 0, 255)]  # the first is for the autotuner
    for run in runs:
        at_line: dict[tuple[str, int], Hook] = {("before", lines[0]): run.inspect, ("after", lines[0]): run.keep}
        try:
            results.append(wrapper.run({**at_line, ("after", origin): run.fill}))
        except RuntimeError as error:
            if not (run.poison and run.survived):
                raise
            return "confirmed", f"the wrapper runs with zeros in the buffer, and with ones it fails: {gist(error)}"
        if run.storage is None:
            raise CannotRun("the example inputs do not reach the line that makes the buffer")
    where = f"{'some of ' if in_part else ''}bytes {first} to {end - 1} of the buffer"
    if not (runs[1].survived and runs[2].survived):
        return "not-reproduced", f"{where} are written before this line"
    still = f"{where} still hold the poison at this line"
    if changed := differing_elements(results[1], results[2]):
        return "confirmed", f"{still}, and {changed} elements of the results follow it"
    if changed := runs[1].changed_by_line(runs[2]):
        return "confirmed", f"{still}, and {changed} elements that it writes follow it, though the results do not"
    return "not-reproduced", f"{still}, but neither what it writes nor the results depend on it"
