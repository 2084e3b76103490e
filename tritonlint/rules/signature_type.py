"""signature-type: the kernel's signature does not fit what the launch passes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import search
from tritonlint.core.graph.dtypes import BY_SIGNATURE, U32
from tritonlint.core.graph.events import Launch, Slot
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import Size, is_float, is_size
from tritonlint.core.language.refusals import Refused
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query
from tritonlint.results import Consequence
from tritonlint.rules.base.addresses import mistyped_pointers
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.refusals import reports_refusals
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel, checks_launch
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan, Unstageable, call_of

reports_refusals("signature-type", Refused.ARGUMENT, "List its value among the constants, or give it a type.")


class WrongArgument(Evidence, tag="pointer-type"):
    parameter: str | None  # None if it is their number that is wrong
    needs_wrapper = True

    def plan(self) -> Plan:
        if self.parameter is None:
            return run_wrapper(self.scene, "check_argument_count")
        return run_wrapper(self.scene, "check_pointer_type", parameter=self.parameter)


class UnfitScalar(Evidence, tag="scalar"):
    parameter: str
    depends_on = (((3, 3), "the extension of unsigned offsets"),)

    def plan(self) -> Plan:
        launch, name = self.scene.launch, self.parameter
        if (passed := launch.scalars.get(name)) is None:
            raise Unstageable(f"the value of {name} is not known")
        declared, constant = launch.signature[name], launch.constants.get(name)
        call = call_of("check_scalar", parameter=name, declared=declared, passed=passed, constant=constant)
        return Plan("", call, "A tiny kernel with the same parameter type reports what it receives.")


def _issue(
    label: str, message: str, mend: str, evidence: WrongArgument | UnfitScalar, consequence: Consequence
) -> Issue:
    issue = Issue(
        "signature-type", "error", None, label, message, mend, evidence, evidence.parameter, consequence=consequence
    )
    issue.blames_buffer = issue.blames_declaration = True
    return issue


@checks_kernel(Stage.DECLARATIONS)
def check_types(trial: Trial) -> Iterator[Issue]:
    run = trial.run
    for name in mistyped_pointers(run):
        passed = f"a {run.buffers[name].dtype} tensor"
        yield _issue(
            passed,
            f"{name} is declared `{run.meta.signature[name]}`, but the launch passes {passed}",
            "The kernel steps through it at the wrong width or reads its bits as another type. "
            "Make the two types agree.",
            WrongArgument(Scene(), name),
            "corrupted-memory" if _writes_too_wide(run, name) else "wrong-numbers",
        )
    # Scalars that do not fit share their cause, so the first speaks for all.
    yield from islice(filter(None, (_scalar(run, name) for name in run.meta.params)), 1)


def _writes_too_wide(run: KernelRun, name: str) -> bool:
    passed = run.buffers[name].dtype
    stores = (each.pointer for each in run.record.accesses if each.kind in ("store", "atomic"))
    return any(each and passed and each.param == name and each.dtype.size > passed.size for each in stores)


def _scalar(run: KernelRun, name: str) -> Issue | None:
    dtype = BY_SIGNATURE.get(run.meta.signature.get(name, ""))
    if dtype is U32 and (name.endswith("numel") or name.startswith("ks")):
        return _issue(
            "typed u32",
            f"the size {name} is typed `u32`, so comparisons with it are unsigned and a loop up to it never runs",
            "Sizes of 2^31 and more need `i64` and 64-bit indexing, which Inductor has from torch 2.1.",
            UnfitScalar(Witness(run).scene(), name),
            "wrong-numbers",
        )
    if dtype is None or name not in run.record.unfit_arguments.values():
        return None
    outcome = search(
        run, Query((), build.negate(build.between(dtype.low, run.scalars[name], dtype.high)))
    ).counterexample
    if not outcome:
        return None
    from tritonlint.rules.base.quoted_bounds import quote, spelled_size

    witness = Witness(run, outcome.point)
    value = witness.value(run.scalars[name])
    reach = quote(witness, run.scalars[name], (), dtype.low, dtype.high)
    formula = f"{name} = {spelled_size(witness, run.scalars[name])}" if reach.condition is not None else ""
    issue = _issue(
        f"{value} does not fit {dtype}",
        witness.sentence(f"{name} is {value}, which its type `{dtype.name}` cannot hold", outcome, False, formula),
        "Declare the parameter as `i64`, or guard the size so that it stays in range.",
        UnfitScalar(witness.scene(), name),
        "wrong-numbers",
    )
    issue.bound = reach.condition
    issue.severity, issue.witness = outcome.severity, {"sizes": witness.sizes, "value": value}
    return issue


def _wrong_kind(declared: str, value: Tensor | Size) -> str:
    """What the launch passes instead, if it cannot be of the declared type."""
    if declared.startswith("*"):
        return "a number" if is_size(value) else ""
    if declared not in BY_SIGNATURE:
        return ""
    if isinstance(value, Tensor) and value.storage.device and value.storage.device.type != "cpu":
        return "a tensor"
    return "a float" if is_float(value) and BY_SIGNATURE[declared].kind in ("int", "uint") else ""


def _wrong_slot(name: str, declared: str, slot: Slot, is_read: bool) -> str:
    """The driver copies as many bytes as the kernel declares. Of a wider integer these are the low ones, which do."""
    wanted, packed = BY_SIGNATURE.get(declared), slot.dtype
    if slot.named not in ("", name):
        return f"the argument for {slot.named}"
    if wanted is None or not is_read:
        return f"{packed} bytes" if packed and declared.startswith("*") else ""
    if packed is None:
        return "an address"
    fits = packed.is_integer and packed.size >= wanted.size if wanted.is_integer else packed is wanted
    return "" if fits else f"{packed} bytes"


@checks_launch
def check_arguments(launch: Launch) -> Iterator[Issue]:
    if launch.miscount:
        given, expected = launch.miscount
        message = f"the launch passes {given} arguments, and the kernel takes {expected}"
        mend = "Pass one argument for each parameter that is not a constexpr."
        issue = _issue(f"{given} arguments", message, mend, WrongArgument(Scene(), None), "crash")
        issue.witness = {"given": given, "expected": expected}
        yield issue
    meta = launch.kernel.meta
    for name, slot in (launch.packing or {}).items():
        if packed := _wrong_slot(name, declared := meta.signature.get(name, ""), slot, name not in meta.stated):
            message = f"{name} is declared `{declared}`, but the wrapper packs {packed} in its place"
            mend = "Pack the arguments in the order of the kernel's signature, each in a variable of its type."
            yield _issue(f"packed as {packed}", message, mend, WrongArgument(Scene(), name), "wrong-numbers")
            return
    for name, argument in launch.arguments.items():
        if passed := _wrong_kind(declared := meta.signature.get(name, ""), argument.value):
            message = f"{name} is declared `{declared}`, but the launch passes {passed}"
            mend = "Check the order of the arguments, and round a size before it is passed."
            yield _issue(passed, message, mend, WrongArgument(Scene(), name), "crash")
            return
