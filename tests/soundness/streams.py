"""Small random programs with streams, collectives, partitions and buffers that change hands.

Each waits where it has to and drops a name only when it is done with it, except for a slip now and then. Every launch
has a kernel of its own, so that a claim can be told by its kernel's name.
"""

import random
from contextlib import contextmanager

from soundness.graphs import HEAD, kernel_text

_STREAMS, _FUNCTIONAL = "torch.ops.streams", "torch.ops._c10d_functional"
_LENGTHS = (256, 256, 512, 1024)
_INPUTS = {"arg0_1": 1024, "arg1_1": 256}
_BODIES = {
    "in_ptr0 out_ptr0": "tl.store(out_ptr0 + xindex, 2 * tl.load(in_ptr0 + xindex % ks0, xmask), xmask)",
    "in_out_ptr0": "tl.store(in_out_ptr0 + xindex, 2 * tl.load(in_out_ptr0 + xindex, xmask), xmask)",
}


class StreamCase:
    """With `for_cpp` it keeps to what a C++ wrapper can spell: no partitions, and one device."""

    guard_expression = None

    def __init__(self, seed, for_cpp=False):
        rng = self.rng = random.Random(seed)
        self.for_cpp, self.example = for_cpp, {}
        self.kernels, self.definitions, self.functions, self.lines = [], {}, [], []
        self.live = dict(_INPUTS)  # each name with its length
        self.kept = set()  # names that must outlive the running block
        self.aliased = set(_INPUTS)  # names whose storage must not be reused
        self.handed_out = []
        self.stream, self.indent, self.depth, self._numbers = 0, "", 0, 0
        self.streams = range(rng.choice([1, 2, 2, 3]))
        self.carelessness = rng.choice([0, 0.05, 0.15, 0.3, 0.5])
        self.steps(rng.randint(3, 9))
        self.switch_to(0)
        returned = [name for name in self.live if name not in _INPUTS and rng.random() < 0.5]
        self.returned = [*self.handed_out, *returned]

    def slips(self, weight=1):
        return self.rng.random() < weight * self.carelessness

    def number(self):
        self._numbers += 1
        return self._numbers

    def emit(self, *lines):
        if self.stream:
            lines = (f"with stream{self.stream}:", *(f"    {line}" for line in lines))
        self.lines += [f"{self.indent}{line}" for line in lines]

    def pick(self):
        return self.rng.choice(list(self.live)[-4:])

    def droppable(self):
        return [name for name in self.live if name not in self.kept] if len(self.live) > 2 else []

    def steps(self, count):
        rng = self.rng
        steps = [self.copy, self.copy, self.copy, self.update, self.operator, self.view, self.view, self.reuse]
        steps += [self.drop, self.drop, self.overlap, self.overlap, self.collective, self.move]
        steps += [self.branch, self.loop] * (self.depth < 1) + [self.partition] * (not self.depth and not self.for_cpp)
        for _ in range(count):
            if rng.random() < 0.4:
                self.switch_to(rng.choice(self.streams))
            rng.choice(steps)()

    # Streams.

    def switch_to(self, stream):
        other, self.stream = self.stream, stream
        if other != stream and not self.slips():
            self.wait(other)

    def wait(self, other):
        """Makes the current stream wait for another, in one of the ways that there are."""
        rng, event = self.rng, 10 + self.number()
        waiting = rng.choice(self.streams) if self.slips(0.3) else self.stream
        record = f"{_STREAMS}.record_event.default({event}, {other})"
        device = int(not self.for_cpp and self.slips())
        ways = [
            [record, f"{_STREAMS}.wait_event.default({event}, {waiting})"],
            [f"{_STREAMS}.wait_event.default({event}, {waiting})", record] if self.slips() else [],
            [f"{_STREAMS}.wait_stream.default({waiting}, {other})"],
            [record, f"{_STREAMS}.synchronize_event.default({event})"],
            [f"{_STREAMS}.synchronize_stream.default({other})"],
            [f"{_STREAMS}.synchronize_device.default('cuda', {device})"],
        ]
        if not self.for_cpp:
            ways += [
                [f"torch.cuda.current_stream({device}).wait_stream(stream{other})"],
                [f"torch.cuda.synchronize({device})"],
            ]
        self.emit(*rng.choice([way for way in ways if way]))

    def overlap(self):
        """Another stream reads a buffer, which is dropped while this one goes on to allocate."""
        rng, own, other = self.rng, self.stream, self.rng.choice(self.streams)
        source = self.pick()
        self.switch_to(other)
        result = self.copy(source)
        self.stream = own
        length = self.live.pop(result)
        if source in self.droppable():
            recorded = rng.choice(self.streams) if self.slips(2) else other
            self.emit(*[f"{_STREAMS}.record_stream.default({source}, {recorded})"] * (not self.slips(2)), "pass")
            self.drop(source)
        for _ in range(rng.randint(1, 2)):
            rng.choice([self.copy, self.copy, self.operator])()
        if other != own and not self.slips():
            self.wait(other)
        self.live[result] = length

    def collective(self):
        name = self.pick()
        self.emit(f"{_FUNCTIONAL}.all_reduce_.default({name}, 'sum', '0')")
        if self.slips():
            self.rng.choice([self.copy, self.update, lambda: self.switch_to(self.rng.choice(self.streams))])()
        if not self.slips():
            self.emit(f"{_FUNCTIONAL}.wait_tensor.default({name})")

    # Work.

    def launch(self, pointers, arguments):
        name = f"kernel{len(self.kernels)}"
        signature = dict.fromkeys(pointers.split(), "*fp32") | dict.fromkeys(["ks0"] * (" " in pointers), "i32")
        signature |= {"xnumel": "i32", "XBLOCK": "constexpr"}
        head = "xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)", "xmask = xindex < xnumel"
        definition = "\n    ".join([f"def {name}({', '.join(signature)}: tl.constexpr):", *head, _BODIES[pointers]])
        self.definitions[name] = definition, 1024
        mutated = [pointer for pointer in signature if pointer.startswith("in_out")]
        self.kernels.append(kernel_text(name, "pointwise", {"x": 1024}, signature, definition, mutated))
        self.emit(f"{name}.run({', '.join(map(str, arguments))}, stream=get_raw_stream(0))")

    def fill(self, source, target, length):
        self.launch("in_ptr0 out_ptr0", [source, target, self.live[source], length])
        self.live[target] = length
        return target

    def copy(self, source=None):
        source, name, length = source or self.pick(), f"buf{self.number()}", self.rng.choice(_LENGTHS)
        self.emit(f"{name} = empty_strided_cuda(({length}, ), (1, ), torch.float32)")
        if self.slips(0.5):  # allocated on one stream, and written on another
            self.switch_to(self.rng.choice(self.streams))
        return self.fill(source, name, length)

    def update(self):
        name = self.pick()
        self.launch("in_out_ptr0", [name, self.live[name]])

    def operator(self):
        source, name = self.pick(), f"buf{self.number()}"
        self.made_by(f"torch.ops.aten.cumsum.default({source}, 0)", name, self.live[source])

    def made_by(self, call, name, length):
        self.emit(f"{name} = {call}", f"assert_size_stride({name}, ({length}, ), (1, ))")
        self.live[name] = length

    # Names.

    def view(self):
        rng, base, name = self.rng, self.pick(), f"buf{self.number()}"
        length = self.live[base]
        asked = length + 2 * self.slips(0.3)
        self.aliased |= {base, name}
        form = rng.choice(["alias", "half", "half", "reshape", *["view"] * (not self.for_cpp)])
        if form == "half" and length > 64:
            length //= 2
            self.emit(f"{name} = reinterpret_tensor({base}, ({length}, ), (1, ), {rng.choice([0, length])})")
        elif form == "reshape":
            return self.made_by(f"torch.ops.aten.reshape.default({base}, [{asked}])", name, length)
        else:
            self.emit(f"{name} = {base}.view({asked})" if form == "view" else f"{name} = {base}")
        self.live[name] = length

    def reuse(self):
        free = [name for name in self.droppable() if name not in self.aliased or self.slips()]
        if not free:
            return self.copy()
        old, name = self.rng.choice(free), f"buf{self.number()}"
        length = self.live.pop(old)
        self.aliased |= {name} if old in self.aliased else set()
        self.emit(f"{name} = {old}; del {old}  # reuse")
        self.fill(self.pick(), name, length)

    def drop(self, name=None):
        if names := self.droppable():
            name = name or self.rng.choice(names)
            self.emit(f"del {name}")
            self.gone(name)

    def gone(self, name):
        if self.slips(0.3):
            self.launch("in_out_ptr0", [name, self.live[name]])
        del self.live[name]

    def move(self):
        """A buffer gets another name, or becomes an output before the end."""
        if not (names := self.droppable()):
            return
        old = self.rng.choice(names)
        is_output = not self.depth and old not in _INPUTS and self.rng.random() < 0.3
        name = f"out{len(self.handed_out)}" if is_output else f"buf{self.number()}"
        self.emit(f"{name} = {old}; del {old}")
        if is_output:
            self.handed_out.append(name)
        else:
            self.live[name] = self.live[old]
            self.aliased |= {name} if old in self.aliased else set()
        self.gone(old)

    # Blocks.

    @contextmanager
    def block(self, head):
        """The names that are made inside end with it. It drops an outer name only by a slip."""
        outer, kept, stream = dict(self.live), self.kept, self.stream
        self.lines.append(f"{self.indent}{head}")
        self.indent, self.depth = f"{self.indent}    ", self.depth + 1
        self.kept = set() if self.slips(0.3) else set(outer)
        yield
        self.switch_to(stream)
        self.emit(*(f"del {name}" for name in self.live if name not in outer), "pass")
        self.indent, self.depth, self.kept, self.live = self.indent[4:], self.depth - 1, kept, outer

    def branch(self):
        for head in ("if arg2_1.item():", "else:")[: self.rng.randint(1, 2)]:
            with self.block(head):
                self.steps(self.rng.randint(1, 2))
                if self.rng.random() < 0.3:
                    self.wait(self.rng.choice(self.streams))

    def loop(self):
        with self.block("while True:"):
            before = self.rng.randint(0, 1)
            self.steps(before)
            self.lines += [f"{self.indent}if not arg2_1.item():", f"{self.indent}    break"]
            self.steps(2 - before)

    def partition(self):
        given, outer, name = list(self.live), self.lines, f"partition_{len(self.functions)}"
        self.lines, self.depth = [], 2
        self.steps(self.rng.randint(1, 3))
        results, body, self.lines, self.depth = list(self.live), self.lines, outer, 0
        function = [
            f"def {name}(args):",
            f"{self.miscounted(given)} = args",
            "args.clear()",
            *_guarded(body, self.streams),
        ]
        self.functions.append("\n    ".join([*function, f"return ({self.miscounted(results)})"]))
        self.lines += [f"{name}_args = [{', '.join(given)}]", f"del {', '.join(given)}"]
        self.lines += [f"({', '.join(results)}, ) = {name}({name}_args)", f"del {name}_args"]

    def miscounted(self, names):
        return ", ".join([*names, *names[:1]] if self.slips(0.3) else names) + ", "

    def call(self):
        lines = ["def call(args):", "arg0_1, arg1_1, arg2_1 = args", "args.clear()"]
        lines += [f"assert_size_stride({name}, ({length}, ), (1, ))" for name, length in _INPUTS.items()]
        lines += [*_guarded(self.lines, self.streams), f"return ({''.join(f'{name}, ' for name in self.returned)})"]
        return "\n".join([*self.functions, "\n    ".join(lines)])

    def benchmark(self):
        examples = {
            name: f"({length}, ), (1, ), device='cuda:0', dtype=torch.float32" for name, length in _INPUTS.items()
        }
        examples["arg2_1"] = "(), (), device='cpu', dtype=torch.bool"
        return "def get_args():\n" + "".join(
            f"    {name} = rand_strided({layout})\n" for name, layout in examples.items()
        )

    def wrapper(self):
        imported = "from torch._dynamo.variables.streams import _get_stream_by_index"
        return "\n".join([imported, HEAD, *self.kernels, self.call(), self.benchmark()])


def _guarded(lines, streams):
    named = [
        "stream0 = torch.cuda.default_stream()",
        *(f"stream{at} = _get_stream_by_index({at})" for at in streams[1:]),
    ]
    return [
        "with torch.cuda._DeviceGuard(0):",
        *(f"    {line}" for line in ("torch.cuda.set_device(0)", *named, *lines)),
    ]
