"""Holds the first step up on its stream, and shows that the second can start all the same."""

from typing import Any

import torch

from ...staging.runtime.tracing import TracedWrapper, address_of
from ...staging.runtime.verdicts import CannotRun, Verdict

DELAY_CYCLES = 2_000_000_000


def check_overlap(text: str, lines: list[int], earlier: int, on_host: bool) -> Verdict:
    seen: dict[str, Any] = {}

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
            seen["shared"] = [name for name, tensor in named.items() if address_of(tensor) in seen["storages"]]

    wrapper = TracedWrapper(text, [earlier, lines[0]])
    wrapper.run({})  # compiling and autotuning wait for the device
    wrapper.run({("before", earlier): hold_up, ("after", earlier): mark_end, ("before", lines[0]): at_second})
    if "shared" not in seen:
        raise CannotRun("the example inputs do not reach both lines")
    if not seen["shared"]:
        return "not-reproduced", "the two lines share no storage"
    if seen["is_finished"]:
        return "not-reproduced", f"line {earlier} has finished when this one starts, although it was held up"
    return "confirmed", f"this line starts on {seen['shared'][0]} while line {earlier}, which shares it, is unfinished"
