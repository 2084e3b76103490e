"""Who may still use a buffer: after a move, in a partition, through a view, and where it is the caller's."""

import pytest
from paths import FIXTURES
from programs import copying, found, lint, new, run, verdicts_of, wrapper

import tritonlint

COPY = copying("copy")
FILLED = f"buf0 = {new(20, 30)}", run("copy", "x", "buf0", 600)
CPP = (FIXTURES / "cpp/torch-2.11.0/tiled.wrapper.cpp").read_text()
PARTITIONS = (FIXTURES / "releases/torch-2.14.1/partitions.py").read_text()
CPP_LAUNCH = "call_triton_poi_fused_mul_t_0(arg0_1, arg1_1, buf0, 300L"


@pytest.mark.parametrize(
    "giving_up",
    [
        "auto buf9 = std::move(buf0);",
        "RAIIAtenTensorHandle buf9(buf0.release());",
        "buf0.reset();",
        "auto buf9 = std::move(arg1_1);",
    ],
)
def test_a_handle_that_was_given_up_cannot_be_used(giving_up):
    assert CPP_LAUNCH in CPP
    report = tritonlint.lint_source(CPP.replace(CPP_LAUNCH, f"{giving_up}\n{CPP_LAUNCH}"), "model.wrapper.cpp")
    assert set(found(report)) == {("undefined-name", "error")}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("partition0_args = [arg0_1,]", "partition0_args = [arg0_1, arg0_1]"),
        ("    buf2, = args", "    buf2, s0 = args"),
        ("    return (buf0, )", "    return (buf0, buf0)"),
        ("(buf3,) = self", "(buf3, buf4) = self"),
    ],
)
def test_a_partition_takes_and_returns_as_many_values_as_its_caller_has(old, new):
    assert old in PARTITIONS
    assert found(lint(PARTITIONS.replace(old, new))) == [("undefined-name", "error")]


@pytest.mark.parametrize(
    ("view", "faults"),
    [
        ("buf0.view(600)", 0),
        ("buf0.view(-1, 15)", 0),
        ("buf0.view(601)", 1),
        ("buf0.view((20, 15))", 1),
        ("buf0.view(-1, 7)", 1),
        ("aten.view.default(buf0, [30, 30])", 1),
        ("buf0.reshape(30, 30)", 1),
    ],
)
def test_a_view_has_as_many_elements_as_its_base(view, faults):
    report = lint(wrapper([COPY], *FILLED, f"buf1 = {view}", "return (buf1,)"))
    assert found(report) == [("layout-mismatch", "error")] * faults


def test_an_input_is_not_the_wrappers_to_reuse():
    scratch = "buf1 = x; del x  # reuse", run("copy", "buf0", "buf1", 600)
    assert found(lint(wrapper([COPY], *FILLED, *scratch, "return (buf1,)"))) == [("clobbered-buffer", "error")]


def test_a_write_to_an_input_that_nothing_declares_is_not_proved():
    report = lint(wrapper([COPY], *FILLED, run("copy", "buf0", "x", 600), "return ()"))
    assert verdicts_of(report, "clobbered-buffer") == {"unknown"}
    declared = wrapper(
        [COPY, copying("back", mutated=["out_ptr0"])], *FILLED, run("back", "buf0", "x", 600), "return ()"
    )
    assert "unknown" not in verdicts_of(lint(declared), "clobbered-buffer")
