"""Runs a program with streams on every path, and notes what can go wrong. It shares no code with tritonlint.

Python itself runs the wrapper's text, so its own reference counts say when a block is freed, and it raises where the
wrapper would. Each piece of work keeps the set of all work that has surely finished when it starts.
"""

import contextlib
import re
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import NamedTuple

_MOST_CHOICES = 7  # on one path; after that every branch is left out and every loop ends
_BLOCK_ELEMENTS = 128  # the allocator rounds to 512 bytes


class Fault(NamedTuple):
    rule: str
    actors: frozenset  # the kernels that are involved; "" stands for an operator or the wrapper
    is_certain: bool = True  # otherwise it takes a caller or an allocator that happens to do the worst


class Raises(Exception):
    """The wrapper stops. The argument is the rule that should say so."""


@dataclass(eq=False)
class Work:
    actor: str
    finished_before: frozenset
    is_collective: bool = False


class Touch(NamedTuple):
    work: Work
    elements: range
    writes: bool


@dataclass(eq=False)
class Stream:
    run: "Run"
    done: set = field(default_factory=set)  # all that has finished once this stream is idle

    def __enter__(self):
        self.run.entered.append(self)

    def __exit__(self, *_):
        self.run.entered.pop()

    def wait_stream(self, other):
        self.done |= other.done


@dataclass(eq=False)
class Block:
    pool: Stream
    size: int
    is_input: bool = False
    touches: list = field(default_factory=list)
    recorded: list = field(default_factory=list)
    predecessors: list = field(default_factory=list)  # the free blocks that it may lie on, with their unsafe work
    collectives: list = field(default_factory=list)
    buffers: int = 0

    def __post_init__(self):
        self.writer = [0] * self.size  # the buffer that last wrote each element


class Storage:
    """The tensors share this, so it dies with the last of them."""

    def __init__(self, run, block):
        self.run, self.block = run, block

    def __del__(self):
        self.run.free(self.block)


class Tensor(NamedTuple):
    storage: Storage
    elements: range
    buffer: int = 0

    def view(self, length):
        if length != len(self.elements):
            raise Raises("layout-mismatch")
        return self._replace()


def faults_of(case):
    """Returns the faults on all paths, and the rules for the exceptions that end some of them."""
    text = re.sub(r"= (\w+);(.*)# reuse", r"= reused(\1);\2", case.call())
    if case.for_cpp:  # where a null handle may be reset again
        text = re.sub(r"(?m)^( +)del (\w+)$", r"\1\2 = None; del \2", text)
    code = compile(text, "<generated>", "exec")
    faults, raised, pending = set(), set(), [()]
    while pending:
        run = Run(case, pending.pop())
        try:
            run.call(code)
        except Raises as error:
            raised.add(error.args[0])
        except (NameError, ValueError):
            raised.add("undefined-name")
        faults |= run.faults
        pending += run.other_paths
    return faults, raised


class Run:
    def __init__(self, case, choices):
        self.faults, self.choices, self.made, self.other_paths = set(), choices, (), []
        self.streams = [Stream(self) for _ in case.streams]
        self.on_other_device = Stream(self)
        self.entered, self.events, self.freed, self.all_work, self.host = [self.streams[0]], {}, [], [], set()
        self.kernels = list(case.definitions)

    def call(self, code):
        exec(code, names := self.names())
        inputs = [self.allocate((length,), is_input=True) for length in (1024, 256)]
        blocks = [tensor.storage.block for tensor in inputs]
        inputs.append(SimpleNamespace(item=self.choose))
        outputs = names["call"](inputs)
        self.work("", reads=outputs)
        for block in blocks:
            self.touch(block, self.all_work[-1], range(block.size), writes=False)
        later = self.allocate((1,), is_input=True)  # the caller's next tensor
        self.work("", writes=[later])

    def choose(self):
        """Takes the given choices and then False, and notes each path that turns off from here."""
        position = len(self.made)
        if len(self.choices) <= position < _MOST_CHOICES and self.made.count(True) < 4:
            self.other_paths.append((*self.made, True))
        self.made += (position < len(self.choices) and self.choices[position],)
        return self.made[-1]

    def names(self):
        def operators(**functions):
            return SimpleNamespace(**{name: SimpleNamespace(default=function) for name, function in functions.items()})

        streams = self.streams
        ops = SimpleNamespace(
            aten=operators(cumsum=self.cumsum, reshape=self.reshape),
            _c10d_functional=operators(all_reduce_=self.all_reduce, wait_tensor=self.wait_tensor),
            streams=operators(
                record_event=lambda event, stream: self.events.update({event: set(streams[stream].done)}),
                wait_event=lambda event, stream: streams[stream].done.update(self.events.get(event, ())),
                wait_stream=lambda waiting, other: streams[waiting].wait_stream(streams[other]),
                synchronize_event=lambda event: self.host.update(self.events.get(event, ())),
                synchronize_stream=lambda stream: self.host.update(streams[stream].done),
                synchronize_device=lambda _, device: self.synchronize(device),
                record_stream=lambda tensor, stream: tensor.storage.block.recorded.append(streams[stream]),
            ),
        )
        cuda = SimpleNamespace(
            _DeviceGuard=lambda _: contextlib.nullcontext(),
            set_device=id,
            synchronize=self.synchronize,
            default_stream=lambda: streams[0],
            current_stream=lambda device: self.on_other_device if device else self.entered[-1],
        )
        return {
            "torch": SimpleNamespace(cuda=cuda, ops=ops, float32=None),
            "get_raw_stream": id,
            "_get_stream_by_index": streams.__getitem__,
            "assert_size_stride": lambda *_: None,
            "empty_strided_cuda": lambda shape, *_: self.allocate(shape),
            "reinterpret_tensor": lambda tensor, shape, _, start: tensor._replace(
                elements=tensor.elements[start : start + shape[0]]
            ),
            "reused": self.reused,
            **{name: SimpleNamespace(run=self.launcher(name)) for name in self.kernels},
        }

    def synchronize(self, device):
        if device == 0:
            self.host.update(self.all_work)
        else:
            self.host.update(self.on_other_device.done)

    def allocate(self, shape, is_input=False):
        block = Block(self.entered[-1], shape[0], is_input)
        block.predecessors = [(old, unsafe) for old, unsafe in self.freed if old.pool is block.pool]
        return Tensor(Storage(self, block), range(block.size))

    def free(self, block):
        """The allocator waits for the other streams that `record_stream` has named, and NCCL for its own work."""
        safe = set().union(*(stream.done for stream in block.recorded if stream is not block.pool))
        unsafe = [touch.work for touch in block.touches if touch.work not in safe and not touch.work.is_collective]
        self.freed.append((block, unsafe))

    def reused(self, tensor):
        block = tensor.storage.block
        block.buffers += 1
        return tensor._replace(buffer=block.buffers)

    def launcher(self, name):
        def launch(first, second, *_, stream):
            target = second if isinstance(second, Tensor) else first
            self.work(name, reads=[first._replace(elements=first.elements[: len(target.elements)])], writes=[target])

        return launch

    def cumsum(self, tensor, _):
        result = self.allocate((len(tensor.elements),))
        self.work("", reads=[tensor], writes=[result])
        return result

    def reshape(self, tensor, shape):
        """It makes a view here. Giving it overwritten values is a fault all the same, since it might have to copy."""
        self.check_contents("", tensor)
        return tensor.view(*shape)

    def check_contents(self, actor, tensor):
        if any(tensor.storage.block.writer[element] != tensor.buffer for element in tensor.elements):
            self.faults.add(Fault("clobbered-buffer", frozenset({actor})))

    def all_reduce(self, tensor, *_):
        self.work("", reads=[tensor], writes=[tensor], is_collective=True)
        tensor.storage.block.collectives.append(self.all_work[-1])

    def wait_tensor(self, tensor):
        pending = tensor.storage.block.collectives
        while pending:
            work = pending.pop()
            self.entered[-1].done |= {work, *work.finished_before}

    def work(self, actor, reads=(), writes=(), is_collective=False):
        stream = self.entered[-1]
        stream.done |= self.host
        work = Work(actor, frozenset(stream.done), is_collective)
        self.all_work.append(work)
        if not is_collective:
            stream.done.add(work)
        for tensor in reads:
            self.touch(tensor.storage.block, work, tensor.elements, writes=False)
            self.check_contents(actor, tensor)
        for tensor in writes:
            block = tensor.storage.block
            self.touch(block, work, tensor.elements, writes=True)
            block.writer[tensor.elements.start : tensor.elements.stop] = [tensor.buffer] * len(tensor.elements)
            if block.is_input and tensor.buffer:
                self.faults.add(Fault("clobbered-buffer", frozenset({actor})))
            self.overwrite_predecessors(block, work)

    def touch(self, block, work, elements, writes):
        for earlier in block.touches:
            meet = max(earlier.elements.start, elements.start) < min(earlier.elements.stop, elements.stop)
            is_ordered = earlier.work is work or earlier.work in work.finished_before
            if meet and (writes or earlier.writes) and not is_ordered:
                self.faults.add(Fault("missing-sync", frozenset({earlier.work.actor, work.actor})))
        block.touches.append(Touch(work, elements, writes))

    def overwrite_predecessors(self, block, work):
        writers = {touch.work.actor for touch in block.touches if touch.writes}
        for old, unsafe in block.predecessors:
            fits = -(-block.size // _BLOCK_ELEMENTS) <= -(-old.size // _BLOCK_ELEMENTS)
            for earlier in unsafe:
                if earlier not in work.finished_before:
                    is_certain = fits and not old.is_input and not block.is_input
                    self.faults.add(Fault("missing-sync", frozenset({earlier.actor, *writers}), is_certain))
