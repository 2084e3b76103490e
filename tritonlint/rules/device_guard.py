"""device-guard: a launch whose device is not made current, or whose parts disagree on the device."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.memory import Device, Tensor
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


@checks_launch
def check(launch: Launch) -> Iterator[Issue]:
    guard, stream, meta = launch.scope.guard, launch.stream, launch.kernel.meta
    pointers = {
        name: value.storage.device
        for name, (value, _, _) in launch.arguments.items()
        if isinstance(value, Tensor) and value.storage.device and meta.signature.get(name, "")[:1] == "*"
    }
    roles = {
        "kernel": meta.device_index,
        "guard": guard.device.index if guard else None,
        "stream": stream.device if stream else None,
    }

    def issue(severity: Severity, label: str, message: str, mend: str, sets_device: bool = False) -> Issue:
        evidence = Devices(Scene(), guard is not None, sets_device, roles, list(pointers.values()))
        return Issue("device-guard", severity, None, label, message, mend, evidence, cause=message, consequence="crash")

    if not meta.needs_guard:
        return
    if guard is None:
        message = "the launch is outside any device guard, so it runs on whichever device is current"
        yield issue("error", "no guard around this", message, f"Put the launch inside {_GUARD}.")
        return
    claims = [
        ("the stream is that of", roles["stream"], None),
        ("the kernel is compiled for", roles["kernel"], None),
        *((f"{name} is on", each.index, name) for name, each in pointers.items() if each.type == guard.device.type),
    ]
    others = [(f"{what} device {gpu}", name) for what, gpu, name in claims if gpu not in (None, guard.device.index)]
    others = others if guard.device.index is not None else []
    others += [(f"{name} is on the CPU", name) for name, device in pointers.items() if device.type == "cpu"]
    if others:
        fact, mend = others[0][0], "Use one device for the guard, the stream, the kernel and its buffers."
        found = issue("error", fact, f"the guard selects {guard.device}, but {fact}", mend, sets_device=True)
        found.parameter = others[0][1]
        found.also(guard.site, "the guard")
        if stream and fact.startswith(claims[0][0]):
            found.also(stream.site, "the stream")
        yield found
    elif not guard.sets_device and guard.device.type == "cuda":
        message = "the guard lacks `torch.cuda.set_device`; the launch fails if autograd's thread has no context yet"
        found = issue("warning", "this does not create a context", message, f"Write {_GUARD}.")
        found.site = guard.site
        yield found
