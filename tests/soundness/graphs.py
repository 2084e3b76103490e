"""Small random programs of several launches. Each is right by construction, except for a slip now and then."""

import random
import re
from typing import NamedTuple

HEAD = """import torch
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.select_algorithm import extern_kernels
from torch._C import _cuda_getCurrentRawStream as get_raw_stream
assert_size_stride = torch._C._dynamo.guards.assert_size_stride
empty_strided_cuda = torch._C._dynamo.guards._empty_strided_cuda
reinterpret_tensor = torch._C._dynamo.guards._reinterpret_tensor
async_compile = AsyncCompile()
"""
_KERNEL = """{name} = async_compile.triton('{name}', '''
import triton
import triton.language as tl
from torch._inductor.runtime import triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties
@triton_heuristics.{heuristic}(size_hints={hints}, triton_meta={{'signature': {signature}, \
'device': DeviceProperties(type='cuda', index=0, cc=90), 'constants': {{}}}}, \
inductor_meta={{'grid_type': 'Grid1D', 'backend_hash': '0', 'batch_invariant': False{mutated}}})
@triton.jit
{definition}
''', device_str='cuda')
"""


def kernel_text(name, heuristic, hints, signature, definition, mutated=None):
    listed = "" if mutated is None else f", 'mutated_arg_names': {mutated}"
    return _KERNEL.format(
        name=name, heuristic=heuristic, hints=hints, signature=signature, definition=definition, mutated=listed
    )


class Matrix(NamedTuple):
    name: str
    rows: str
    columns: int
    pitch: int


class GraphCase:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.example = {"s0": rng.randint(3, 6)} if rng.random() < 0.3 else {}
        self.kernels, self.definitions, self.lines, self._buffers = [], {}, [], 0
        rows, columns = "s0" if self.example else str(rng.randint(2, 6)), rng.randint(2, 6)
        self.input = Matrix("arg1_1", rows, columns, columns)
        self.live = [self.input]
        steps = [self.copy, self.copy, self.cat, self.in_place, self.accumulate, self.row_sums, self.product]
        for _ in range(rng.randint(1, 4)):
            rng.choice([*steps, self.pad])(rng.choice(self.live[-2:]))
        self.returned = {self.live[-1].name, rng.choice(self.live).name}

    guard_expression = "2 <= L['t0'] and L['t0'] <= 8"

    def slip(self):
        return self.rng.choice([-1, 1]) if self.rng.random() < 0.06 else 0

    def slips(self):
        return bool(self.slip())

    def name(self):
        self._buffers += 1
        return f"buf{self._buffers}"

    def allocate(self, rows, columns, busy, padded=True):
        """Fresh or reused. `busy` is still to be read."""
        new = Matrix(self.name(), rows, columns, columns + (self.rng.choice([0, 0, 1, 2]) if padded else 0))
        old = next((buffer for buffer in self.live[1:] if buffer[1:] == new[1:] and (buffer != busy)), None)
        if old and self.rng.random() < 0.6:
            self.live.remove(old)
            if self.slips() or self.slips():
                self.live.append(old._replace(name=self.name()))
                self.lines.append(f"{self.live[-1].name} = {old.name}")
            self.lines.append(f"{new.name} = {old.name}; del {old.name}  # reuse")
        else:
            self.lines.append(f"{new.name} = empty_strided_cuda(({rows}, {columns}), ({new.pitch}, 1), torch.int64)")
        self.live.append(new)
        return new

    def launch(self, pointers, rows, columns, body, length=None):
        name, count = f"kernel{len(self.kernels)}", f"{rows}*{columns}"
        hints = {"x": 1 << (eval(count, {}, self.example) - 1).bit_length()}
        scalars = {"ks0": "s0"} if self.example else {}
        scalars["xnumel"] = f"{count} - {int(self.slip() < 0)}"
        layout = "" if length is None else "[:, None]"
        lines = [f"xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK){layout}", "xmask = xindex < xnumel"]
        lines += [f"x0 = xindex % {columns}", f"x1 = xindex // {columns}", *body]
        if length:
            hints["r0_"], scalars["r0_numel"] = 1 << (length - 1).bit_length(), str(length)
            lines[:0] = [f"r0_index = tl.arange(0, {hints['r0_']})[None, :]", "r0_mask = r0_index < r0_numel"]
        signature = {**dict.fromkeys(pointers, "*i64"), **dict.fromkeys(scalars, "i32"), "XBLOCK": "constexpr"}
        definition = "\n    ".join([f"def {name}({', '.join(signature)}: tl.constexpr):", *lines])
        self.definitions[name] = definition = re.sub(r"\bs0\b", "ks0", definition), hints["x"]
        heuristic = "persistent_reduction" if length else "pointwise"
        self.kernels.append(kernel_text(name, heuristic, hints, signature, definition[0]))
        if not (self.slip() > 0):
            self.lines.append(f"{name}.run({', '.join([*pointers.values(), *scalars.values()])}, stream=stream0)")

    def place(self, matrix, column="x0", row="x1"):
        if self.slips():
            wrong = [f"({column}) // 2", f"({column}) % 2", "0*x0"]
            column, row = self.rng.choice([(self.rng.choice(wrong), row), (column, f"{row} // 2")])
        return f"{column} + {matrix.pitch}*({row})"

    def mask(self):
        return self.rng.choice(["xmask & (x0 > 0)", "xmask & (xindex != 3)"]) if self.slips() else "xmask"

    def fill(self, source, target, name=None):
        column = self.rng.choice(["x0", "x0", f"{source.columns - 1} - x0", f"(x0 + 1) % {source.columns}"])
        row = self.rng.choice(["x1", "x1", f"{source.rows} - 1 - x1"])
        past = int(source.pitch > source.columns and self.slips())
        offset = self.place(source, f"{column} + {past}", row)
        body = [
            f"tmp0 = tl.load(in_ptr0 + ({offset}), xmask & (x1 + {past} < {source.rows}), other=0)",
            f"tl.store(out_ptr0 + ({self.place(target)}), tmp0 + xindex, {self.mask()})",
        ]
        self.launch({"in_ptr0": source.name, "out_ptr0": name or target.name}, source.rows, source.columns, body)

    def copy(self, source):
        self.fill(source, self.allocate(source.rows, source.columns, source))

    def view(self, base, rows, columns, offset):
        name = self.name()
        self.lines.append(
            f"{name} = reinterpret_tensor({base.name}, ({rows}, {columns}), ({base.pitch}, 1), {offset})  # alias"
        )
        return name

    def cat(self, source):
        whole = self.allocate(source.rows, 2 * source.columns, source)
        for offset in (0, source.columns - (self.slip() < 0)):
            self.fill(source, whole, self.view(whole, source.rows, source.columns, offset))

    def pad(self, source):
        """The last rows of a larger buffer are filled later, so that a store past the count stays inside it."""
        whole = self.allocate(f"({source.rows} + 70)", source.columns, source, padded=False)
        mask = "None" if self.slips() or self.slips() else "xmask"
        body = [
            f"tmp0 = tl.load(in_ptr0 + ({self.place(source)}), xmask)",
            f"tl.store(out_ptr0 + (xindex), tmp0, {mask})",
        ]
        self.launch({"in_ptr0": source.name, "out_ptr0": whole.name}, source.rows, source.columns, body)
        self.live[-1] = Matrix(self.view(whole, source.rows, source.columns, 0), *source[1:3], whole.pitch)

    def in_place(self, old):
        if old is self.input:
            return self.copy(old)
        self.live.remove(old)
        self.live.append(new := old._replace(name=self.name()))
        self.lines.append(f"{new.name} = {old.name}; del {old.name}  # reuse")
        column = f"(x0 + {self.slip() or self.slip()} + {new.columns}) % {new.columns}"
        body = [
            f"tmp0 = tl.load(in_out_ptr0 + ({self.place(new, column)}), xmask)",
            f"tl.store(in_out_ptr0 + ({self.place(new)}), tmp0 + xindex, {self.mask()})",
        ]
        self.launch({"in_out_ptr0": new.name}, new.rows, new.columns, body)

    def accumulate(self, source):
        total = self.allocate("1", source.columns, source, padded=False)
        self.lines += [] if self.slips() or self.slips() else [f"{total.name}.zero_()"]
        body = [
            f"tmp0 = tl.load(in_ptr0 + ({self.place(source)}), xmask, other=1)",
            f"tl.atomic_add(out_ptr0 + (x0), tmp0, {'None' if self.slips() else 'xmask'})",
        ]
        self.launch({"in_ptr0": source.name, "out_ptr0": total.name}, source.rows, source.columns, body)

    def row_sums(self, source):
        sums = self.allocate(source.rows, 1, source, padded=False)
        body = [
            f"tmp0 = tl.load(in_ptr0 + (r0_index + {source.pitch}*xindex), xmask & r0_mask, other=0) + 1",
            "tmp1 = tmp0" if self.slips() else "tmp1 = tl.where(r0_mask & xmask, tmp0, 0)",
            "tl.store(out_ptr0 + (xindex), tl.sum(tmp1, 1)[:, None], xmask)",
        ]
        self.launch({"in_ptr0": source.name, "out_ptr0": sums.name}, source.rows, 1, body, source.columns)

    def product(self, source):
        name, rows, columns, pitch = source
        result = self.allocate(str(columns), columns, source, padded=False)
        transposed = f"reinterpret_tensor({name}, ({columns}, {rows}), (1, {pitch}), 0)"
        self.lines += [] if self.slips() else [f"extern_kernels.mm({transposed}, {name}, out={result.name})"]

    def call(self):
        _, rows, columns, _ = self.input
        lines = [
            "def call(args):",
            "arg0_1, arg1_1 = args\n    s0 = arg0_1" if self.example else "arg1_1, = args",
            f"assert_size_stride(arg1_1, ({rows}, {columns}), ({columns}, 1))",
            "with torch.cuda._DeviceGuard(0):",
            *(f"    {line}" for line in ("torch.cuda.set_device(0)", "stream0 = get_raw_stream(0)", *self.lines)),
            f"return ({', '.join(sorted(self.returned))}, )",
        ]
        return "\n    ".join(lines)

    def benchmark(self):
        rows, columns = eval(self.input.rows, {}, self.example), self.input.columns
        example = f"rand_strided(({rows}, {columns}), ({columns}, 1), device='cuda:0', dtype=torch.int64)"
        return f"def get_args():\n    arg0_1 = {rows}\n    arg1_1 = {example}\n"

    def wrapper(self):
        return "\n".join([HEAD, *self.kernels, self.call(), self.benchmark()])
