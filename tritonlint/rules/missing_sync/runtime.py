"""Holds the first step up on its stream, and shows that the second can start all the same."""

from typing import Any

import torch

from tritonlint.rules.repro.runtime.tracing import Hook, TracedWrapper, address_of
from tritonlint.rules.repro.runtime.verdicts import CannotRun, Verification

DELAY_CYCLES = 2_000_000_000


def check_overlap(text: str, lines: list[int], earlier: int, origin: int, on_host: bool) -> Verification:
    """`origin` is the line at which the second step's buffer begins, or 0 if the wrapper is given it."""
    seen: dict[str, Any] = {}

    def at_origin(assigned: dict[str, torch.Tensor], _: object) -> None:
        seen["own"] = set(map(address_of, assigned.values()))

    def hold_up(named: dict[str, torch.Tensor], _: object) -> None:
        seen["storages"] = set(map(address_of, named.values()))
        torch.cuda._sleep(DELAY_CYCLES)

    def mark_end(*_: object) -> None:
        seen["end"] = torch.cuda.current_stream().record_event()

    def at_second(named: dict[str, torch.Tensor], _: object) -> None:
        if "end" in seen:
            if not on_host:
                torch.cuda.current_stream().record_event().synchronize()
            seen["is_finished"] = seen["end"].query()
            shared = seen["storages"] & (seen.get("own") or seen["storages"])
            seen["shared"] = [name for name, tensor in named.items() if address_of(tensor) in shared]

    wrapper = TracedWrapper(text, [origin, earlier, lines[0]])
    wrapper.run({})  # compiling and autotuning wait for the device
    around_first: dict[tuple[str, int], Hook] = {("before", earlier): hold_up, ("after", earlier): mark_end}
    wrapper.run({("after", origin): at_origin, **around_first, ("before", lines[0]): at_second})
    if "shared" not in seen:
        raise CannotRun("the example inputs do not reach both lines")
    if not seen["shared"]:
        return "not-reproduced", "the two lines share no storage"
    if seen["is_finished"]:
        return "not-reproduced", f"line {earlier} has finished when this one starts, although it was delayed"
    return "confirmed", f"this line starts on {seen['shared'][0]} while line {earlier}, which shares it, is unfinished"
