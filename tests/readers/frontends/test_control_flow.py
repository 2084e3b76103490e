"""Branches, loops and giving up mean the same in a Python wrapper and in a C++ one."""

import pytest
from paths import FIXTURES

import tritonlint
from tritonlint.core.graph.events import ExternCall
from tritonlint.core.graph.memory import Tensor
from tritonlint.readers.frontends.readers import read_programs
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips

PYTHON = (FIXTURES / "releases/torch-2.11.0/pointwise.py").read_text()
PYTHON_LAUNCH = "triton_poi_fused_mul_sub_tanh_0.run(arg0_1, arg1_1, buf0"
CPP = (FIXTURES / "cpp/torch-2.11.0/tiled.wrapper.cpp").read_text()
CPP_LAUNCH = "call_triton_poi_fused_mul_t_0(arg0_1, arg1_1, buf0, 300L"


def in_python(statements):
    """`alike` has the layout of `buf0`, `small` is too short, and nothing tells `flag`."""
    head = [
        "alike = empty_strided_cuda((210, 45), (45, 1), torch.float32)",
        "small = empty_strided_cuda((9, ), (1, ), torch.float32)",
        "flag = arg0_1.any().item()",
    ]
    lines = [*head, *statements.split("\n"), PYTHON_LAUNCH]
    return tritonlint.lint_source(PYTHON.replace(PYTHON_LAUNCH, ("\n" + " " * 12).join(lines)))


def in_cpp(statements):
    head = "".join(
        f"AtenTensorHandle {name}; aoti_torch_empty_strided({layout}, cached_torch_dtype_float32, "
        f"cached_torch_device_type_cuda, this->device_idx_, &{name});\n"
        for name, layout in (("alike", "2, int_array_0, int_array_1"), ("small", "0, nullptr, nullptr"))
    )
    # A raw handle can be rebound as a Python name can. An owner would delete what it held.
    text = CPP.replace("RAIIAtenTensorHandle buf0(buf0_handle);", "AtenTensorHandle buf0 = buf0_handle;")
    return tritonlint.lint_source(text.replace(CPP_LAUNCH, f"{head}{statements}\n{CPP_LAUNCH}"), "model.wrapper.cpp")


@pytest.mark.parametrize(
    ("python", "cpp", "is_proved"),
    [
        ("if flag:\n    buf0 = alike", "if (flag) { buf0 = alike; }", True),
        ("if flag:\n    buf0 = small", "if (flag) { buf0 = small; }", False),
        ("if flag:\n    pass\nelse:\n    buf0 = small", "if (flag) {} else { buf0 = small; }", False),
        ("if 0:\n    buf0 = small", "if (0) { buf0 = small; }", True),
        ("while flag:\n    buf0 = alike", "while (flag) { buf0 = alike; }", True),
        ("while flag:\n    buf0 = alike\n    alike = small", "while (flag) { buf0 = alike; alike = small; }", False),
        (
            "while True:\n    buf0 = small\n    if flag:\n        break\n    buf0 = alike",
            "while (1) { buf0 = small; if (flag) break; buf0 = alike; }",
            False,
        ),
        (
            "while True:\n    buf0 = small\n    if flag:\n        buf0 = alike\n        break\n    buf0 = alike",
            "while (1) { buf0 = small; if (flag) { buf0 = alike; break; } buf0 = alike; }",
            True,
        ),
        (
            "while flag:\n    while flag:\n        if flag:\n            buf0 = alike",
            "while (flag) { while (flag) { if (flag) { buf0 = alike; } } }",
            True,
        ),
    ],
)
def test_a_variable_keeps_what_holds_on_every_path(python, cpp, is_proved):
    for report in (in_python(python), in_cpp(cpp)):
        assert (report.launches, report.skipped, report.findings) == (1, [], [])
        assert (report.accesses["proved"], report.accesses["unknown"]) == ((3, 0) if is_proved else (2, 1))


@pytest.mark.parametrize(
    ("python", "cpp", "unknown"),
    [("mystery(buf0)", "mystery(buf0);", 1), ("buf0.mystery()", "buf0.mystery();", 1), ("mystery()", "mystery();", 0)],
)
def test_an_unknown_call_is_counted_and_costs_only_what_it_is_given(python, cpp, unknown):
    for report in (in_python(f"from elsewhere import mystery\n{python}"), in_cpp(cpp)):
        assert [skip.reason.partition("not analysed: ")[2] for skip in report.skipped] == ["the call of mystery"]
        assert report.accesses["unknown"] == unknown


def test_an_unknown_call_hides_no_fault_in_another_buffer():
    for report in (in_python("print.mystery(small)\narg0_1 = alike"), in_cpp("mystery(small); arg0_1 = alike;")):
        assert report.skipped and "uninitialized-read" in [finding.rule for finding in report.findings]


@pytest.mark.parametrize(
    "statement",
    [
        "buf0 += 1",
        "buf0[0] = 1",
        "buf0.data = small",
        "del buf0.grad",
        "print(f'{buf0.resize_(1)}')",
    ],
)
def test_every_way_of_giving_up_is_counted(statement):
    assert in_python(statement).skipped


@pytest.mark.parametrize(
    "statement",
    [
        "torch.cuda.nvtx.range_push('graph 0')",
        "with torch._C._profiler._RecordFunctionFast('step'): pass",
        "u7 = buf0.stride(0).__floordiv__(4)",
        "limit = math.log2(8)",
    ],
)
def test_what_inductor_writes_is_not_given_up_on(statement):
    report = in_python(statement)
    assert (report.skipped, report.accesses["proved"]) == ([], 3)


def test_a_list_may_grow_in_a_loop():
    report = in_python("kept = [[] for _ in range(2)]\nwhile flag:\n    kept[1].append(arg0_1)\ntorch.stack(kept[1])")
    assert (report.skipped, report.accesses["proved"]) == ([], 3)


def test_a_list_that_a_branch_changes_is_changed_for_its_caller():
    report = in_python(
        "def pick(held):\n    if flag:\n        held[0] = small\nheld = [buf0]\npick(held)\nbuf0 = held[0]"
    )
    assert (report.skipped, report.accesses["unknown"]) == ([], 1)


@pytest.mark.parametrize(
    "packing",
    [
        """std::optional maybe{from(arg0_1)};
        std::array<StableIValue, 5> vars{from(arg0_1), from(std::nullopt), from(maybe), from(2.5), from("a b")};
        aoti_torch_call_dispatcher("mylib::mix", "", vars.data());""",
        """std::vector<c10::IValue> stack;
        stack.emplace_back(c10::IValue(*tensor_handle_to_tensor_pointer(arg0_1)));
        stack.emplace_back(c10::IValue());
        stack.emplace_back(c10::IValue(*tensor_handle_to_tensor_pointer(arg0_1)));
        stack.emplace_back(c10::IValue(static_cast<double>(2.5)));
        stack.emplace_back(c10::IValue(std::string("a b")));
        static auto op = c10::Dispatcher::singleton().findSchemaOrThrow("mylib::mix", "");
        op.callBoxed(&stack);""",
        """RAIIPyObject args(PyTuple_New(6));
        PyTuple_SetItem(args, 0, PyUnicode_FromString("torch.ops.mylib.mix.default"));
        PyTuple_SetItem(args, 1, PyCapsule_New(reinterpret_cast<void*>(arg0_1.get()), NULL, NULL));
        PyTuple_SetItem(args, 2, Py_None);
        PyTuple_SetItem(args, 3, PyCapsule_New(reinterpret_cast<void*>(arg0_1.get()), NULL, NULL));
        PyTuple_SetItem(args, 4, PyFloat_FromDouble(2.5));
        PyTuple_SetItem(args, 5, PyUnicode_FromString("a b"));
        RAIIPyObject result(PyObject_CallObject(custom_op_wrapper, args));""",
    ],
    ids=["stable", "boxed", "python"],
)
def test_a_call_through_the_dispatcher_keeps_all_of_its_arguments(packing):
    skips, text = Skips(), CPP.replace(CPP_LAUNCH, f"{{ {packing} }}\n{CPP_LAUNCH}")
    (program,) = read_programs(Document("model.wrapper.cpp", text, language="cpp"), (), skips)
    (call,) = program.graph.all(ExternCall)
    first, *rest = call.arguments.values()
    assert (call.operator, isinstance(first, Tensor), rest) == ("mylib.mix.default", True, [None, first, 2.5, "a b"])
