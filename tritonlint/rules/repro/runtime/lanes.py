"""The experiments that read the probes' log. `base` is always the address that the kernel's parameter holds."""

from typing import Any

from tritonlint.rules.repro.runtime.recording import Lane, run_program
from tritonlint.rules.repro.runtime.verdicts import Verification


def where(program: list[int], lane: int) -> str:
    return f"element {lane} of program {tuple(program)}"


def check_bounds(entry: Any, program: list[int], parameter: str, base: int, start: int, end: int) -> Verification:
    """Confirm that a live lane leaves its storage, which has the addresses from `start` up to `end`."""
    lanes = run_program(entry, program)[0]
    for number, lane in lanes.items():
        for address in (lane.lowest, lane.highest):
            if not start <= address <= end - lane.width:
                offset, first, stop = ((byte - base) // lane.width for byte in (address, start, end))
                valid = f"the valid offsets are {first} to {stop - 1}" if stop > first else "its storage is empty"
                return "confirmed", f"{where(program, number)} accesses {parameter}[{offset}]; {valid}"
    return "not-reproduced", f"the {len(lanes)} unmasked elements of program {tuple(program)} stay within {parameter}"


def offsets_of(lane: Lane, base: int) -> str:
    return " to ".join(str((address - base) // lane.width) for address in sorted({lane.lowest, lane.highest}))


def consequence(narrow: Lane | None, wide: Lane | None, parameter: str | None, base: int) -> str | None:
    """Say how one lane behaves differently in the kernel as it is and in the widened one, or return None."""
    if narrow is None or wide is None or narrow.visits != wide.visits:
        visits = [lane.visits if lane else 0 for lane in (narrow, wide)]
        return f"makes the access {visits[0]} times instead of {visits[1]}"
    if parameter and (narrow.lowest, narrow.highest) != (wide.lowest, wide.highest):
        return f"accesses {parameter}[{offsets_of(narrow, base)}] instead of {parameter}[{offsets_of(wide, base)}]"
    if narrow.bits != wide.bits:
        return f"ends up with {narrow.value} instead of {wide.value}"
    return "sees other addresses or values than in 64 bits" if narrow.digest != wide.digest else None


def check_wrap(entry: Any, program: list[int], parameter: str | None, base: int, is_loop: bool = False) -> Verification:
    """Run the program as it is, then with the one operation in 64 bits, and compare what the access sees."""
    for fill in (0, 1):  # a loaded 0 can hide a wrapped factor
        narrow, wraps = run_program(entry, program, fill, IN_64_BITS=False)
        if not wraps and not is_loop:
            return "not-reproduced", f"the operation is exact for every element of program {tuple(program)}"
        wide = run_program(entry, program, fill, IN_64_BITS=True)[0]
        for number in sorted({*narrow, *wide}):
            if effect := consequence(narrow.get(number), wide.get(number), parameter, base):
                cause = "the loop runs differently in 32 bits"
                if wrap := wraps.get(number) or next(iter(wraps.values()), None):
                    exact = wrap.highest if wrap.highest > 0 else wrap.lowest
                    machine = f" to {wrap.bits}" if wrap.lowest == wrap.highest else ""
                    cause = f"{exact} wraps{machine}"
                return "confirmed", f"{cause}; {where(program, number)} {effect}"
    return "not-reproduced", "no element of the access behaves differently in 64 bits"


def check_division(entry: Any, program: list[int]) -> Verification:
    live, zeros = run_program(entry, program)
    if zeros and live:
        return "confirmed", f"the divisor is 0 in {where(program, min(zeros))}"
    return "not-reproduced", f"program {tuple(program)} " + ("makes no access" if zeros else "has no divisor of 0")


def check_promise(entry: Any, program: list[int]) -> Verification:
    """Confirm that a hint in the kernel's text is false."""
    if lanes := run_program(entry, program)[0]:
        remainder = next(iter(lanes.values())).highest
        how = f", whose value leaves a remainder of {remainder}" if remainder else ""
        return "confirmed", f"the hint is false in program {tuple(program)}{how}"
    return "not-reproduced", f"the hint holds in program {tuple(program)}"


def check_padding(entry: Any, program: list[int], size: str, effect: str) -> Verification:
    """Confirm that a lane past `size` has an effect. `effect` describes it, with {} for the lane's value."""
    for fill in (0, 1):  # a loaded 0 is neutral in a sum
        if lanes := run_program(entry, program, fill)[0]:
            number = min(lanes)
            what = effect.format(lanes[number].value)
            return "confirmed", f"{where(program, number)} is past {size} and {what} ({len(lanes)} such elements)"
    return "not-reproduced", f"no element of program {tuple(program)} past {size} has any effect here"


def lanes_by_byte(lanes: dict[int, Lane]) -> dict[int, list[int]]:
    """Return the lanes that touch each byte, counting each lane's lowest and highest address."""
    touched: dict[int, list[int]] = {}
    for number, lane in lanes.items():
        for address in {lane.lowest, lane.highest}:
            for byte in range(address, address + lane.width):
                touched.setdefault(byte, []).append(number)
    return touched


def check_race(entry: Any, programs: list[list[int]], parameter: str, base: int, both_store: bool) -> Verification:
    """Confirm that a store of the first program and another lane's access in the second touch the same byte."""
    # Two stores race only with different values, and a pooling's gradient is 0 unless its index names the lane.
    fills = (0, -1, *range(1, 9)) if both_store else (0,)
    for fill in fills:
        stores = run_program(entry, programs[0], fill)[0]
        others = run_program(entry, programs[1], fill)[1]
        touched = lanes_by_byte(others)
        for number, lane in stores.items():
            for address in (lane.lowest, lane.highest):
                rivals = [other for byte in range(address, address + lane.width) for other in touched.get(byte, ())]
                for other in rivals:
                    is_same_lane = (programs[0], number) == (programs[1], other)
                    if is_same_lane or (both_store and lane.bits == others[other].bits):
                        continue
                    first = f"{where(programs[0], number)} stores to {parameter}[{(address - base) // lane.width}]"
                    action = "stores another value to" if both_store else "loads from"
                    return "confirmed", f"{first}, and {where(programs[1], other)} {action} the same address"
    return "not-reproduced", "no two different elements of the finding's programs conflict at its address"


def check_descriptor(entry: Any, program: list[int]) -> Verification:
    for part, lanes in zip(("base", "stride"), run_program(entry, program), strict=True):
        if lanes:
            return "confirmed", f"the descriptor's {part} is {lanes[0].highest} bytes past a multiple of 16"
    return "not-reproduced", "the descriptor's base and strides are multiples of 16 bytes"
