"""Runs a wrapper for real, kernels and all, under the installed Inductor, and stops before and after chosen lines."""

import ast
import contextlib
import importlib.util
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from tritonlint.rules.repro.runtime.verdicts import CannotRun

# A hook is given the tensors that its statement reads (or, after it, assigns), and then all of the function's.
Hook = Callable[[dict[str, torch.Tensor], dict[str, torch.Tensor]], None]


class NumberedStreams:
    """Supplies the streams and events that a graph names by number. Dynamo would, but it is not running."""

    def __init__(self) -> None:
        self.streams: dict[int, Any] = {}
        self.events: dict[int, Any] = {}

    def stream(self, number: int) -> Any:
        if number not in self.streams:
            self.streams[number] = torch.cuda.Stream() if number else torch.cuda.default_stream()
        return self.streams[number]

    def record_event(self, event: int, stream: int) -> None:
        self.events[event] = self.stream(stream).record_event()

    def wait_event(self, event: int, stream: int, *_: Any) -> None:
        if event in self.events:
            self.stream(stream).wait_event(self.events[event])

    def wait_stream(self, waiting: int, other: int) -> None:
        self.stream(waiting).wait_stream(self.stream(other))

    def synchronize_event(self, event: int) -> None:
        self.events[event].synchronize()

    def synchronize_stream(self, stream: int) -> None:
        self.stream(stream).synchronize()

    sync_dealloc = wait_event


class Stops(ast.NodeTransformer):
    """Puts a call of STOP before and after the first statement on each of these lines, within a function."""

    def __init__(self, lines: list[int]) -> None:
        self.remaining = set(lines)

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.stmt) or isinstance(node, ast.With):
            return self.generic_visit(node)
        if node.col_offset == 0 or node.lineno not in self.remaining:
            return self.generic_visit(node)
        self.remaining.remove(node.lineno)
        own_part = getattr(node, "test", node)  # of an `if` or a `while`, only the condition
        names = [child for child in ast.walk(own_part) if isinstance(child, ast.Name)]
        read = [name.id for name in names if isinstance(name.ctx, ast.Load)]
        assigned = [name.id for name in names if isinstance(name.ctx, ast.Store)]
        before = ast.parse(f"STOP('before', {node.lineno}, {read}, locals())").body
        after = ast.parse(f"STOP('after', {node.lineno}, {assigned}, locals())").body
        return [*before, self.generic_visit(node), *after]


def for_installed_torch(text: str) -> str:
    """Drop what a later release says of the device and of alignment. Every line stays where it is."""
    from torch._inductor.runtime.hints import DeviceProperties

    def known_field(field: re.Match[str]) -> str:
        return field[0] if field[1] in DeviceProperties._fields else ""

    text = re.sub(r"DeviceProperties\([^()\n]*", lambda call: re.sub(r", (\w+)=[^,]*", known_field, call[0]), text)
    # Example inputs are fresh, and so aligned.
    return text.replace("from torch._C._dynamo.guards import copy_if_misaligned", "copy_if_misaligned = lambda x: x")


def join_lone_group() -> None:
    """Join a fake process group, so that collectives return at once, with no other rank and no network."""
    from torch.testing._internal.distributed.fake_pg import FakeStore

    if not torch.distributed.is_initialized():
        torch.distributed.init_process_group("fake", rank=0, world_size=1, store=FakeStore())


class TracedWrapper:
    """A wrapper that is loaded as a module, and that calls a hook before and after each of the chosen lines."""

    def __init__(self, text: str, lines: list[int]) -> None:
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
        if "_c10d_functional." in text:
            join_lone_group()
        tree = Stops(lines).visit(ast.parse(for_installed_torch(text)))
        by_number = ("_get_stream_by_index", "get_external_object_by_index")
        supplied = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.names[0].name in by_number]
        tree.body = [node for node in tree.body if node not in supplied]
        source = ast.unparse(tree)
        for name in vars(NumberedStreams):
            source = source.replace(f"torch.ops.streams.{name}.default(", f"STREAMS.{name}(")
        self.hooks: dict[tuple[str, int], Hook] = {}
        self.folder = tempfile.TemporaryDirectory()  # Triton reads a kernel's source from its file
        path = os.path.join(self.folder.name, "wrapper.py")
        with open(path, "w", encoding="utf-8") as file:
            file.write(source)
        spec: Any = importlib.util.spec_from_file_location("wrapper", path)
        self.module, streams = importlib.util.module_from_spec(spec), NumberedStreams()
        vars(self.module).update(dict.fromkeys(by_number, streams.stream), STOP=self.stop, STREAMS=streams)
        try:
            spec.loader.exec_module(self.module)
        except (ImportError, AttributeError, TypeError) as error:
            raise CannotRun(
                f"torch {torch.__version__} cannot load this wrapper; use its own release: {error}"
            ) from None

    def stop(self, when: str, line: int, names: list[str], values: dict[str, Any]) -> None:
        if hook := self.hooks.get((when, line)):
            tensors = {name: value for name, value in values.items() if isinstance(value, torch.Tensor)}
            hook({name: tensors[name] for name in names if name in tensors}, tensors)

    def fill_fresh_buffers(self) -> None:
        """Fill each new buffer. What an earlier run left there, such as a NaN, could hide or fake a difference."""

        def filled(allocate: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
            def call(*arguments: Any, **keywords: Any) -> torch.Tensor:
                tensor = allocate(*arguments, **keywords)
                bytes_behind(tensor).fill_(0x3C if tensor.is_floating_point() else 0)  # small and positive
                return tensor

            return call

        for name in vars(self.module).keys() & {"empty_strided", "empty_strided_cuda", "empty_strided_cpu"}:
            setattr(self.module, name, filled(getattr(self.module, name)))

    def example_inputs(self) -> list[Any]:
        """Return the inputs that the wrapper's own benchmark code would pass to `call`."""
        if hasattr(self.module, "get_args"):
            return list(self.module.get_args())
        if not hasattr(self.module, "benchmark_compiled_module"):
            raise CannotRun("the wrapper has no benchmark code to give it example inputs")
        given: list[Any] = []
        with (
            mock.patch("torch._inductor.utils.print_performance", lambda function, **_: function()),
            mock.patch.object(self.module, "call", given.extend),
        ):
            self.module.benchmark_compiled_module()
        return given

    def run(self, hooks: dict[tuple[str, int], Hook]) -> list[torch.Tensor]:
        """Run the wrapper on the same inputs as every time, and return its results followed by those inputs.

        `hooks` has the keys ("before", line) and ("after", line).
        """
        self.hooks = hooks
        torch.manual_seed(0)
        inputs = self.example_inputs()
        with torch.no_grad(), finished_work():
            results = self.module.call(list(inputs))
        return [value for value in (*results, *inputs) if isinstance(value, torch.Tensor)]


@contextlib.contextmanager
def finished_work() -> Iterator[None]:
    yield
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def bytes_behind(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def bytes_reached(tensor: torch.Tensor) -> range:
    """Return the bytes of its storage from a tensor's first element to its last."""
    first = int(tensor.storage_offset()) * tensor.element_size()
    if not tensor.numel():
        return range(first, first)
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return range(first, first + (last + 1) * tensor.element_size())


def address_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage().data_ptr())
