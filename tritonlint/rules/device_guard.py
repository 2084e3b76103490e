"""device-guard: a launch's device is not made current, or its guard, stream, kernel and buffers disagree on it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.places import Site
from tritonlint.results import Severity
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_launch
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.plan import Plan, call_of

_GUARD = "`with torch.cuda._DeviceGuard(n):` followed by `torch.cuda.set_device(n)`, as torch writes it from 2.0 on"


class Devices(Evidence, tag="device"):
    is_guarded: bool
    sets_device: bool
    roles: dict[str, int | None]  # the devices of the kernel, the guard and the stream
    buffers: list[Device]

    def plan(self) -> Plan:
        indices = [device.index for device in self.buffers if device.index is not None]
        home = next((gpu for gpu in (self.roles["kernel"], self.roles["guard"], *indices) if gpu is not None), 0)
        recorded = {role: home if gpu is None else gpu for role, gpu in self.roles.items()}
        recorded["buffers"] = next((gpu for gpu in indices if gpu != home), home)
        # Only which of them differ matters, so any machine with that many GPUs will do.
        numbers = list(dict.fromkeys(recorded.values()))
        gpus: dict[str, int | None] = {role: numbers.index(gpu) for role, gpu in recorded.items()}
        if not self.is_guarded:
            gpus["guard"] = None
        if any(device.type == "cpu" for device in self.buffers):
            gpus["buffers"] = None
        call = call_of("check_device", gpus=gpus, calls_set_device=self.sets_device)
        return Plan("", call, "A tiny kernel is launched from a fresh thread, with devices handled as in the wrapper.")


class _Stranger(NamedTuple):
    """A part of a launch that is not on the guard's device."""

    fact: str
    parameter: str | None = None
    stream_site: Site | None = None


@checks_launch
def check(launch: Launch) -> Iterator[Issue]:
    guard = launch.scope.guard
    if not launch.kernel.meta.needs_guard:
        return
    if guard is None:
        message = "the launch is outside any device guard, so it runs on whichever device is current"
        yield _issue(launch, "error", "no guard around this", message, f"Put the launch inside {_GUARD}.")
    elif stranger := next(_strangers(launch, guard.device), None):
        message = f"the guard selects {guard.device}, but {stranger.fact}"
        fix = "Use one device for the guard, the stream, the kernel and its buffers."
        issue = _issue(launch, "error", stranger.fact, message, fix, sets_device=True)
        issue.parameter = stranger.parameter
        issue.add_related(guard.site, "the guard")
        if stranger.stream_site:
            issue.add_related(stranger.stream_site, "the stream")
        yield issue
    elif not guard.sets_device and guard.device.type == "cuda":
        message = "the guard lacks `torch.cuda.set_device`; the launch fails if autograd's thread has no context yet"
        issue = _issue(launch, "warning", "this does not create a context", message, f"Write {_GUARD}.")
        issue.site = guard.site
        yield issue


def _devices_of_buffers(launch: Launch) -> dict[str, Device]:
    signature = launch.kernel.meta.signature
    return {
        name: tensor.storage.device
        for name, argument in launch.arguments.items()
        if isinstance(tensor := argument.value, Tensor)
        and tensor.storage.device
        and signature.get(name, "").startswith("*")
    }


def _strangers(launch: Launch, guarded: Device) -> Iterator[_Stranger]:
    stream, compiled_for, buffers = launch.stream, launch.kernel.meta.device_index, _devices_of_buffers(launch)
    if guarded.index is not None:
        fitting = (None, guarded.index)
        if stream and stream.device not in fitting:
            yield _Stranger(f"the stream is that of device {stream.device}", stream_site=stream.site)
        if compiled_for not in fitting:
            yield _Stranger(f"the kernel is compiled for device {compiled_for}")
        for name, device in buffers.items():
            if device.type == guarded.type and device.index not in fitting:
                yield _Stranger(f"{name} is on device {device.index}", name)
    for name, device in buffers.items():
        if device.type == "cpu":
            yield _Stranger(f"{name} is on the CPU", name)


def _issue(
    launch: Launch, severity: Severity, label: str, message: str, fix: str, *, sets_device: bool = False
) -> Issue:
    guard, stream = launch.scope.guard, launch.stream
    roles = {
        "kernel": launch.kernel.meta.device_index,
        "guard": guard.device.index if guard else None,
        "stream": stream.device if stream else None,
    }
    return Issue(
        rule="device-guard",
        severity=severity,
        consequence="crash",
        site=None,
        label=label,
        message=message,
        help=fix,
        evidence=Devices(Scene(), guard is not None, sets_device, roles, list(_devices_of_buffers(launch).values())),
        cause=message,
    )
