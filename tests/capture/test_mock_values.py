"""The mock GPU computes. One process runs every case, and reports what each returned or raised."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from mock_gpu import run_module

PROGRAM = """
import ctypes, json, resource, torch, triton, triton.language as tl
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from tritonlint.capture.no_gpu import budget, unknown
from tritonlint.capture.no_gpu.unknown import why_unknown

cases, reads = [], []
case = cases.append
unknown.listeners.append(reads.append)
torch.manual_seed(0)

def gpu(*values, **options):
    return torch.tensor(values, device="cuda", **options)

def large(**options):
    return torch.ones(2**23, device="cuda", **options)

def distance(function, *inputs):
    '''Return how far the results and gradients on the GPU are from those in float64 on the CPU.'''
    sides = []
    for move in (torch.Tensor.cuda, lambda x: x.double() if x.is_floating_point() else x):
        given = [move(x).requires_grad_(x.is_floating_point()) for x in inputs]
        result = function(*given)
        sides.append([result, *torch.autograd.grad(result.square().sum(), [x for x in given if x.requires_grad])])
    assert not any(map(why_unknown, sides[0]))
    return max(((got.cpu() - want).abs().max() / want.abs().max()).item() for got, want in zip(*sides))

@triton.jit
def scale(x, out, n, factor, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) * factor, i < n)

@case
def eager():
    x = gpu(3, 1, 3, 0)
    x[x == 1] = 2
    return [(x * 1.5).tolist(), x.histc(4, 0, 3).tolist(), x.unique().tolist(), x[x > 2].tolist(), (2 ** x).tolist()]

@case
def searches_for_a_number():
    return [torch.searchsorted(gpu(1.0, 2.0, 3.0), 2.5).item(), torch.bucketize(1.5, gpu(1.0, 2.0)).item()]

@case
def scales_by_powers_of_two():
    x, powers = gpu(1.0, 3.0), gpu(2, -1)
    results = [torch.ldexp(x, powers), torch.ldexp(x, powers.float()), torch.ldexp(x, powers, out=gpu(0.0, 0.0))]
    return [result.tolist() for result in (*results, x.ldexp_(powers))]

@case
def types_and_strides():
    x = gpu(1.0, -2.0).half()
    image = torch.ones(2, 3, 4, 4, device="cuda").to(memory_format=torch.channels_last)
    return [str(x.masked_select(x > 0).dtype), str((x[0] * 2.5).dtype), F.conv2d(image, image[:, :, :2, :2]).stride()]

@case
def accurate():
    heads = [torch.randn(1, 2, 9, 16).bfloat16() for _ in range(3)]
    def attention(backend):
        def attend(q, k, v):
            with sdpa_kernel(backend if q.is_cuda else SDPBackend.MATH):
                return F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return distance(attend, *heads)
    def recurrent(layer):
        return distance(lambda x: layer.to(x)(x)[0], torch.randn(3, 2, 4))
    def grouped(x, w):
        if x.is_cuda:
            return torch._grouped_mm(x, w, gpu(8, 24, dtype=torch.int32))
        return torch.cat([x[:8] @ w[0], x[8:] @ w[1]])
    normalised = lambda x, w: F.batch_norm(x, None, None, w, w, True).sin()
    bags = torch.tensor([1, 2, 2]), torch.tensor([0, 1])
    return {
        **{name: attention(getattr(SDPBackend, f"{name}_ATTENTION")) for name in ("FLASH", "EFFICIENT", "CUDNN")},
        **{name: recurrent(getattr(torch.nn, name)(4, 5)) for name in ("LSTM", "GRU")},
        "norm": distance(normalised, torch.randn(4, 3, 2, 2), torch.randn(3)),
        "grouped": distance(grouped, torch.randn(24, 16).bfloat16(), torch.randn(2, 16, 8).bfloat16()),
        "bag": distance(lambda w, i, starts: F.embedding_bag(i, w, starts), torch.randn(4, 3), *bags),
    }

@case
def random():
    state, host = torch.cuda.get_rng_state(), torch.get_rng_state()
    first, second = torch.rand(4, device="cuda"), torch.rand(4, device="cuda")
    torch.cuda.set_rng_state(state)
    return [first.equal(second), first.equal(torch.rand(4, device="cuda")), host.equal(torch.get_rng_state())]

@case
def junk():
    return torch.empty(2, device="cuda").tolist()

@case
def resized():
    return gpu(1, 2).resize_(1000)[:2].tolist()

@case
def bad_index():
    gpu(1.0, 2.0)[gpu(2)]

@case
def mixed_devices():
    gpu(1.0, 2.0) + torch.ones(2)

@case
def hand_written():
    x, out = gpu(1.0, 2.0, 257.0), torch.zeros(4, dtype=torch.bfloat16, device="cuda")
    scale[(2,)](x, out, 3, 1.0, BLOCK=2)
    rounded = out.tolist()
    scale.warmup(x, out, 3, 1.0, BLOCK=2, grid=(1,))[(1, 1, 1)](x, out, 3, 5.0, 2)
    return [rounded, out.tolist()]

@case
def autotuned():
    @triton.autotune([triton.Config({"BLOCK": size}) for size in (2, 4, 8)], key=[])
    @triton.jit
    def count(x, BLOCK: tl.constexpr):
        tl.atomic_add(x, 1)
    x = gpu(0)
    count[(1,)](x)
    triton.testing.do_bench(lambda: count[(1,)](x))
    return x.item()

@case
def table_of_pointers():
    @triton.jit
    def double(table):
        x = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
        tl.store(x, 2 * tl.load(x))
    first, second, lost = gpu(1.0), gpu(2.0), large().sum()
    double[(2,)](gpu(first.data_ptr(), second.data_ptr()))
    values = [first.item(), second.item()]
    double[(2,)](gpu(first.data_ptr(), lost.data_ptr()))
    return [*values, bool(why_unknown(first))]

@case
def stopped():
    @triton.jit
    def place(where, out):
        tl.store(out + (tl.load(where) * 2).to(tl.int32), 1.0)  # no proof follows a float
    where, out = gpu(2.0**20), gpu(0.0, 0.0)
    place[(1,)](where, out)
    @triton.jit
    def excused(where, out):
        tl.store(out + (tl.load(where) * 2).to(tl.int32), 1.0)  # tritonlint: ignore[out-of-bounds]
    @triton.jit
    def overrun(out):
        tl.store(out + 2, 1.0)
    @triton.jit
    def by_junk(where, out):
        tl.store(out + tl.load(where), 1.0)
    excused[(1,)](where, gpu(0.0))
    overrun[(1,)](gpu(0.0))
    by_junk[(1,)](torch.empty(1, dtype=torch.int32, device="cuda"), gpu(0.0))
    return [why_unknown(where), why_unknown(out)]

@case
def compiled():
    from torch._inductor.codegen import triton as codegen
    function = lambda x, index: (x[index] * 3).softmax(0)
    x = torch.randn(40, 3, device="cuda")
    right = torch.compile(function)
    agrees = torch.allclose(right(x, gpu(5, 39)), function(x, gpu(5, 39)))
    try:
        right(x, gpu(5, 40))
    except RuntimeError as error:
        message = str(error)
    write = codegen.TritonKernel.codegen_kernel
    codegen.TritonKernel.codegen_kernel = lambda *args, **kwargs: write(*args, **kwargs).replace("sin(", "cos(")
    wrong_agrees = torch.allclose(torch.compile(lambda x: x.sin())(x), x.sin())
    codegen.TritonKernel.codegen_kernel = write
    return [agrees, message, wrong_agrees]

@case
def graph_break():
    return torch.compile(lambda x: x[x > 0].sum().item(), backend="eager")(gpu(1.0, -2.0, 4.0))

@case
def not_evaluated():
    @triton.jit
    def assembled(x):
        tl.store(x, tl.inline_asm_elementwise("sin.approx.f32 $0, $1;", "=f,f", [tl.load(x)], tl.float32, True, 1))
    x = gpu(1.0)
    assembled[(1,)](x)
    return why_unknown(x)

@case
def spreading():
    lost, out, kept = large().sum() + gpu(1.0, 2.0), gpu(0.0, 0.0), gpu(1.0, 1.0)
    scale[(1,)](lost, out, 2, 1.0, BLOCK=2)
    causes = [why_unknown(out), why_unknown(torch.from_dlpack(out)), why_unknown(kept)]
    return [*causes, why_unknown(out.copy_(kept))]

@case
def plausible():
    x = torch.zeros(2**33, dtype=torch.half, device="cuda")
    loss = x.sum() / x.count_nonzero()
    reads.clear()
    answers = [bool(loss.isfinite()), torch.allclose(x, x), bool(x.isnan().any())]
    return [answers, [[read.kind, read.source[:9]] for read in reads], unknown.may_have_spread()]

@case
def budget_is_spent():
    with budget.separate():
        budget.spend(budget.left())
        x, out = torch.ones(2**17, device="cuda"), gpu(0.0, 0.0)
        scale[(1,)](gpu(1.0, 1.0), out, 2, 1.0, BLOCK=2)
        return [why_unknown(x), why_unknown(out), why_unknown(gpu(1) + 1)]

@case
def foreign_kernel():
    x = gpu(1.0)
    ctypes.CDLL("libcuda.so.1").cuLaunchKernel()
    return why_unknown(x)

@case
def printed_loss():
    print(large().sum().item())
    return unknown.may_have_spread()

@case
def numbers_from_unknown_values():
    @triton.jit
    def clear(out, BLOCK: tl.constexpr):
        tl.store(out + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 0.0)
    reads.clear()
    longest = int(large().max().item())
    clear[(triton.cdiv(longest, 64),)](torch.empty(100, device="cuda"), BLOCK=64)
    large().nonzero()
    return [read.kind for read in reads]

results = {}
for function in cases:
    try:
        results[function.__name__] = function()
    except Exception as error:
        results[function.__name__] = f"{type(error).__name__}: {error}"
results["kib"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
with open("results.json", "w") as file:
    json.dump(results, file)
"""
TOO_LARGE = "aten::fill_.Scalar has a tensor of more than 4,194,304 elements"


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("values")
    (folder / "program.py").write_text(PROGRAM)
    options = ("--no-cache", "--jobs=1", "--no-gpu", "--format=json")
    result = run_module("tritonlint", "run", *options, "--", sys.executable, "program.py", cwd=folder)
    assert (folder / "results.json").exists(), result.stderr
    return SimpleNamespace(**json.loads((folder / "results.json").read_text()), report=json.loads(result.stdout))


def test_eager_operators_compute(ran):
    assert ran.eager == [[4.5, 3.0, 4.5, 0.0], [1, 0, 1, 2], [0, 2, 3], [3, 3], [8, 4, 8, 1]]


def test_results_have_the_types_and_strides_of_a_gpu(ran):
    assert ran.types_and_strides == ["torch.float16", "torch.float16", [18, 1, 6, 2]]


@pytest.mark.parametrize("name", ["FLASH", "EFFICIENT", "CUDNN", "LSTM", "GRU", "norm", "bag", "grouped"])
def test_what_only_cuda_has_is_computed_with_its_gradients(ran, name):
    assert ran.accurate[name] < (2e-2 if name in ("FLASH", "EFFICIENT", "CUDNN", "grouped") else 1e-4)


def test_random_numbers_follow_the_cuda_generator_alone(ran):
    assert ran.random == [False, True, True]


def test_unwritten_memory_is_junk(ran):
    assert min(ran.junk) > 1e7


def test_a_storage_that_grows_keeps_its_values(ran):
    assert ran.resized == [1, 2]


def test_what_a_gpu_refuses_is_refused(ran):
    assert "out of bounds" in ran.bad_index
    assert "same device" in ran.mixed_devices


def test_a_launch_rounds_as_it_stores_also_through_a_compiled_kernel(ran):
    assert ran.hand_written == [[1, 2, 256, 0], [5, 10, 256, 0]]


def test_timing_runs_a_kernel_once_at_most(ran):
    assert ran.autotuned == 2


def test_a_table_of_pointers_is_followed_also_when_the_launch_is_not_computed(ran):
    assert ran.table_of_pointers == [2, 4, True]


def test_an_access_outside_its_storage_ends_the_launch(ran):
    assert ran.stopped[0] is None
    assert "element 2,097,152 of the storage of `out`, which has 2" in ran.stopped[1]


def test_a_stopped_launch_is_one_finding_unless_it_is_excused_or_led_by_junk(ran):
    overruns = [finding for finding in ran.report["findings"] if finding["rule"] == "out-of-bounds"]
    findings = {finding["kernel"]: finding for finding in overruns}
    assert (len(overruns), findings.keys()) == (2, {"place", "overrun"})
    assert "no proof follows a float" in PROGRAM.split("\n")[findings["place"]["line"] - 1]
    assert "place[(1,)](where, out)" in findings["place"]["user_source"]
    assert "mock" not in findings["overrun"]["message"]


def test_a_search_for_a_python_number_is_computed(ran):
    assert ran.searches_for_a_number == [2, 1]


def test_an_operator_that_launches_without_a_cuda_kernel_of_its_own_is_computed(ran):
    assert ran.scales_by_powers_of_two == [[4.0, 1.5]] * 4


def test_it_is_the_generated_kernels_that_run(ran):
    agrees, message, wrong_agrees = ran.compiled
    assert (agrees, wrong_agrees) == (True, False)
    assert "device-side assert triggered" in message


def test_dynamo_does_not_take_the_mock_for_the_users_code(ran):
    assert ran.graph_break == 5
    assert {Path(function["path"]).name for function in ran.report["coverage"]["functions"]} == {"program.py"}


def test_a_function_that_is_not_evaluated_gives_no_made_up_value(ran):
    assert ran.not_evaluated.startswith("assembled is not computed: the assembly")


def test_what_is_made_of_an_unknown_value_is_unknown_until_it_is_overwritten(ran):
    assert ran.spreading == [TOO_LARGE, TOO_LARGE, None, None]


def test_tests_of_unknown_values_are_plausible_and_counted(ran):
    assert ran.plausible == [[True, True, False], [["branch", "answers ="]] * 3, None]
    assert ran.kib < 4 * 2**20


def test_past_the_budget_only_small_operators_are_computed(ran):
    assert ["budget for computing is spent" in (cause or "") for cause in ran.budget_is_spent] == [True, True, False]


def test_a_foreign_kernel_may_have_written_anywhere(ran):
    assert "neither Triton's nor" in ran.foreign_kernel


def test_an_unknown_float_that_nothing_rounds_leaves_later_launches_their_numbers(ran):
    assert ran.printed_loss is None


def test_a_grid_that_is_made_of_an_unknown_value_proves_nothing(ran):
    assert ran.numbers_from_unknown_values == ["value", "size"]
    [file] = [file for file in ran.report["files"] if "clear" in file["path"]]
    assert file["accesses"] == {"proved": 0, "proved_at_example": 0, "violated": 0, "unknown": 1}


def test_under_a_torch_that_cannot_compute_a_number_from_the_gpu_is_counted(tmp_path):
    (tmp_path / "old.py").write_text(
        "from tritonlint.capture.no_gpu import unknown\n"
        "unknown.can_compute.__code__ = (lambda: False).__code__\n"  # other modules have imported it by name
        "import torch\n"
        "unknown.listeners.append(print)\n"
        "torch.tensor([3, 9], device='cuda').max().item()\n"
    )
    done = run_module("tritonlint", "run", "--no-gpu", "--", sys.executable, "old.py", cwd=tmp_path)
    assert "line=5" in done.stdout and "computes only under torch 2.9 or later" in done.stdout
