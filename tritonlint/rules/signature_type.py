"""signature-type: the kernel's signature does not fit what the launch passes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import search
from tritonlint.core.graph.dtypes import BY_SIGNATURE, U32
from tritonlint.core.graph.events import Launch, Slot
from tritonlint.core.graph.kernels import KernelMeta
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import Size, is_float, is_size
from tritonlint.core.language.refusals import Refused
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query
from tritonlint.results import Consequence
from tritonlint.rules.base.addresses import mistyped_pointers
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.refusals import reports_refusals
from tritonlint.rules.base.registry import checks_kernel, checks_launch
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence, Scene, Unstaged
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
    label: str,
    message: str,
    fix: str,
    evidence: WrongArgument | UnfitScalar | Unstaged,
    consequence: Consequence,
) -> Issue:
    return Issue(
        rule="signature-type",
        severity="error",
        consequence=consequence,
        site=None,
        label=label,
        message=message,
        help=fix,
        evidence=evidence,
        parameter=None if isinstance(evidence, Unstaged) else evidence.parameter,
        blames_buffer=True,
        blames_declaration=True,
    )


@checks_kernel(Stage.DECLARATIONS)
def check_types(context: KernelContext) -> Iterator[Issue]:
    run = context.run
    for name in mistyped_pointers(run):
        passed = f"a {run.buffers[name].dtype} tensor"
        message = f"{name} is declared `{run.meta.signature[name]}`, but the launch passes {passed}"
        fix = (
            "The kernel steps through it at the wrong width or reads its bits as another type. "
            "Make the two types agree."
        )
        consequence: Consequence = "corrupted-memory" if _writes_too_wide(run, name) else "wrong-numbers"
        yield _issue(passed, message, fix, WrongArgument(Scene(), name), consequence)
    for name in run.meta.params:
        if issue := _unsigned_size(run, name) or _too_large_for_its_type(run, name):
            yield issue
            return  # scalars that do not fit share their cause, so the first speaks for all


def _writes_too_wide(run: KernelRun, name: str) -> bool:
    passed = run.buffers[name].dtype
    written = (access.pointer for access in run.record.accesses if access.kind in ("store", "atomic"))
    return any(pointer and passed and pointer.param == name and pointer.dtype.size > passed.size for pointer in written)


def _unsigned_size(run: KernelRun, name: str) -> Issue | None:
    is_a_size = name.endswith("numel") or name.startswith("ks")
    if BY_SIGNATURE.get(run.meta.signature.get(name, "")) is not U32 or not is_a_size:
        return None
    message = f"the size {name} is typed `u32`, so comparisons with it are unsigned and a loop up to it never runs"
    fix = "Sizes of 2^31 and more need `i64` and 64-bit indexing, which Inductor has from torch 2.1."
    return _issue("typed u32", message, fix, UnfitScalar(Witness(run).scene(), name), "wrong-numbers")


def _too_large_for_its_type(run: KernelRun, name: str) -> Issue | None:
    dtype = BY_SIGNATURE.get(run.meta.signature.get(name, ""))
    if dtype is None or name not in run.record.unfit_arguments.values():
        return None
    passed = run.scalars[name]
    found = search(run, Query((), build.negate(build.between(dtype.low, passed, dtype.high)))).counterexample
    if found is None:
        return None
    from tritonlint.rules.base.quoted_bounds import quote, spelled_size

    witness = Witness(run, found.point)
    value = witness.value(passed)
    bound = quote(witness, passed, (), dtype.low, dtype.high).condition
    formula = "" if bound is None else f"{name} = {spelled_size(witness, passed)}"
    fault = f"{name} is {value}, which its type `{dtype.name}` cannot hold"
    message = witness.sentence(fault, found, with_place=False, bound=formula)
    fix = "Declare the parameter as `i64`, or guard the size so that it stays in range."
    issue = _issue(f"{value} does not fit {dtype}", message, fix, UnfitScalar(witness.scene(), name), "wrong-numbers")
    return replace(issue, severity=found.severity, bound=bound, witness={"sizes": witness.sizes, "value": value})


@checks_launch
def check_arguments(launch: Launch) -> Iterator[Issue]:
    if launch.miscount:
        given, expected = launch.miscount
        message = f"the launch passes {given} arguments, and the kernel takes {expected}"
        fix = "Pass one argument for each parameter that is not a constexpr."
        issue = _issue(f"{given} arguments", message, fix, WrongArgument(Scene(), None), "crash")
        yield replace(issue, witness={"given": given, "expected": expected})
    yield from _launcher_faults(launch.kernel.meta)

    # One argument out of place shifts those after it, so only the first is reported.
    meta = launch.kernel.meta
    for name, slot in (launch.packing or {}).items():
        declared = meta.signature.get(name, "")
        if packed := _wrong_slot(name, declared, slot, is_read=name not in meta.stated):
            message = f"{name} is declared `{declared}`, but the wrapper packs {packed} in its place"
            fix = "Pack the arguments in the order of the kernel's signature, each in a variable of its type."
            yield _issue(f"packed as {packed}", message, fix, WrongArgument(Scene(), name), "wrong-numbers")
            return
    for name, argument in launch.arguments.items():
        declared = meta.signature.get(name, "")
        if passed := _wrong_kind(declared, argument.value):
            message = f"{name} is declared `{declared}`, but the launch passes {passed}"
            fix = "Check the order of the arguments, and round a size before it is passed."
            yield _issue(passed, message, fix, WrongArgument(Scene(), name), "crash")
            return


def _launcher_faults(meta: KernelMeta) -> Iterator[Issue]:
    """Report what a recorded launch passes that the kernel cannot take."""
    for name in meta.pageable:
        message = f"{name} is a CPU tensor, which Triton's launcher refuses since the GPU cannot reach it"
        fix = "Move it to the GPU with `.to(device)`, or pin it with `.pin_memory()`."
        evidence = Unstaged(Scene(), "the launcher raises a ValueError, so the program itself shows it on a GPU")
        yield replace(_issue("a CPU tensor", message, fix, evidence, "crash"), parameter=name)
    for name, constant, passed in meta.baked_in:
        message = f"{name} is given {passed}, but the kernel was compiled with {name} = {constant} and never reads it"
        fix = f"Compile the kernel with arguments like those of its launches, or list {name} in `do_not_specialize`."
        evidence = Unstaged(Scene(), "the compiled kernel has no such parameter")
        yield replace(_issue(f"compiled for {constant}", message, fix, evidence, "wrong-numbers"), parameter=name)


def _wrong_kind(declared: str, value: Tensor | Size) -> str:
    """Say what the launch passes, if it cannot be of the declared type. Otherwise return ""."""
    if declared.startswith("*"):
        return "a number" if is_size(value) else ""
    if declared not in BY_SIGNATURE:
        return ""
    if isinstance(value, Tensor) and value.storage.device and value.storage.device.type != "cpu":
        return "a tensor"
    return "a float" if is_float(value) and BY_SIGNATURE[declared].kind in ("int", "uint") else ""


def _wrong_slot(name: str, declared: str, slot: Slot, *, is_read: bool) -> str:
    """Say what a C++ wrapper packs in a parameter's slot, if that is wrong. Otherwise return ""."""
    wanted, packed = BY_SIGNATURE.get(declared), slot.dtype
    if slot.named not in ("", name):
        return f"the argument for {slot.named}"
    if wanted is None or not is_read:
        return f"{packed} bytes" if packed and declared.startswith("*") else ""
    if packed is None:
        return "an address"
    # The driver copies as many bytes as the kernel declares. Of a wider integer these are the low ones, which do.
    fits = packed.is_integer and packed.size >= wanted.size if wanted.is_integer else packed is wanted
    return "" if fits else f"{packed} bytes"
