"""Correct code that looks like a read of unwritten memory, and the fault that is next to each."""

import pickle

import pytest
from programs import copying, found, kernel, lint, new, run, verdicts_of, wrapper

import tritonlint

READ, OUTPUT = "uninitialized-read", "unwritten-output"
COPY = copying("copy")
PADDED = "xindex % 30 + 32*(xindex // 30)"
IN_PLACE = kernel(
    "update", "p", "tl.store(p + xindex, tl.load(p + xindex, xmask) + 1, xmask)", mutated=["p"]
)  # fmt: skip
ADD_UP = kernel("add_up", "p", "tl.atomic_add(p + xindex % 20, 1.0, xmask)", mutated=["p"])


def consumed(kernels, *statements, reader="copy"):
    """`buf0` is read into the output."""
    return lint(wrapper(kernels, *statements, f"out = {new(600)}", run(reader, "buf0", "out", 600), "return (out,)"))


@pytest.mark.parametrize(("index", "faults"), [(PADDED, []), ("xindex", [(READ, "error")])])
def test_padding_between_rows_matters_only_if_it_is_read(index, faults):
    statements = f"buf0 = {new(20, 30, strides=(32, 1))}", run("pad", "x", "buf0", 600)
    report = consumed([copying("pad", target=PADDED), copying("copy", source=index)], *statements)
    assert found(report) == faults
    assert [finding.witness["offset"] for finding in report.findings] == [30] * len(faults)


@pytest.mark.parametrize(("kept", "faults"), [(300, []), (301, [(READ, "error")])])
def test_a_value_that_where_drops_is_not_used(kept, faults):
    select = f"tl.store(out_ptr0 + xindex, 2 * tl.where(xindex < {kept}, tl.load(in_ptr0 + xindex, xmask), 1.0), xmask)"
    kernels = [copying("half", mask="xindex < 300"), kernel("select", "in_ptr0 out_ptr0", select)]
    report = consumed(kernels, f"buf0 = {new(600)}", run("half", "x", "buf0", 600), reader="select")
    assert found(report) == faults
    assert verdicts_of(report, READ) == {"proved", *["violated"] * len(faults)}


def test_reuse_keeps_the_contents_only_for_a_kernel_that_works_in_place():
    made = f"buf1 = {new(600)}", run("copy", "x", "buf1", 600), "buf0 = buf1; del buf1  # reuse"
    assert verdicts_of(consumed([COPY, IN_PLACE], *made, run("update", "buf0", 600)), READ) == {"proved"}
    assert found(consumed([COPY], *made)) == [(READ, "warning")]
    assert found(consumed([COPY, ADD_UP], *made, run("add_up", "buf0", 600))) == [(READ, "warning")]


def test_a_writer_that_comes_too_late_is_named():
    late = f"buf0 = {new(600)}", f"out = {new(600)}", run("copy", "buf0", "out", 600), run("copy", "x", "buf0", 600)
    (finding,) = lint(wrapper([COPY], *late, "return (out, buf0)")).findings
    assert (finding.rule, finding.severity) == (READ, "error")
    assert {"allocated here", "this writes it too late", "launched here"} == {place.label for place in finding.related}


@pytest.mark.parametrize(
    ("writer", "verdicts"),
    [
        ("buf0.zero_()", {"proved"}),
        ("buf0.copy_(reinterpret_tensor(x, (600, ), (1, ), 0))", {"proved"}),
        ("aten.randint.low_out(0, 9, [600], out=buf0)", {"proved"}),
        ("torch.ops.mine.fill.default(x, buf0)", {"unknown"}),
        ("aten.index_put_(buf0, [x], x, False)", {"unknown"}),
        ("if x.item():\n    buf0.zero_()", {"unknown"}),
    ],
)
def test_what_may_write_a_buffer_stops_a_finding_and_only_what_must_gives_a_proof(writer, verdicts):
    report = consumed([COPY], f"buf0 = {new(600)}", writer)
    assert (found(report), verdicts_of(report, READ)) == ([], verdicts)


def test_a_write_in_the_other_branch_does_not_count():
    branches = "if x.item():", "    " + run("copy", "x", "buf0", 600), "else:", "    " + run("copy", "buf0", "out", 600)
    report = lint(wrapper([COPY], f"buf0 = {new(600)}", f"out = {new(600)}.zero_()", *branches, "return (out,)"))
    assert found(report) == [(READ, "warning")]


def test_an_empty_that_is_only_returned_or_partly_replaced_is_the_models_own():
    merge = "tl.store(out_ptr0 + xindex, tl.where(xindex < 9, 1.0, tl.load(in_ptr0 + xindex, xmask)), xmask)"
    report = consumed([kernel("copy", "in_ptr0 out_ptr0", merge)], f"buf0 = {new(600)}")
    assert (found(report), verdicts_of(report, READ)) == ([], {"unknown"})
    report = lint(wrapper([], f"buf0 = {new(600)}", "return (buf0,)"))
    assert (found(report), verdicts_of(report, OUTPUT)) == ([], {"unknown"})


def test_an_operand_that_only_gives_a_shape_is_not_read():
    call = "aten.convolution_backward(x, buf0, x, [0], [1], [0], [1], False, [0], 1, [True, {}, False])"
    reports = [lint(wrapper([], f"buf0 = {new(20, 30)}", f"return {call.format(flag)}")) for flag in (False, True)]
    assert list(map(found, reports)) == [[], [(READ, "warning")]]


def test_a_subgraph_hands_its_gap_to_its_caller():
    inner = (
        "def half(args):",
        f"    made = {new(600)}",
        "    " + run("half_copy", "args[0]", "made", 600),
        "    return (made,)",
    )
    report = consumed([COPY, copying("half_copy", mask="xindex < 300")], *inner, "(buf0,) = half([x])")
    assert [(finding.rule, finding.witness["offset"]) for finding in report.findings] == [(READ, 300)]


def test_a_place_in_a_pool_begins_unwritten():
    place = "alloc_from_pool(pool, 0, torch.float32, (600, ), (1, ))"
    made = f"pool = {new(600)}", f"buf1 = {place}", run("copy", "x", "buf1", 600), f"buf0 = {place}"
    assert found(consumed([COPY], *made)) == [(READ, "warning")]


def test_a_storage_that_was_resized_to_nothing_cannot_be_read():
    free, again = (f"torch.ops.inductor.resize_storage_bytes_(buf0, {size})" for size in (0, 2400))
    made = f"buf0 = {new(600)}", run("copy", "x", "buf0", 600), free
    assert found(consumed([COPY], *made)) == [("clobbered-buffer", "error")]
    assert found(consumed([COPY], *made, again, "buf0.zero_()")) == []


DYNAMIC = """
def call(args):
    arg0_1, arg1_1, x = args
    s0 = arg0_1
    s1 = arg1_1
    assert_size_stride(x, (s0, s1), (s1, 1))
    with torch.cuda._DeviceGuard(0):
        torch.cuda.set_device(0)
        buf0 = empty_strided_cuda((s0, s1), (s1, 1), torch.float32)
        k.run(x, buf0, s0, s1, s0*s1, stream=get_raw_stream(0))
    return (buf0,)


def get_args():
    arg0_1 = 20
    arg1_1 = 20
    x = rand_strided((20, 20), (20, 1), device='cuda:0', dtype=torch.float32)
"""


def dynamic(tmp_path, guards, sizes=None, call=DYNAMIC, **kernel_options):
    (tmp_path / "wr").mkdir(parents=True)
    (tmp_path / "wr" / "cwrapper.py").write_text(copying("k", sizes=["ks0", "ks1"], **kernel_options) + call)
    entries = tmp_path / "fxgraph" / "gr" / "fgraph"
    entries.mkdir(parents=True)
    guards = f"2 <= L['t0'] and 2 <= L['t1'] and L['t0']*L['t1'] <= 1000000{guards}"
    (entries / "entry").write_bytes(pickle.dumps({"cache_key": "cwrapper", "guards_expr": guards}))
    return tritonlint.lint_paths([tmp_path], sizes=sizes or {})


def test_a_transposed_store_fills_its_buffer_without_a_race_at_all_sizes(tmp_path):
    report = dynamic(tmp_path, "", target="xindex // ks0 + ks1*(xindex % ks0)")
    assert [verdicts_of(report, rule) for rule in (OUTPUT, "data-race")] == [{"proved"}] * 2


def test_an_operand_that_is_filled_only_at_the_example_is_tried_at_other_sizes(tmp_path):
    call = DYNAMIC.replace("return (buf0,", "return (aten.cumsum.default(buf0, 0),")
    assert call != DYNAMIC
    assert found(dynamic(tmp_path, "", call=call, mask="xmask & (xindex < ks0*ks0)")) == [(READ, "warning")]


def test_faults_that_the_example_hides_are_warnings(tmp_path):
    square = {"mask": "xmask & (xindex < ks0*ks0)"}
    (finding,) = dynamic(tmp_path / "free", "", **square).findings
    assert (finding.rule, finding.severity, finding.witness["element"]) == (OUTPUT, "warning", 21 * 21)
    assert found(dynamic(tmp_path / "tied", " and L['t0'] == L['t1']", **square)) == []
    (finding,) = dynamic(tmp_path / "asked", "", {"s1": 50}, **square).findings
    assert finding.witness["sizes"] == {"s0": 20, "s1": 50}
    assert ("data-race", "warning") in found(dynamic(tmp_path / "race", "", target="xindex % (ks0*ks0)"))


@pytest.mark.parametrize(
    "made",
    [
        "buf0 = aten.empty_strided.default([600], [1], dtype=torch.float32)",
        "buf0 = x.new_empty((600, ))",
        "buf0 = x; torch.ops.inductor.resize_storage_bytes_.default(x, 2400)",
    ],
)
def test_memory_that_an_operator_leaves_unwritten_is_not_proved(made):
    assert verdicts_of(consumed([COPY], made), READ) != {"proved"}
    assert found(consumed([COPY], made, "buf0.zero_()")) == []


@pytest.mark.parametrize(("count", "faults"), [(600, []), (599, [(READ, "error")])])
def test_a_loop_carries_what_its_body_wrote(count, faults):
    body = f"buf1 = {new(20, 30)}\n    {run('copy', 'buf0', 'buf1', count)}\n    buf0 = buf1"
    report = consumed([COPY], "buf0 = x", f"while aten.any.default(x):\n    {body}")
    assert found(report) == faults
    assert (verdicts_of(report, READ) == {"proved"}) == (not faults)


SCATTER = kernel("scatter", "ids:i64 p", "tl.store(p + tl.load(ids + xindex, xmask), 1.0, xmask)", mutated=["p"])


@pytest.mark.parametrize(
    ("filled", "scattered", "faults"),
    [(600, 20, []), (599, 600, [(READ, "warning")]), (0, 599, [(READ, "warning")]), (0, 600, [])],
)
def test_a_scatter_does_not_stand_in_for_a_fill(filled, scattered, faults):
    """As many indices as elements may be a permutation, into a `torch.empty`."""
    fill = run("copy", "x", "buf0", filled) if filled else "pass"
    scatter = "ids = aten.randperm.default(600)", run("scatter", "ids", "buf0", scattered)
    assert found(consumed([COPY, SCATTER], f"buf0 = {new(600)}", fill, *scatter)) == faults


@pytest.mark.parametrize(
    ("mask", "faults"), [("xmask", []), ("xindex < 599", [(OUTPUT, "error")]), ("", [(OUTPUT, "error")])]
)
def test_a_kernel_that_works_in_place_on_an_operators_result_must_store_all_of_it(mask, faults):
    store = f"tl.store(p + xindex, value, {mask})" if mask else "pass"
    update = kernel("update", "p", "value = tl.load(p + xindex, xmask) + 1", store, mutated=["p"])
    made = "buf0 = aten.mish(x)", "assert_size_stride(buf0, (20, 30), (30, 1))", "buf1 = buf0; del buf0  # reuse"
    assert found(lint(wrapper([update], *made, run("update", "buf1", 600), "return (buf1,)"))) == faults


@pytest.mark.parametrize(("value", "verdict"), [("tl.full([1], 2.0, tl.float32)", "proved"), ("xindex", "unknown")])
def test_indices_may_repeat_if_every_lane_stores_one_constant(value, verdict):
    mark = kernel("mark", "ids:i64 p", f"tl.store(p + tl.load(ids + xindex, xmask), {value}, xmask)", mutated=["p"])
    report = lint(wrapper([mark], "ids = aten.randperm.default(600)", run("mark", "ids", "x", 600), "return ()"))
    assert verdicts_of(report, "data-race") == {verdict}


@pytest.mark.parametrize(("mask", "faults"), [("xmask", []), ("xindex < 599", [(READ, "error")])])
def test_each_kernel_that_a_tuner_may_pick_must_write_it_all(mask, faults):
    either = "either = async_compile.multi_kernel('either', [copy, other])\n"
    kernels = [COPY, copying("other", mask=mask), either]
    assert found(consumed(kernels, f"buf0 = {new(600)}", run("either", "x", "buf0", 600))) == faults


def test_a_kernel_may_work_in_place_on_a_buffer_that_nothing_touched():
    handed_on = f"buf1 = {new(600)}", "buf0 = buf1; del buf1  # reuse", run("update", "buf0", 600)
    assert found(consumed([COPY, IN_PLACE], *handed_on)) == [(READ, "warning")]


@pytest.mark.parametrize(("returned", "faults"), [("buf0, out", []), ("out,", [(OUTPUT, "warning")])])
def test_a_result_that_nothing_uses_tells_that_the_outputs_writer_is_missing(returned, faults):
    made = f"buf0 = {new(600)}", run("copy", "x", "buf0", 600), f"out = {new(600)}"
    assert found(lint(wrapper([COPY], *made, f"return ({returned})"))) == faults
