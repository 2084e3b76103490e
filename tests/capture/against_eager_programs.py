"""Programs for test_against_eager.py, which runs this file under `tritonlint run --no-gpu --values`.

Each compiled function has a name of its own, by which the tests find its verdict. Most use a backend that compiles in
no time: `aot_eager`, or one that stands in for Inductor and rewrites the graph.
Names on the command line pick programs.
"""

import collections
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import torch
import torch.nn.functional as F
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.lowering import lowerings
from torch.utils.checkpoint import checkpoint

aten = torch.ops.aten
PROGRAMS = {}
CALLS = 0


def program(function):
    PROGRAMS[function.__name__] = function


def randn(*shape, **options):
    return torch.randn(*shape, **options)


def replacing(operator, replacement, *, in_backward=False):
    """Return a backend whose graphs call `replacement` in place of an operator."""

    def rewrite(module, _inputs):
        for node in module.graph.find_nodes(op="call_function", target=operator):
            node.target = replacement
        module.recompile()
        return make_boxed_func(module.forward)

    def keep(module, _inputs):
        return make_boxed_func(module.forward)

    return aot_autograd(fw_compiler=keep if in_backward else rewrite, bw_compiler=rewrite if in_backward else keep)


quickly = torch.compile(backend="aot_eager")


@program
def state():
    """The program sees nothing of the comparison: it behaves as the same model does in eager mode."""

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.fc, self.norm, self.calls = torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8), 0

        def forward(self, x):
            self.calls += 1
            return self.norm(self.fc(x)).tanh()

    def pure(x, total):
        total += x.sum()
        return x * 2

    def dropped(x):
        return F.dropout(x, 0.5)

    def train(compile):
        torch.manual_seed(1)
        random.seed(1)
        net, hooked, total = Net(), [], torch.zeros(())
        net.fc.weight.register_hook(lambda gradient: hooked.append(gradient.clone()))
        compiled, doubled, dropping = compile(net), compile(pure), compile(dropped)
        for _ in range(2):
            x = doubled(randn(16, 8), total)
            compiled(x.requires_grad_()).square().sum().backward()
            checkpoint(dropping, x, use_reentrant=False).sum().backward()
        gradients = [parameter.grad for parameter in net.parameters()]
        return net.calls, net.state_dict(), gradients, hooked, total, torch.rand(3), random.random()

    torch.testing.assert_close(train(quickly), train(lambda function: function), atol=1e-4, rtol=1e-4)


@program
def effects():
    log = []

    @quickly
    def with_a_break(x):
        x = x.sin()
        print("printed once")
        log.append(1)
        return x.cos()

    @quickly
    def asks_if_compiling(x):
        if not torch.compiler.is_compiling():
            log.append(2)
            return x
        return x + 1

    class HookedLater(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = torch.nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x)

    count, cache, queue = 0, {"keys": []}, collections.deque([1, 2])

    @quickly
    def changes_objects(x):
        global CALLS
        nonlocal count
        CALLS += 1
        count += 2
        cache["keys"].append(x * count)
        cache["latest"] = queue.popleft()
        return torch.cat(cache["keys"]) + CALLS

    @quickly
    def clears_a_gradient(x):
        x.grad = None
        return x + 1

    for _ in range(2):
        changes_objects(randn(4))
    assert (CALLS, count, len(cache["keys"]), cache["latest"], len(queue)) == (2, 4, 2, 2, 0)
    clears_a_gradient(randn(4, requires_grad=True))
    with_a_break(randn(4))
    asks_if_compiling(randn(4))
    compiled = quickly(HookedLater())
    compiled(randn(4))
    compiled.fc.register_forward_hook(lambda *_: log.append(3))  # Dynamo has no guard on hooks, and never calls it
    compiled(randn(4))
    assert log == [1], log


@program
def compiled_autograd():
    loss = quickly(lambda x: x.sin())(randn(4, requires_grad=True)).sum()
    with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager", fullgraph=True)):
        loss.backward()


@program
def threads():
    @quickly
    def shared(x):
        return x.cos()

    shared(randn(3))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(shared, [randn(3) for _ in range(30)]))


@program
def faults():
    @torch.compile(backend=replacing(aten.sin.default, aten.tanh.default))
    def wrong_output(x):
        return x.sin()

    @torch.compile(backend=replacing(aten.cos.default, aten.tanh.default, in_backward=True))
    def wrong_gradient(x, weight):
        return x * weight.sin()

    @torch.compile(backend=replacing(aten.add.Tensor, aten.sub.Tensor))
    def wrong_update(buffer, x):
        buffer.add_(x)

    @torch.compile(backend=replacing(aten.cos.default, aten.tanh.default, in_backward=True))
    def wrong_gradient_of_update(x):
        x.sin_()

    @torch.compile(backend=replacing(aten.mul.Tensor, lambda a, b: a * b * 1.001))
    def slightly_wrong(x, weight):
        return (x * 3) @ weight

    @torch.compile(backend=replacing(aten.sin.default, aten.tanh.default))
    def wrong_beside_random(x):
        return x + torch.rand_like(x), x.sin()

    @torch.compile(backend=replacing(aten.neg.default, lambda x: x.neg().double()))
    def wrong_dtype(x):
        return -x

    @torch.compile(backend=replacing(aten.sin.default, lambda x: x.sin().index_fill(0, torch.tensor(77), 0.9)))
    def one_wrong_element(x):
        return x.sin()

    @torch.compile(backend=replacing(aten.clone.default, lambda x: x))
    def wrong_alias(x):
        return x.clone()

    @torch.compile(backend=replacing(aten.sin.default, aten.tanh.default))
    def two_wrong_outputs(x):
        first = x.sin() + 1
        return first, x.sin() + 2

    @torch.compile(backend=replacing(aten.select.int, lambda x, dim, index: x.select(dim, 0)))
    def wrong_row_of_equal_ones(x):
        return (table := x.new_ones(4, 8)), table[2]

    wrong_alias(randn(8))
    wrong_row_of_equal_ones(randn(8))
    two_wrong_outputs(randn(8))
    wrong_output(randn(8))
    wrong_gradient(randn(8), randn(8, requires_grad=True)).sum().backward()
    wrong_update(randn(8), randn(8))
    updated = randn(8, requires_grad=True).clone()
    wrong_gradient_of_update(updated)
    updated.sum().backward()
    slightly_wrong(randn(32, 64), randn(64, 16))
    wrong_beside_random(randn(8))
    wrong_dtype(randn(8))
    one_wrong_element(randn(5000, dtype=torch.bfloat16) / 4)


@program
def missing_guard():
    settings = {"scale": 2}

    def stale_scale(x):
        return {"scaled": x * settings["scale"]}

    def no_guards(guards):
        return [False] * len(guards)

    compiled = torch._dynamo.optimize("aot_eager", guard_filter_fn=no_guards)(stale_scale)
    compiled(randn(8))
    settings["scale"] = 3
    compiled(randn(8))


@program
def no_faults():
    """Backends that are right, and do not give eager mode's very bits."""

    def summed_backwards(x, dim, keepdim=False):
        return x.flip(dim).cumsum(dim[0]).narrow(dim[0], -1, 1).squeeze(dim[0])

    def last_of_ties(x, k):
        values, indices = x.flip(-1).topk(k)
        return values, x.size(-1) - 1 - indices

    def first_write_wins(x, indices, values):
        return x.index_put([indices[0].flip(0)], values.flip(0))

    @torch.compile(backend=replacing(aten.sum.dim_IntList, summed_backwards))
    def cancelling_sum(x):
        return torch.cat([x, -x.roll(1, 1)], 1).sum(1)

    @torch.compile(backend=replacing(aten.div.Tensor, lambda a, b: a * b.reciprocal()))
    def threshold(a, b):
        return (a / b).floor()

    @torch.compile(backend=replacing(aten.topk.default, last_of_ties))
    def ties(x):
        return x.topk(3).indices * 2

    @torch.compile(backend=replacing(aten.index_put.default, first_write_wins))
    def repeated_index(x, index, values):
        return x.index_put([index], values)

    @torch.compile(backend=replacing(aten.rand_like.default, lambda x, **_: 1 - torch.rand_like(x)))
    def random_numbers(x):
        return x + torch.rand_like(x)

    @torch.compile(backend=replacing(aten.empty_like.default, lambda x, **_: torch.full_like(x, 7)))
    def uninitialised(x):
        out = torch.empty_like(x)
        out[:4] = x[:4]
        return out

    @quickly
    def views_and_aliases(a, b, weight):
        a.mul_(2)
        product = (b * weight).t()
        return product[1], product[2:], weight.view(-1)

    @torch.compile(backend=replacing(aten.sub.Tensor, lambda a, b: a - b + a * 2**-25))
    def fused_multiply_add(x):
        product = x * 1.1
        return product - product.mean(0)

    @torch.compile(backend=replacing(aten._to_copy.default, lambda x, **_: x.clone()))
    def dropped_cast(x):
        return x - x.bfloat16().float()

    @torch.compile(backend="aot_eager")
    def negative_base(x):
        return (-2) ** x

    accurate_bessel = replacing(aten.special_bessel_j0.default, lambda x: aten.special_bessel_j0(x.double()).float())

    @torch.compile(backend=accurate_bessel)
    def function_of_integers(x):
        return torch.special.bessel_j0(x)

    @torch.compile(backend=replacing(aten.sqrt.default, lambda x: torch.where(x < 0, -x.sqrt(), x.sqrt())))
    def sign_of_nan(x):
        return x.sqrt().signbit()

    @torch.compile(backend=replacing(aten.sqrt.default, lambda x: -(-x.sqrt()).where(x >= 0, x.sqrt())))
    def bits_of_nan(x):
        return x.sqrt().view(torch.int32) + 1

    @torch.compile(backend=replacing(aten.maximum.default, lambda a, b: -a.maximum(b)))
    def sign_of_greater_zero(x):
        return x.maximum(-x).signbit()

    @torch.compile(backend=replacing(aten.cos.default, lambda x: x.cos().nextafter(x.cos() + x.cos().frac())))
    def bits_of_a_cosine(x):
        return x.cos().view(torch.int32)

    @torch.compile(backend=replacing(aten.var_mean.correction, lambda x, *_, **__: (x.var(), x.mean())))
    def mean_of_infinity(x):
        return torch.var_mean(x)[1]

    @torch.compile(backend=replacing(aten.sum.default, lambda x, dtype: x[1:].sum(dtype=dtype) + x[0]))
    def cancelling_integers(x):
        return x.sum(dtype=torch.float64)

    cancelling_integers(torch.tensor([-20, 2**62, -(2**62)]))
    bits_of_a_cosine(torch.arange(1, 9))
    mean_of_infinity(torch.tensor([1.0, -torch.inf, 2.0, 3.0]))

    @torch.compile(backend=replacing(aten.clamp.default, lambda x, *bounds: -x.clamp(*bounds)))
    def divided_by_clamped_zero(x):
        return x / x.clamp(-0.0, 0.0)

    @torch.compile(backend=replacing(aten.grid_sampler_2d.default, lambda x, grid, *_: x.new_zeros(1, 1, 1, 1)))
    def samples_at_nan(x, grid):
        return aten.grid_sampler_2d(x, grid, 0, 0, False)

    samples_at_nan(torch.full((1, 1, 2, 2), torch.nan, device="cuda"), torch.zeros(1, 1, 1, 2, device="cuda"))
    divided_by_clamped_zero(randn(8))
    sign_of_nan(randn(8))
    bits_of_nan(randn(8))
    sign_of_greater_zero(torch.zeros(8))
    function_of_integers(torch.tensor([0, 1, 2, 2**30]))
    negative_base(torch.arange(6.0))
    dropped_cast(randn(64))
    fused_multiply_add(randn(1, 12))
    cancelling_sum(randn(64, 1000) * 100)
    divisors = randn(4096)
    threshold(divisors * 7, divisors)
    ties(randn(8, 32).round())
    repeated_index(randn(4), torch.tensor([1, 1, 2]), randn(3))
    random_numbers(randn(8))
    # This fills new memory with NaN. Eager mode might otherwise be given a freed block of sevens, and agree by chance.
    torch.use_deterministic_algorithms(True)
    uninitialised(randn(8))
    torch.use_deterministic_algorithms(False)
    shared = randn(5, 4)
    sum(part.sum() for part in views_and_aliases(shared[1:], shared[:4], randn(4, 4, requires_grad=True))).backward()


@program
def coverage():
    @quickly
    def never_called(x):
        return x + 1

    @quickly
    def inlined(x):
        return x + 2

    @quickly
    def many_shapes(x, name):
        return inlined(x) + len(name)

    def refuse(module, inputs):
        raise ValueError("no such operator")

    @torch.compile(backend=refuse)
    def refused(x):
        return x + 3

    with torch._dynamo.config.patch(recompile_limit=2):
        for name in ("a", "bb", "ccc"):
            many_shapes(randn(4), name)
    with torch._dynamo.config.patch(suppress_errors=True):
        refused(randn(4))


@program
def inductor():
    """Real compilations for the GPU, with a fault put into one stage at a time."""

    @torch.compile
    def right_in_training(x, weight):
        return F.gelu(F.layer_norm(x @ weight, (24,))).softmax(-1)

    @torch.compile
    def backward_never_runs(x):
        return x.exp()

    @torch.compile
    def inductors_fault(x):
        return x.cos()

    @torch.compile
    def aot_autograds_fault(x):
        return x.cosh()

    def caches_fault(x):
        return x.erf()

    x, weight = (randn(*shape, device="cuda", dtype=torch.bfloat16) for shape in ((16, 32), (32, 24)))
    right_in_training(x, weight.requires_grad_()).square().sum().backward()
    backward_never_runs(randn(8, device="cuda", requires_grad=True))
    with mock.patch.dict(lowerings, {aten.cos.default: lowerings[aten.sin.default]}):
        inductors_fault(randn(8, device="cuda"))
    # Only tracing sees a kernel that is registered in Python.
    aten.cosh.default.py_impl(torch._C.DispatchKey.Autograd)(torch.sinh)
    aot_autograds_fault(randn(8, device="cuda"))
    with mock.patch.dict(select_decomp_table(), {aten.erf.default: torch.tanh}):
        torch.compile(caches_fault)(torch.zeros(8, device="cuda"))
    torch._dynamo.reset()
    torch.compile(caches_fault)(randn(8, device="cuda"))


@program
def unknown_values():
    @quickly
    def too_large(x):
        return x + 1

    if too_large(torch.ones(2**33, device="cuda")).sum() > 0:
        pass


@program
def templates():
    @torch.compile(mode="max-autotune-no-cudagraphs")
    def autotuned(a, b):
        return (a @ b).relu()

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        autotuned(randn(20, 24, device="cuda"), randn(24, 40, device="cuda"))
    assert torch.cuda.device_count() == 1


if __name__ == "__main__":
    for name in sys.argv[1:] or PROGRAMS:
        torch.manual_seed(0)
        PROGRAMS[name]()
