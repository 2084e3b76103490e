"""Shrinking and grouping, with a made-up compiler that gets `argmax` wrong after a transpose."""

from tritonlint.hunt import session
from tritonlint.hunt.causes import RAISES, UNKNOWN, Failure, Fault, by_cause
from tritonlint.hunt.shrinking import shrink
from tritonlint.sweep.generate.program import Chain, Composed

WRONG = Failure("wrong-result", "inductor value", "")
INNOCENT = Chain({"a0": "x()"}, ("a1 = a0.argmax()",), ("a1",))
GUILTY = Chain(
    {"b0": "x()", "b3": "y()"},
    ("b1 = b0.sin()", "b2 = b1.t()", "b4 = b2 + b3", "b0.add_(1)", "b5 = b4.argmax()", "b6 = b5 * 2"),
    ("b6", "b1"),
)


def examine(program):
    for chain in program.chains:
        transposed = set()
        for line in chain.lines:
            result, _, expression = line.partition(" = ")
            if "argmax" in line and expression[:2] in transposed and program.options.get("needed"):
                return WRONG
            if ".t()" in line or expression[:2] in transposed:
                transposed.add(result)
    return None


def test_only_what_the_failure_needs_is_left():
    program = Composed("", (INNOCENT, GUILTY), dynamic=True, options={"needed": True, "other": 1})
    shrunk, _ = shrink(program, WRONG, examine)
    assert (shrunk.dynamic, shrunk.options) == (False, {"needed": True})
    assert shrunk.chains == (Chain({"b0": "x()"}, ("b2 = b0.t()", "b5 = b2.argmax()"), ("b5",)),)


def test_a_chain_that_cannot_be_compared_hides_no_fault(monkeypatch):
    opaque = Chain({"c0": "x()"}, ("c1 = c0.nextafter(c0)",), ("c1",))

    def examine_unless_opaque(program):
        return Failure(UNKNOWN, "", "not computed") if opaque in program.chains else examine(program)

    monkeypatch.setattr(session, "examine", examine_unless_opaque)
    monkeypatch.setattr(session, "_examine_if_valid", examine_unless_opaque)
    program = Composed("", (INNOCENT, GUILTY, opaque), options={"needed": True})
    found = {fault.name: fault.failure.kind for fault in session._faults_of("hunt-", program)}
    assert found == {"hunt-b": WRONG.kind, "hunt-c": UNKNOWN}


def fault(name, line, failure=WRONG):
    return Fault(name, Composed("", (Chain({"a0": "x()"}, (f"a1 = {line}",), ("a1",)),)), failure)


def groups_of(faults):
    return {tuple(fault.name for fault in group) for group in by_cause(faults)}


def test_a_fault_joins_a_simpler_one_that_explains_it():
    crash = Failure(RAISES, "KeyError ir.py:realize", "")
    faults = [
        fault("with-sin", "a0.t().sin().argmax()"),
        fault("bare", "a0.t().argmax()"),
        fault("divides", "a0 // 2"),
        fault("crashes", "a0.t().argmax()", crash),
        fault("crashes-too", "a0.flip(0)", crash),
    ]
    assert groups_of(faults) == {("bare", "with-sin"), ("divides",), ("crashes-too", "crashes")}


def test_a_tensor_of_constants_counts_as_a_number():
    faults = [fault("number", "a0 * 1"), fault("tensor", "a0 * torch.ones_like(a0)"), fault("other", "a0.cos() * 1")]
    assert groups_of(faults) == {("number", "tensor"), ("other",)}


def test_what_triton_refuses_is_grouped_by_the_operation():
    def refused(message):
        return Failure("invalid-operation", "", message)

    faults = [
        fault("adds", "a0.index_add(0, a0, a0)", refused("Triton has no atomic_add on int8")),
        fault("scatters", "a0.scatter_add(0, a0, a0)", refused("Triton has no atomic_add on uint16")),
        fault("other", "a0.index_add(0, a0, a0)", refused("Triton has no atomic_max on int8")),
    ]
    assert groups_of(faults) == {("adds", "scatters"), ("other",)}
