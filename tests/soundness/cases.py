"""One kernel and its launch: as Inductor's text for the engine, and as numbers for the oracle."""

import itertools
import re
from dataclasses import dataclass, field

TORCH_TYPES = {"fp32": "float32", "i32": "int32", "i64": "int64"}
_ALL_PROGRAMS_UP_TO = 4096
# By torch's release: TRITON_MAX_BLOCK["X"] in its source, and how its decorators differ.
OLD_RELEASES = {
    "2.0": (1024, "meta={{'signature': {signature}, 'device': 0, 'constants': {{}}}}"),
    "2.1": (2048, "meta={{'signature': {signature}, 'device': 0, 'device_type': 'cuda', 'constants': {{}}}}"),
    "2.4": (2048, "triton_meta={{'signature': {signature}, 'device': DeviceProperties(type='cuda', index=0)}}"),
    "2.6": (4096, "triton_meta={{'signature': {named}, 'device': DeviceProperties(type='cuda', index=0)}}"),
}


@dataclass
class Buffer:
    dtype: str
    extent: str  # of the storage, in elements
    start: int = 0  # of the view that the kernel gets
    fitted: bool = False  # whether to size it by what the kernel reaches
    indexes: str = "1"  # the size that its values index


@dataclass
class Case:
    heuristic: str = "pointwise"
    body: list = field(default_factory=list)
    helpers: list = field(default_factory=list)
    buffers: dict = field(default_factory=dict)
    counts: dict = field(default_factory=dict)  # by axis prefix
    count_type: str = "i32"
    example: dict = field(default_factory=dict)  # empty if sizes are static
    symbol_type: str = "i64"
    guards: list = field(default_factory=list)
    fixed_grid: int = 0
    release: str = ""  # one of OLD_RELEASES, for a pointwise kernel

    def number(self, size, sizes=None):
        return eval(str(size), {}, sizes or self.example)

    def admits(self, sizes):
        return all(self.number(guard, sizes) for guard in self.guards)

    def hint(self, prefix):
        return 1 << (self.number(self.counts[prefix]) - 1).bit_length()

    @property
    def tuned(self):
        return [prefix for prefix in self.counts if prefix != "r0_" or self.heuristic == "reduction"]

    def block_settings(self):
        largest = OLD_RELEASES[self.release][0] if self.release else 4096

        def choices(prefix):
            hint = self.hint(prefix)
            sizes = [1 << bit for bit in range(13) if 1 << bit <= min(hint, largest)]
            return [size for size in sizes if hint // size < 2**31]

        names = [f"{prefix.upper()}BLOCK" for prefix in self.tuned]
        return [dict(zip(names, sizes, strict=True)) for sizes in itertools.product(*map(choices, self.tuned))]

    def grid(self, sizes, blocks):
        if self.fixed_grid:
            return self.fixed_grid, 1, 1
        x, y = (-(-self.number(self.counts.get(p, 1), sizes) // blocks.get(f"{p.upper()}BLOCK", 1)) for p in "xy")
        return x, y, 1

    def programs(self, sizes, blocks):
        """All of them, unless there are too many; then those at both ends."""
        grid = self.grid(sizes, blocks)
        every = grid[0] * grid[1] <= _ALL_PROGRAMS_UP_TO and self.number(self.counts.get("x", 1), sizes) < 2**14
        return list(itertools.product(*(range(n) if every or n < 4 else (0, 1, n - 2, n - 1) for n in grid)))

    @property
    def scalars(self):
        """Each one's type and size."""
        symbols = {f"k{name}": (self.symbol_type, name) for name in self.example}
        return symbols | {f"{prefix}numel": (self.count_type, count) for prefix, count in self.counts.items()}

    @property
    def guard_expression(self):
        return re.sub(r"\bs(\d)", r"L['t\1']", " and ".join(self.guards))

    def source(self, decorator=""):
        blocks = [f"{prefix.upper()}BLOCK : tl.constexpr" for prefix in self.tuned]
        body = [re.sub(r"\bs(\d)", r"ks\1", f"    {line}") for line in self.body]
        header = f"def kernel({', '.join([*self.buffers, *self.scalars, *blocks])}):"
        return "\n".join([*self.helpers, decorator, "@triton.jit", header, *body, ""])

    def _decorator(self):
        signature = {name: f"*{buffer.dtype}" for name, buffer in self.buffers.items()}
        signature |= {name: dtype for name, (dtype, _) in self.scalars.items()}
        if self.release:
            meta = OLD_RELEASES[self.release][1].format(signature=dict(enumerate(signature.values())), named=signature)
            return f"@triton_heuristics.pointwise(size_hints=[{self.hint('x')}], {meta})"
        signature |= {f"{prefix.upper()}BLOCK": "constexpr" for prefix in self.tuned}
        meta = {"grid_type": "Grid2D" if "y" in self.counts else "Grid1D", "batch_invariant": False}
        if self.fixed_grid:
            meta |= {"grid_type": "FixedGrid", "fixed_grid": [self.fixed_grid, 1, 1], "extra_launcher_args": []}
        hints = {prefix: self.hint(prefix) for prefix in self.counts}
        return (
            f"@triton_heuristics.{self.heuristic}(size_hints={hints}, triton_meta={{'signature': {signature}, "
            f"'device': DeviceProperties(type='cuda', index=0, cc=90), 'constants': {{}}}}, inductor_meta={meta})"
        )

    def wrapper(self):
        inputs = [f"arg{at}_1" for at in range(len(self.example))]
        launch = [
            f"buf{at} = empty_strided_cuda(({buffer.extent}, ), (1, ), torch.{TORCH_TYPES[buffer.dtype]})"
            for at, buffer in enumerate(self.buffers.values())
        ]
        arguments = [
            f"reinterpret_tensor(buf{at}, (1, ), (1, ), {buffer.start})" if buffer.start else f"buf{at}"
            for at, buffer in enumerate(self.buffers.values())
        ]
        arguments += [str(size) for _, size in self.scalars.values()]
        arguments += [f"grid=grid({self.counts['x']})"] if self.release else []
        launch += ["stream0 = get_raw_stream(0)", f"kernel.run({', '.join(arguments)}, stream=stream0)"]
        lines = [
            "import torch",
            "from torch._inductor.async_compile import AsyncCompile",
            "from torch._inductor.runtime.triton_heuristics import grid",
            "from torch._C import _cuda_getCurrentRawStream as get_raw_stream",
            "empty_strided_cuda = torch._C._dynamo.guards._empty_strided_cuda",
            "reinterpret_tensor = torch._C._dynamo.guards._reinterpret_tensor",
            "async_compile = AsyncCompile()",
            "kernel = async_compile.triton('kernel', '''",
            "import triton",
            "import triton.language as tl",
            "from torch._inductor.runtime import triton_helpers, triton_heuristics",
            "from torch._inductor.runtime.hints import DeviceProperties",
            self.source(self._decorator()),
            "''', device_str='cuda')",
            "def call(args):",
            *([f"    {', '.join(inputs)}, = args"] if inputs else []),
            *(f"    {name} = {given}" for name, given in zip(self.example, inputs, strict=True)),
            "    with torch.cuda._DeviceGuard(0):",
            "        torch.cuda.set_device(0)",
            *(f"        {line}" for line in launch),
            "    return (buf0, )",
            "def get_args():",
            *(f"    {given} = {value}" for given, value in zip(inputs, self.example.values(), strict=True)),
            f"    return [{', '.join(inputs)}]",
            "",
        ]
        return "\n".join(lines)
