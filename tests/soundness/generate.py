"""Small random kernels in Inductor's style."""

import random

from soundness.cases import OLD_RELEASES, Buffer, Case
from soundness.indices import Digit, Indices


def generate(seed):
    rng = random.Random(seed)
    writer = _Writer(rng, Case())
    kinds = [writer.pointwise] * 4 + [writer.tiled, writer.looped, writer.persistent, writer.template, writer.huge]
    rng.choice([*kinds, writer.free_form, writer.free_form, writer.unmasked, writer.by_rows, writer.by_tiles])()
    return writer.case


class _Writer(Indices):
    is_huge = False

    def dimensions(self, count, largest, may_be_dynamic=True):
        rng, case = self.rng, self.case
        sizes = [str(rng.randint(2, largest)) for _ in range(count)]
        if may_be_dynamic and rng.random() < 0.35:
            for at in range(min(count, 2)):
                case.example[f"s{at}"], sizes[at] = rng.randint(4, max(largest, 5)), f"s{at}"
                case.guards.append(f"4 <= s{at}")
            case.symbol_type = rng.choice(["i64", "i32"])
            case.guards.append(f"{'*'.join(sizes)} <= {rng.choice([2**31 - 1, 2**31 - 1, 2**24, 5000])}")
            if case.example["s0"] % 2 == 0 and rng.random() < 0.3:
                case.guards.append("s0 % 2 == 0")
        return sizes

    def axis(self, prefix, sizes, index):
        """Writes an axis's mask and digits; `index` is its first lines."""
        count = self.case.counts[prefix] = self.size("*".join(sizes))
        if "s" not in count:
            self.case.body.insert(0, f"{prefix}numel = {count}")
        self.emit(*index, f"{prefix}mask = {prefix}index < {prefix}numel")
        digits, below = [], "1"
        for at, size in enumerate(sizes):
            value = f"{prefix}index" if below == "1" else f"{prefix}index // {below}"
            self.emit(f"{prefix}{at} = " + (value if at == len(sizes) - 1 else f"(({value}) % {size})"))
            digits.append(Digit(f"{prefix}{at}", size))
            below = self.size(f"{below}*{size}")
        return digits

    def program_axis(self, prefix, sizes, layout="[:]", widen=""):
        block, layout = f"{prefix.upper()}BLOCK", layout.replace("[:]", "")
        offset = f"{prefix}offset = tl.program_id({'xy'.index(prefix)}){widen} * {block}"
        return self.axis(
            prefix, sizes, [offset, f"{prefix}index = {prefix}offset + tl.arange(0, {block}){layout}{widen}"]
        )

    def pointer(self, dtype="fp32", extent=None, role="in", **options):
        name = f"{role}_ptr{len(self.case.buffers)}"
        self.case.buffers[name] = Buffer(dtype, extent or "1", fitted=extent is None, **options)
        return name

    def accesses(self, digits, masks, shape):
        for _ in range(self.rng.randint(1, 3)):
            self.access(digits, masks, shape)

    def access(self, digits, masks, shape):
        rng, case, style = self.rng, self.case, self.rng.random()
        kept = [mask for mask in masks if rng.random() < 0.93]
        if style < 0.12 and not self.is_huge:
            return self.indirect(digits, masks, shape)
        if style < 0.6 or self.is_huge or (case.example and style < 0.9):
            offset, extent, own = self.strided(digits)
            extent = extent if case.example or self.is_huge else None
        elif style < 0.75 and not case.example:
            offset, extent, own = self.large(digits), None, []
            if rng.random() < 0.2:
                offset, own = digits[0].value, [f"(({offset}) < {rng.choice([5, 2**30])})"]
        elif case.example:
            offset, extent = f"{digits[0].value} + {rng.choice(digits).value}", self.size(f"2*{digits[0].size}")
            own = [f"({offset} < {extent} + ({self.slip()}))"]
        else:
            offset, extent = self.arbitrary(digits), None
            own = [self.condition(digits) for _ in range(rng.randint(0, 2))]
        mask = " & ".join([*own, *kept]) or None
        address = f"tl.broadcast_to({self.named(offset)}, {shape})" if "," not in shape else None
        address = address or f"{self.named(offset)} + tl.full({shape}, 0, tl.int32)"
        if rng.random() < 0.85 or case.example or self.is_huge:
            self.named(f"tl.load({self.pointer(extent=extent)} + ({address}), {mask})")
        else:
            value = self.named(f"({self.large(digits)}).to(tl.int64)")
            self.emit(f"tl.store({self.pointer('i64', extent, 'out')} + ({address}), {value}, {mask})")

    def indirect(self, digits, masks, shape):
        rng, (x, n, _), mask = self.rng, self.rng.choice(digits), " & ".join(masks)
        rows, zeros = rng.choice([str(rng.randint(2, 9)), n]), f"tl.full({shape}, 0, tl.int32)"
        table = self.pointer(rng.choice(["i32", "i64"]), n, indexes=rows)
        read = self.named(f"tl.load({table} + ({x} + {zeros}), {mask}, other=0)")
        index = self.named(f"tl.where({read} < 0, {read} + {rows}, {read})")
        if rng.random() < 0.9:
            test = f"(0 <= {index}) & ({index} < {rows} + ({self.slip()}))"
            self.emit(f'tl.device_assert(({test}) | ~({mask}), "index out of bounds")')
        stride = n if self.case.example or rng.random() < 0.7 else str(2**31 // rng.randint(2, 8))
        extent = self.size(f"{stride}*({rows} - 1) + {n}")
        self.named(f"tl.load({self.pointer(extent=extent)} + ({x} + {stride}*{index}), {mask})")

    def window(self, sizes, blocks, offsets):
        rng, axes = self.rng, list(range(len(sizes)))
        strides = [sizes[1], "1"] if len(sizes) == 2 else ["1"]
        base = self.pointer(extent=self.size(f"{'*'.join(sizes)} + ({self.slip()})"))
        lists = (f"[{', '.join(map(str, items))}]" for items in (sizes, strides, blocks, axes[::-1], offsets))
        made = "tl.make_block_ptr({}, shape={}, strides={}, block_shape={}, order={}, offsets={})".format(base, *lists)
        return made, [axis for axis in axes if rng.random() < 0.9]

    def pointwise(self):
        rng = self.rng
        widen = rng.choice(["", "", "", ".to(tl.int64)"])
        digits = self.program_axis("x", self.dimensions(rng.randint(1, 3), 7), widen=widen)
        if rng.random() < 0.2:
            self.branches(digits)
        if rng.random() < 0.1 and not widen:
            made, checked = self.window([self.case.counts["x"]], ["XBLOCK"], ["xoffset"])
            self.named(f"tl.load({made}, boundary_check={checked})")
        self.accesses(digits, ["xmask"], "[XBLOCK]")

    def branches(self, digits):
        rng, (x, n, _) = self.rng, digits[0]
        self.emit(f"chosen = {x}")
        for head in (f"if tl.program_id(0) {rng.choice(['<', '==', '% 2 =='])} 1:", "elif xoffset < 9:", "else:"):
            self.emit(head)
            self.indent = "    "
            self.access(digits, ["xmask"], "[XBLOCK]")
            self.emit(rng.choice([f"chosen = {x} // 2", f"chosen = {x} + ({self.slip()})", "pass"]))
            self.indent = ""
        if rng.random() < 0.3:
            self.emit(f"if xoffset >= {rng.randint(1, 12)}:", "    return")
        digits[0] = Digit("chosen", n)

    def huge(self):
        rng, self.is_huge = self.rng, True
        inner = rng.choice([3, 64, 1000, 4096])
        outer = rng.choice([2**31, 2**31, 2**32]) // inner + rng.choice([-5000, -1, 0, 1])
        wide = inner * outer >= 2**31
        self.case.count_type = "i64" if wide else "i32"
        widen = ".to(tl.int64)" if wide and rng.random() < 0.7 else ""
        self.access(self.program_axis("x", [str(inner), str(outer)], widen=widen), ["xmask"], "[XBLOCK]")

    def unmasked(self):
        """Inductor drops the mask where the count is a multiple of its release's largest block."""
        rng = self.rng
        self.case.release = rng.choice([*OLD_RELEASES, ""])
        count = rng.choice([256, 512, 1024, 1024, 2048]) * rng.randint(1, 6)
        self.program_axis("x", [str(count)])
        self.named(f"tl.load({self.pointer(extent=str(count))} + (x0), None)")

    def by_rows(self):
        """A hand-written kernel with a row for each program, or with programs that persist over rows."""
        rng, case = self.rng, self.case
        rows, columns, width = rng.randint(1, 9), rng.randint(1, 12), rng.choice([2, 4, 8])
        stride = rng.choice([columns, columns + 3, 2**31 // rows + rng.choice([-20, 0, 2**28])])
        case.heuristic, case.fixed_grid = "template", rng.randint(1, rows + 1)
        self.emit("pid = tl.program_id(0)", f"lane = tl.arange(0, {width})", f"rows = {rows}")
        if rng.random() < 0.5:
            self.emit(f"if pid >= rows + ({self.slip()}):", "    return")
        head = rng.choice(["if pid >= 0:", "for row in range(pid, rows, tl.num_programs(0)):", "while row < rows:"])
        self.emit("row = pid" if "for" not in head else "pass", head)
        self.indent = "    "
        row = rng.choice(["row", "row.to(tl.int64)"]) if "for" not in head else "row"
        self.emit(f"start = {self.pointer()} + {row} * {min(stride, 2**31 - 1)}", "done = 0")
        inner = rng.choice(
            [f"for column in range(0, {columns}, {width}):", f"while done < {columns} + ({self.slip()}):"]
        )
        at = "column" if "for" in inner else "done"
        mask = rng.choice([f"{at} + lane < {columns} + ({self.slip()})"] * 4 + ["lane >= 0"])
        self.emit(inner, f"    tl.load(start + {at} + lane, {mask})", f"    done += {width}")
        self.emit(*["row += tl.num_programs(0)"] * ("while" in head))

    def by_tiles(self):
        """A hand-written matmul's grouped schedule, with pointers or with a descriptor."""
        rng, case = self.rng, self.case
        m, n, group = rng.randint(1, 18), 4 * rng.randint(1, 4), rng.randint(1, 3)
        down, across = -(-m // 4), n // 4
        case.heuristic, case.fixed_grid = "template", down * across
        self.emit(
            "pid = tl.program_id(0)",
            f"first = pid // {group * across} * {group}",
            f"size = tl.minimum({down} - first, {group})" if rng.random() < 0.8 else f"size = {group}",
            f"pid_m = first + pid % {group * across} % size",
            f"pid_n = pid % {group * across} // size",
            "rm = pid_m * 4 + tl.arange(0, 4)",
            "rn = pid_n * 4 + tl.arange(0, 4)",
        )
        base = self.pointer(extent=str(m * n + self.slip()))
        if rng.random() < 0.4:
            self.emit(f"tile = tl.make_tensor_descriptor({base}, [{max(m + self.slip(), 1)}, {n}], [{n}, 1], [4, 4])")
            self.emit("tile.load([pid_m * 4, pid_n * 4])")
        else:
            row, mask = rng.choice([(f"(rm % {m})", None), ("rm", f"rm[:, None] < {m + self.slip()}"), ("rm", None)])
            self.emit(f"tl.load({base} + {row}[:, None] * {n} + rn[None, :], {mask})")

    def tiled(self):
        y, *x = self.dimensions(self.rng.randint(2, 3), 5)
        self.case.guards += ["s0 <= 60000"] * bool(self.case.example)
        digits = self.program_axis("y", [y], "[:, None]") + self.program_axis("x", x, "[None, :]")
        self.accesses(digits, ["xmask", "ymask"], "[YBLOCK, XBLOCK]")

    def looped(self):
        rng, case = self.rng, self.case
        case.heuristic = "reduction"
        x, *r = self.dimensions(rng.randint(2, 3), 3)
        case.guards += ["s1 <= 11"] * bool(case.example)
        digits = self.program_axis("x", [x], "[:, None]")
        count = self.size("*".join(r))
        made, checked = self.window([x, count], ["XBLOCK", "R0_BLOCK"], ["xoffset", 0])
        self.emit("r0_base = tl.arange(0, R0_BLOCK)[None, :]", f"block_ptr0 = {made}")
        self.emit("for r0_offset in range(0, r0_numel, R0_BLOCK):")
        self.indent = "    "
        inner = self.axis("r0_", r, ["r0_index = r0_offset + r0_base"])
        self.access(digits + inner, ["xmask", "r0_mask"], "[XBLOCK, R0_BLOCK]")
        self.named(f"tl.load(block_ptr0, boundary_check={checked})")
        self.emit("block_ptr0 = tl.advance(block_ptr0, [0, R0_BLOCK])")
        self.indent = ""
        self.access(digits, ["xmask"], "[XBLOCK, 1]")

    def persistent(self):
        self.case.heuristic = "persistent_reduction"
        r = [str(self.rng.randint(2, 5)) for _ in range(self.rng.randint(1, 2))]
        digits = self.program_axis("x", self.dimensions(self.rng.randint(1, 2), 6), "[:, None]")
        block = 1 << (self.case.number("*".join(r)) - 1).bit_length()
        digits += self.axis(
            "r0_", r, [f"R0_BLOCK: tl.constexpr = {block}", "r0_index = tl.arange(0, R0_BLOCK)[None, :]"]
        )
        self.accesses(digits, ["xmask", "r0_mask"], "[XBLOCK, R0_BLOCK]")

    def template(self):
        rng, case = self.rng, self.case
        m, k, rows, step = rng.randint(2, 20), rng.randint(1, 20), rng.choice([2, 4, 8]), rng.choice([2, 4, 8])
        case.heuristic, case.fixed_grid = "template", -(-m // rows) + (rng.random() < 0.1)
        stride_m, stride_k = rng.choice([(k, 1), (1, m), (2**31 // m + rng.randint(0, 2**27), 1), (1, 2**28)])
        self.emit(
            f"BLOCK_M : tl.constexpr = {rows}",
            f"BLOCK_K : tl.constexpr = {step}",
            f"M = {m}",
            f"K = {k}",
            f"stride_k = {stride_k}",
            "pid = tl.program_id(0)",
            "rm = pid * BLOCK_M + tl.arange(0, BLOCK_M)",
            "rk = tl.arange(0, BLOCK_K)",
            f"A = {self.pointer()} + (({rng.choice(['rm % M', 'rm'])})[:, None] * {stride_m} + rk[None, :] * stride_k)",
            f"B = {self.pointer()} + rk",
            f"moved = rk + ({rng.randint(-2, 2)})",
            f"grown = rk * {rng.randint(0, 2)}",
        )
        loop, left = rng.choice(
            [
                ("range(K, 0, -BLOCK_K)", "k"),
                ("range(0, K, BLOCK_K)", "K - k"),
                ("range(0, tl.cdiv(K, BLOCK_K))", "K - k * BLOCK_K"),
                ("range(pid, K, BLOCK_K)", "K - k"),
                ("range(1, tl.minimum(pid, 3))", "K - k"),
            ]
        )
        self.emit(f"for k in {loop}:")
        self.indent = "    "
        self.named(f"tl.load(A, {rng.choice([f'rk[None, :] < {left}'] * 3 + ['rm[:, None] < M', None])})")
        self.named(f"tl.load({self.pointer()} + moved, {rng.choice(['moved < K', 'grown < K', None])})")
        self.emit(
            "A += BLOCK_K * stride_k",
            rng.choice(["B += BLOCK_K", "B += -1", "B += k", "B += rk", "B += stride_k * 9", "B += moved"]),
            rng.choice(["moved += BLOCK_K", "moved -= 1", "moved = 3 - moved", "moved += grown", "moved += pid"]),
            rng.choice(["grown = grown * 2", "grown += 1", "grown = moved", "grown = (grown + 1) % 3"]),
        )
        self.indent = ""
        self.named(f"tl.load(B, {rng.choice(['moved < K', None])})")
        self.emit("idx_m = rm[:, None]", "idx_k = moved[None, :]" if rng.random() < 0.3 else "idx_k = rk[None, :]")
        digits = [Digit("idx_m", str(m)), Digit("idx_k", str(step))]
        self.access(digits, ["(idx_m < M)"], "[BLOCK_M, BLOCK_K]")

    def free_form(self):
        """As a user might write: nested loops and branches that step indices and pointers."""
        self.case.heuristic, self.case.fixed_grid = "template", self.rng.randint(1, 4)
        self.emit("pid = tl.program_id(0)", "lane = tl.arange(0, 4)", "a = 1", "b = pid", "c = lane")
        self.emit(f"p = {self.pointer()} + lane")
        self.unread = ["p"]
        self.statements(2, ["pid"])
        self.statements(0, ["pid"])
        self.emit(*(f"tl.load({name})" for name in self.unread))

    def statements(self, depth, steady):
        rng, outer = self.rng, self.indent
        scalars = [Digit(name, "4") for name in (*steady, "a", "b")]
        everything = [*scalars, Digit("lane", "4"), Digit("c", "4")]
        for _ in range(rng.randint(1, 4)):
            form, step = rng.randrange(9 if depth else 5), rng.choice([*steady, "a", "b", "1", "2", "3"])
            if form < 2:
                self.emit(f"{rng.choice('abc')} {rng.choice('+-')}= {step}", f"p += {rng.choice([step, 'lane', 1])}")
            elif form == 2:
                self.emit(f"{rng.choice('ab')} = ({self.arbitrary(scalars, 1)} % 9).to(tl.int32)")
            elif form == 3 and self.unread and rng.random() < 0.5:
                self.emit(f"tl.load({self.unread.pop()}, {self.condition(everything)})")
            elif form < 5:
                offset, mask = self.arbitrary(everything, rng.randint(0, 2)), self.condition(everything)
                self.emit(f"tl.load({self.pointer()} + ({offset} + 0*lane), {rng.choice([mask, None])})")
            elif form == 5:
                for head in (f"if {self.condition(scalars)}:", "else:")[: rng.randint(1, 2)]:
                    self.emit(head)
                    self.indent += "    "
                    self.statements(depth - 1, steady)
                    self.indent = outer
            elif form == 6:
                self.emit(f"w{depth} = {rng.choice(steady)} % 3", f"while w{depth} < {rng.randint(0, 6)}:")
                self.indent += "    "
                self.statements(depth - 1, [*steady, f"w{depth}"])
                self.emit(f"w{depth} {rng.choice(['+= 1', '+= 2', f'= 2 * tl.abs(w{depth}) + 1'])}")
                self.indent = outer
            else:
                start, stop = (rng.choice([*steady, f"{steady[-1]} - 2", "0", "1", "5", "a % 4"]) for _ in range(2))
                self.emit(f"for i{depth} in range({start}, {stop}, {rng.choice([1, 1, 2, 3, -1, -2])}):")
                self.indent += "    "
                self.emit(f"k{depth} = i{depth}")
                self.statements(depth - 1, [*steady, f"k{depth}"])
                self.indent = outer
