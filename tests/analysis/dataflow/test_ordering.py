"""Each kind of wait, there and missing."""

import pytest
from programs import copying, found, lint, new, run, verdicts_of, wrapper

COPY = copying("copy")
FUNCTIONAL = "torch.ops._c10d_functional"
STREAMS = "torch.ops.streams"
FILLED = [f"buf0 = {new(600)}", f"out = {new(600)}", run("copy", "x", "buf0", 600)]
READ, OVERWRITE = run("copy", "buf0", "out", 600), run("copy", "x", "buf0", 600)
PINNED = f"host = {new(600, on='cpu_pinned')}"
FORK = [
    "side = _get_stream_by_index(2)",
    f"{STREAMS}.record_event.default(1, 0)",
    f"{STREAMS}.wait_event.default(1, 2)",
]
JOIN = f"{STREAMS}.record_event.default(3, 2); {STREAMS}.wait_event.default(3, 0)"
SYNCHRONIZE = "event = torch.Event(); event.record(); event.synchronize()"
REDUCE, WAIT = f"{FUNCTIONAL}.all_reduce_.default(buf0, 'sum', '0')", f"{FUNCTIONAL}.wait_tensor.default(buf0)"
KEEP = f"{STREAMS}.record_stream.default(buf0, 2)"
# What comes before the wait, the wait, and what comes after it.
PROGRAMS = {
    "fork": (["side = _get_stream_by_index(2)"], f"{STREAMS}.wait_stream.default(2, 0)", [f"with side: {READ}"]),
    "join": ([*FORK, f"with side: {OVERWRITE}"], JOIN, [READ]),
    "overwrite-while-read": ([*FORK, f"with side: {READ}"], JOIN, [OVERWRITE]),
    "device-wide": ([*FORK, f"with side: {OVERWRITE}"], "torch.cuda.synchronize()", [READ]),
    "reduce-in-place": (
        [f"{FUNCTIONAL}.all_reduce_.default(buf0, 'sum', '0')"],
        f"{FUNCTIONAL}.wait_tensor.default(buf0)",
        [READ],
    ),
    "input-of-gather": (
        [f"big = {FUNCTIONAL}.all_gather_into_tensor.default(buf0, 2, '0')"],
        f"{FUNCTIONAL}.wait_tensor.default(big)",
        [OVERWRITE],
    ),
    "coalesced": (
        [f"parts = {FUNCTIONAL}.all_gather_into_tensor_coalesced.default([buf0, x], 2, '0')", "buf0 = parts[1]"],
        f"{FUNCTIONAL}.wait_tensor.default(buf0)",
        [READ],
    ),
    "several-at-once": (
        [f"{FUNCTIONAL}.all_reduce_coalesced_.default([buf0, x], 'sum', '0')"],
        f"{FUNCTIONAL}.wait_tensors.default([buf0, x])",
        [READ],
    ),
    "broadcast": ([f"{FUNCTIONAL}.broadcast_.default(buf0, 0, '0')"], WAIT, [READ]),
    "receive": ([f"{FUNCTIONAL}.irecv.default(buf0, 0, 0, '0')"], WAIT, [READ]),
    "collective-and-device-wide": ([REDUCE], "torch.cuda.synchronize()", [READ]),
    "cloned": ([REDUCE], WAIT, ["aten.clone.default(buf0)"]),
    "through-an-operators-view": ([REDUCE, "buf0 = aten.permute.default(buf0, [0])"], WAIT, [READ]),
    "retyped": (
        [f"big = {FUNCTIONAL}.all_gather_into_tensor.default(x, 2, '0')", "buf0 = aten.view.dtype(big, torch.float32)"],
        f"{FUNCTIONAL}.wait_tensor.default(big)",
        [READ],
    ),
    "record-stream-is-no-wait": ([*FORK, f"with side: {OVERWRITE}"], JOIN, [KEEP, READ]),
    "set-stream": (
        ["side = torch.cuda.Stream()", "torch.cuda.set_stream(side)"],
        "side.wait_stream(torch.cuda.default_stream())",
        [READ],
    ),
    "fork-operator": ([f"{STREAMS}.fork.default(0, 2)"], f"{STREAMS}.wait_stream.default(2, 0)", [READ]),
    "event-by-number": (
        [*FORK, f"with side: {OVERWRITE}", "event = get_external_object_by_index(5)", "event.record(side)"],
        "event.synchronize()",
        [READ],
    ),
    "element-on-host": ([PINNED, "host.copy_(buf0, True)"], SYNCHRONIZE, ["u0 = host[1].item()"]),
    "number-on-host": ([PINNED, "host.copy_(buf0, True)"], SYNCHRONIZE, ["u0 = int(host)"]),
    "pinned-by-keyword": (
        ["host = torch.empty((600,), dtype=torch.float32, device='cpu', pin_memory=True)", "host.copy_(buf0, True)"],
        SYNCHRONIZE,
        ["if host:\n    pass"],
    ),
    "copy-to-host": ([PINNED, "host.copy_(buf0, True)"], SYNCHRONIZE, ["aten.sum(host)"]),
    "cpu-kernel": ([PINNED, "host.copy_(buf0, True)"], SYNCHRONIZE, ["cpp_fused_add_0(host)"]),
    "blocking-item": ([PINNED, "host.copy_(buf0, True)"], "u0 = x.item()", ["aten.sum(host)"]),
    "staging-buffer-reused": (
        [PINNED, "host.zero_()", "buf0.copy_(host, True)", "again = host; del host  # reuse"],
        SYNCHRONIZE,
        ["cpp_fused_add_0(again)"],
    ),
    "copy-from-host": ([PINNED, "host.zero_()", "buf0.copy_(host, True)"], SYNCHRONIZE, ["host.fill_(1)"]),
}


def linted(*statements):
    cpu_kernel = "cpp_fused_add_0 = async_compile.cpp_pybinding(['float*'], '')\n"
    return lint(wrapper([COPY, cpu_kernel], *FILLED, *statements, "torch.cuda.synchronize()", "return ()"))


@pytest.mark.parametrize(("before", "wait", "after"), PROGRAMS.values(), ids=PROGRAMS)
def test_the_wait_must_come_between(before, wait, after):
    report = linted(*before, wait, *after)
    assert (found(report), verdicts_of(report, "missing-sync")) == ([], {"proved"})
    assert found(linted(*before, *after, wait)) == [("missing-sync", "error")]


def test_an_event_that_was_recorded_too_early_orders_nothing():
    record, wait = JOIN.split("; ")
    assert found(linted(*FORK, record, f"with side: {OVERWRITE}", wait, READ)) == [("missing-sync", "error")]


def test_streams_may_fill_different_parts_of_one_buffer():
    halves = [run("copy", "x", f"reinterpret_tensor(out, (256, ), (1, ), {start})", 256) for start in (0, 256)]
    assert verdicts_of(linted(*FORK, f"with side: {halves[0]}", halves[1]), "missing-sync") == {"proved"}


def test_a_custom_operator_may_be_the_wait():
    report = linted(*FORK, f"with side: {OVERWRITE}", "torch.ops.mine.join.default()", READ)
    assert (found(report), verdicts_of(report, "missing-sync")) == ([], {"proved", "unknown"})


@pytest.mark.parametrize(("keep", "faults"), [("pass", 1), (JOIN, 0), ("buf0.record_stream(side)", 0), (KEEP, 0)])
def test_the_allocator_may_hand_out_a_block_that_another_stream_still_reads(keep, faults):
    after = "del buf0", f"buf1 = {new(600)}", run("copy", "x", "buf1", 600)
    assert found(linted(*FORK, f"with side: {READ}", keep, *after)) == [("missing-sync", "warning")] * faults


@pytest.mark.parametrize(("before", "wait"), [([*FORK, f"with side: {OVERWRITE}"], JOIN), ([REDUCE], WAIT)])
def test_a_wait_counts_only_on_the_paths_that_have_it(before, wait):
    choice = f"flag = aten.any.default(x)\nif flag:\n    {wait}"
    assert verdicts_of(linted(*before, f"{choice}\n    {READ}"), "missing-sync") == {"proved"}
    assert "unknown" in verdicts_of(linted(*before, choice, READ), "missing-sync")
    assert found(linted(*before, f"{choice}\nelse:\n    {READ}")) == [("missing-sync", "error")]


def test_a_loop_may_overwrite_what_its_last_round_still_reads():
    body = f"{OVERWRITE}\n    {STREAMS}.wait_stream.default(2, 0)\n    with side: {READ}"
    assert "unknown" in verdicts_of(linted(*FORK, f"while aten.any.default(x):\n    {body}"), "missing-sync")


@pytest.mark.parametrize("non_blocking", [True, False])
def test_a_copy_back_to_the_device_follows_its_stream(non_blocking):
    assert found(linted(PINNED, "host.copy_(buf0, True)", f"out.copy_(host, {non_blocking})")) == []


@pytest.mark.parametrize(("before", "wait"), [([*FORK, f"with side: {OVERWRITE}"], JOIN), ([REDUCE], WAIT)])
def test_a_caller_may_wait_for_what_is_returned(before, wait):
    assert found(linted(*before, wait, "return (buf0,)")) == []
    assert found(linted(*before, "return (buf0,)")) == [("missing-sync", "warning")]


def test_a_copy_that_is_returned_is_left_to_the_caller():
    assert found(linted(PINNED, "host.copy_(buf0, True)", "return (host,)")) == []


@pytest.mark.parametrize(("elements", "faults"), [(600, 1), (100, 1), (2000, 0)])
def test_a_freed_block_goes_to_any_later_buffer_that_fits(elements, faults):
    unrelated = f"other = {new(4000)}"
    after = "del buf0", unrelated, f"buf1 = {new(elements)}", run("copy", "x", "buf1", 100)
    report = linted(*FORK, f"with side: {READ}", *after)
    assert found(report) == [("missing-sync", "warning")] * faults
    assert verdicts_of(report, "missing-sync") != {"proved"}  # a larger one may get it once it has merged


def test_record_stream_counts_only_for_its_own_stream():
    before, after = (*FORK, f"with side: {READ}"), ("del buf0", f"buf1 = {new(600)}", run("copy", "x", "buf1", 600))
    assert found(linted(*before, "buf0.record_stream(torch.cuda.Stream())", *after)) == [("missing-sync", "warning")]
    # A stream that is only known by its number may be another name for the side stream.
    by_number = linted(*before, f"{STREAMS}.record_stream.default(buf0, 4)", *after)
    assert (found(by_number), verdicts_of(by_number, "missing-sync")) == ([], {"proved", "unknown"})


@pytest.mark.parametrize(
    ("wait", "faults"),
    [
        ("torch.cuda.synchronize(0)", 0),
        ("torch.cuda.synchronize(1)", 1),
        ("torch.cuda.synchronize('cuda:1')", 1),
        ("torch.cuda.synchronize(device=torch.device('cuda', 1))", 1),
        ("with torch.cuda._DeviceGuard(1):\n    torch.cuda.set_device(1)\n    torch.cuda.synchronize()", 1),
    ],
)
def test_a_wait_counts_only_for_its_device(wait, faults):
    assert found(linted(*FORK, f"with side: {OVERWRITE}", wait, READ)) == [("missing-sync", "error")] * faults


@pytest.mark.parametrize(
    ("change", "wait"),
    [
        ([*FORK, "with side: x.copy_(reinterpret_tensor(buf0, (20, 30), (30, 1), 0))"], JOIN),
        ([REDUCE.replace("buf0", "x")], WAIT.replace("buf0", "x")),
    ],
)
def test_a_changed_input_must_be_waited_for_as_a_returned_buffer_must(change, wait):
    assert found(linted(*change, wait, "return ()")) == []
    assert found(linted(*change, "return ()")) == [("missing-sync", "warning")]
