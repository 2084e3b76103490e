"""device-guard: a launch whose device is not made current, or whose parts disagree on the device."""

from __future__ import annotations

from typing import Any

from ..syntax.outline import Site
from ..wrapper.values import Launch, Tensor
from .issue import Issue

_GUARD = "`with torch.cuda._DeviceGuard(n):` followed by `torch.cuda.set_device(n)`, as torch writes it from 2.0 on"


def check(launch: Launch) -> list[Issue]:
    guard, stream = launch.guard, launch.stream
    devices = {
        name: each.value.storage.device for name, each in launch.arguments.items() if isinstance(each.value, Tensor)
    }
    pointers = {
        name: device
        for name, device in devices.items()
        if device and launch.kernel.meta.signature.get(name, "")[:1] == "*"
    }
    detail: dict[str, Any] = {
        "guard": guard and guard.device.index,
        "stream": stream and stream.index,
        "kernel": launch.kernel.meta.device_index,
        "buffers": {name: str(device) for name, device in pointers.items()},
    }

    def issue(
        problem: str, site: Site | None, label: str, message: str, mend: str, parameter: str | None = None
    ) -> list[Issue]:
        evidence = {"kind": "device", "detail": {"problem": problem, **detail}}
        return [
            Issue(
                "device-guard",
                "warning" if problem == "no-set-device" else "error",
                site,
                label,
                message,
                mend,
                parameter,
                evidence=evidence,
            )
        ]

    if launch.kernel.meta.device_type == "cpu":
        return []
    if guard is None:
        message = "the launch is outside any device guard, so it runs on whichever device is current"
        return issue("no-guard", None, "no guard around this", message, f"Put the launch inside {_GUARD}.")
    claims: list[tuple[str, int | None, str | None]] = [
        ("the stream is that of", detail["stream"], None),
        ("the kernel is compiled for", detail["kernel"], None),
    ]
    claims += [
        (f"{name} is on", device.index, name) for name, device in pointers.items() if device.type == guard.device.type
    ]
    on_host = next((name for name, device in pointers.items() if device.type == "cpu"), None)
    other = next(
        (claim for claim in claims if None not in (claim[1], guard.device.index) and claim[1] != guard.device.index),
        None,
    )
    if other or on_host:
        fact, parameter = (
            (f"{other[0]} device {other[1]}", other[2]) if other else (f"{on_host} is on the CPU", on_host)
        )
        found = issue(
            "mismatch",
            None,
            fact,
            f"the guard selects {guard.device}, but {fact}",
            "Use one device for the guard, the stream, the kernel and its buffers.",
            parameter,
        )
        found[0].also(guard.site, "the guard")
        if stream and other is claims[0]:
            found[0].also(stream.site, "the stream")
        return found
    if not guard.sets_device and guard.device.type == "cuda":
        message = "the guard lacks `torch.cuda.set_device`; the launch fails if autograd's thread has no context yet"
        return issue("no-set-device", guard.site, "this does not create a context", message, f"Write {_GUARD}.")
    return []
