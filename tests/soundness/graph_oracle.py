"""Runs a generated program's text lane by lane, and notes what goes wrong. It shares no code with tritonlint."""

import contextlib
import functools
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np


@functools.lru_cache(32)
def _compiled(text):
    return compile(text, "<generated>", "exec")


class Memory:
    def __init__(self, size, written):
        self.tenant, self.touched = 0, {0}
        self.writer = np.full(size, 0 if written else -1)  # the tenant that last wrote each element
        self.copied_by = np.full(size, None)  # the kernel that copied an unwritten element to each, if one did
        self.values = np.arange(size) * 1009 + 1  # all different at each launch, which must be right for any data


@dataclass
class View:
    memory: Memory
    shape: tuple
    strides: tuple
    start: int = 0
    tenant: int = 0
    inherits: int | None = None  # the tenant whose contents an in-place kernel may read

    def addresses(self):
        (rows, columns), (down, across) = self.shape, self.strides
        return (self.start + down * np.arange(rows)[:, None] + across * np.arange(columns)).ravel()


@dataclass
class Address:
    name: str
    view: View
    offset: object = 0

    def __add__(self, step):
        return replace(self, offset=self.offset + step)


class OutOfBounds(Exception):
    pass


class Run:
    """`faults` holds (rule, kernel); the kernel is None in the wrapper. `block` picks a block size, given the hint.

    A kernel that only copies unwritten elements is in `copies`, and in `faults` too once something uses the copy.
    """

    def __init__(self, case, sizes, block):
        self.faults, self.copies, self.kernel = set(), set(), None
        cuda = SimpleNamespace(_DeviceGuard=lambda _: contextlib.nullcontext(), set_device=id)
        names = {
            "torch": SimpleNamespace(cuda=cuda, int64=None),
            "get_raw_stream": id,
            "assert_size_stride": lambda *_: None,
            "empty_strided_cuda": self.allocate,
            "reinterpret_tensor": lambda view, shape, strides, offset: replace(
                view, shape=shape, strides=strides, start=view.start + offset
            ),
            "extern_kernels": SimpleNamespace(mm=self.product),
            "reused": self.reused,
            "zero": lambda view: self.write(view, view.addresses()),
        }
        for name, (definition, hint) in case.definitions.items():
            names[name] = SimpleNamespace(run=self.launcher(name, definition, block(hint)))
        text = re.sub(r"= (\w+);(.*)# reuse", r"= reused(\1);\2", case.call())
        exec(_compiled(re.sub(r"(\w+)\.zero_\(\)", r"zero(\1)", text)), names)
        rows, columns = eval(case.input.rows, {}, sizes), case.input.columns
        given = View(Memory(rows * columns, True), (rows, columns), (columns, 1))
        for view in names["call"]([*sizes.values(), given]):
            self.read(view, view.addresses(), "unwritten-output")

    def allocate(self, shape, strides, dtype):
        return View(Memory((shape[0] - 1) * strides[0] + shape[1], False), shape, strides)

    def reused(self, view):
        """A buffer that is never changed hands on what it inherited, as within a fused chain of in-place steps."""
        view.memory.tenant += 1
        inherits = view.tenant if view.tenant in view.memory.touched else view.inherits
        return replace(view, tenant=view.memory.tenant, inherits=inherits)

    def read(self, view, addresses, rule="uninitialized-read", in_place=False, used=True, only_copies=False):
        """Returns, for each element, the kernel that first copied it while it was unwritten, or None."""
        if in_place:
            view.memory.touched.add(view.tenant)
        writers = view.memory.writer[addresses]
        own = (writers == view.tenant) | (in_place & (writers == view.inherits))
        if (writers > view.tenant).any():
            self.faults.add(("clobbered-buffer", None))
        unwritten = used & ~own & (writers < view.tenant)
        copied_by = np.where(used & own, view.memory.copied_by[addresses], None)
        if unwritten.any():
            (self.copies if only_copies else self.faults).add((rule, self.kernel))
        if not only_copies:
            self.faults.update(("uninitialized-read", kernel) for kernel in copied_by if kernel)
        return np.where(unwritten, self.kernel, copied_by)

    def write(self, view, addresses, copied_by=None):
        view.memory.copied_by[addresses] = copied_by
        view.memory.touched.add(view.tenant)
        view.memory.writer[addresses] = view.tenant

    def product(self, a, b, out):
        for operand in (a, b):
            self.read(operand, operand.addresses())
        self.write(out, out.addresses())
        for operand in (a, b):  # it is still reading when it starts to write
            self.read(operand, operand.addresses())

    def launcher(self, name, definition, block):
        def launch(*arguments, stream):
            parameters = re.findall(r"(\w+)[,:]", definition.partition("\n")[0])
            given = dict(zip(parameters, arguments, strict=False))
            given |= {param: Address(param, given[param]) for param in given if "ptr" in param}
            self.kernel, self.touches, self.count = name, [], given["xnumel"]
            language = SimpleNamespace(
                constexpr=None,
                arange=np.arange,
                where=np.where,
                program_id=lambda _: 0,
                load=lambda address, mask, other=0: self.touch("load", address, other, mask),
                store=lambda *operands: self.touch("store", *operands),
                atomic_add=lambda *operands: self.touch("atomic", *operands),
                sum=lambda values, axis: self.total(values, given["r0_numel"]),
            )
            exec(_compiled(definition), scope := {"tl": language})
            # These kernels only add the program to the lane, so one wide program has the lanes of the whole grid.
            self.rows = np.arange(-(-self.count // block) * block)
            scope[name](**given, XBLOCK=len(self.rows))
            self.finish(only_copies="tl.store(out_ptr0 + (xindex), tmp0," in definition)
            self.kernel = None

        return launch

    def total(self, values, length):
        if values[self.rows < self.count, length:].any():
            self.faults.add(("missing-mask", self.kernel))
        return values.sum(1)

    def touch(self, kind, address, value, mask):
        view = address.view
        at, value, live = np.broadcast_arrays(view.start + address.offset, value, True if mask is None else mask)
        rows = np.broadcast_to(self.rows.reshape(-1, *[1] * (at.ndim - 1)), at.shape)[live]
        if ((at[live] < 0) | (at[live] >= len(view.memory.values))).any():
            raise OutOfBounds
        if kind != "load" and (rows >= self.count).any():
            self.faults.add(("missing-mask", self.kernel))
        self.touches.append((kind, address, at[live], rows, value[live]))
        return np.where(live, view.memory.values[np.where(live, at, 0)], value)

    def finish(self, only_copies):
        """Every load sees memory as it was before the launch, as it may on a GPU."""
        by_element, copied_by = defaultdict(list), {}
        stored_rows = set(self.touches[-1][3].tolist())  # each kernel ends in its one store; other rows are dropped
        for kind, address, at, rows, values in self.touches:
            if kind != "store":
                used = np.array([row in stored_rows for row in rows.tolist()], bool)
                in_place = address.name.startswith("in_out")
                copiers = self.read(address.view, at, in_place=in_place, used=used, only_copies=only_copies)
                copied_by = dict(zip(rows.tolist(), copiers, strict=True)) if only_copies else {}
            for element, row, value in zip(at.tolist(), rows.tolist(), values.tolist(), strict=True):
                if row in stored_rows:
                    by_element[id(address.view.memory), element].append((kind, row, value))
        for kind, address, at, rows, _ in self.touches:
            if kind != "load":
                self.write(address.view, at, [copied_by.get(row) for row in rows.tolist()])
        for touches in by_element.values():
            for write, row, value in (touch for touch in touches if touch[0] != "load"):
                others = ((kind, stored) for kind, other, stored in touches if other != row)
                if any(kind == "load" or (write == "store" and value != stored) for kind, stored in others):
                    self.faults.add(("data-race", self.kernel))
