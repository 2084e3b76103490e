"""Random index expressions. Each is right by construction, except for a slip now and then."""

from typing import NamedTuple

_LARGE = [2**31 - 1, 2**30, 2**30 - 1, 715827882, 715827883, 2**29, 2**28 + 1, 2**27, 100000007]


class Digit(NamedTuple):
    value: str
    size: str
    masks: tuple = ()


class Indices:
    def __init__(self, rng, case):
        self.rng, self.case = rng, case
        self.indent = ""
        self._names = 0

    def emit(self, *lines):
        self.case.body += [self.indent + line for line in lines]

    def named(self, value):
        self._names += 1
        self.emit(f"tmp{self._names} = {value}")
        return f"tmp{self._names}"

    def size(self, text):
        return f"({text})" if "s" in text else str(self.case.number(text))

    def slip(self):
        return self.rng.choice([-1, 1]) if self.rng.random() < 0.12 else 0

    def transformed(self, digit):
        """As one view or operator would index its input."""
        rng, (x, n, masks), k = self.rng, digit, self.rng.randint(1, 3)
        last = self.size(f"{n} + ({self.slip() - 1})")
        match rng.randrange(16):
            case 0:
                return Digit(f"({last} + ((-1)*{x}))", n, masks)
            case 1:
                shifted = self.named(f"({-k}) + {x}")
                low = self.named(f"{shifted} >= tl.full([1], {self.slip()}, tl.int64)")
                return Digit(shifted, self.size(f"{n} + ({-k})"), (*masks, low))
            case 2:
                return Digit(x, str(k), (*masks, self.named(f"{x} < tl.full([1], {k + self.slip()}, tl.int64)")))
            case 3:
                return Digit(self.named(f"tl.minimum(tl.maximum({x} + ({rng.randint(-3, 3)}), 0), {last})"), n, masks)
            case 4:
                return Digit(f"({x} // {k})", self.size(f"({n} + {k - 1 + self.slip()}) // {k}"), masks)
            case 5:
                return Digit(f"(({x} + ({rng.randint(-1, 5)})) % {n})", n, masks)
            case 6:
                return Digit(f"triton_helpers.remainder_integer({x} + ({-k}), {n})", n, masks)
            case 7:
                return Digit(f"({last} + ((-1)*tl.abs({last} + ((-1)*tl.abs({x} + ({-k}))))))", n, masks)
            case 8:
                return Digit(
                    self.named(f"tl.where({x} < {k}, {x} + {n} + ({-k}), {x} + ({self.slip() - k}))"), n, masks
                )
            case 9:
                return Digit(f"({k}*{x})", self.size(f"{k}*{n} + ({1 - k + self.slip()})"), masks)
            case 10:
                low = f"({x} + ({-k}))"
                return Digit(f"({low} * ({low} >= 0) + (0) * ((0) > {low}))", self.size(f"{n} + ({-k})"), masks)
            case 11:
                return self.upsampled(digit)
            case 12:
                outside = self.named(f"({x} < {k}) | ({x} > {last})")
                return Digit(f"({x} + ({-k}))", self.size(f"{n} + ({-k})"), (*masks, f"(~{outside})"))
        return digit

    def upsampled(self, digit):
        rng, (x, n, masks) = self.rng, digit
        times, over = rng.choice([(1, 2), (1, 3), (2, 3), (3, 7), (7, 10), (5, 3), (1, 1)])
        source, scale = self.named(f"{x}.to(tl.float32)"), self.named(repr(times / over))
        if rng.random() < 0.5:
            scaled = self.named(f"{self.named(f'{source} + 0.5')} * {scale}")
            position = self.named(f"tl.maximum({self.named(f'{scaled} - 0.5')}, 0.0)")
        else:
            position = self.named(rng.choice(["{} * {}", "tl.floor({} * {})"]).format(source, scale))
        index = self.named(f"{position}.to(tl.{rng.choice(['int32', 'int64'])})")
        return Digit(index, self.size(f"({times}*{n} + {over - 1}) // {over}"), masks)

    def strided(self, digits):
        """The offset, the extent that it needs, and its masks."""
        rng, terms, masks, stride = self.rng, [], [], "1"
        for digit in rng.sample(digits, rng.randint(1, len(digits))):
            value, size, own = self.transformed(digit)
            terms.append(value if stride == "1" else f"{stride}*{value}")
            masks += own
            stride = self.size(f"{stride}*{size}") if "s" in size or self.case.number(size) > 0 else stride
        return " + ".join(terms), stride, masks

    def large(self, digits):
        """Products near 2^31, widened early, late or never."""
        x, y = (self.rng.choice(digits).value for _ in range(2))
        top = max(self.case.number(self.rng.choice(digits).size) - self.rng.randint(0, 1), 2)
        c = self.rng.choice([*_LARGE, *[2**31 // top + self.rng.randint(-1, 1)] * 6])
        return self.rng.choice(
            [
                f"{y} + {c}*{x}",
                f"{y} + {c}*{x}.to(tl.int64)",
                f"({c}*{x}).to(tl.int64) + {y}",
                f"({c}*{x} + {y}) + ({-c})*{x}",
                f"({c}*{x} + {y}) // 7",
                f"({c}*{x}) % 5",
                f"({c}*{x}.to(tl.int64)).to(tl.int32)",
                f"tl.where({x} < 2, {c}*{x}, {y})",
                f"tl.minimum({c}*{x}, 9)",
                f"{y} + ({-c})*{x}",
                f"{x} + {2**31 - 1 - self.rng.randint(0, top + 1)}",
                f"({self.rng.choice([20, 43, 64, 100])}*{x}).to(tl.{self.rng.choice(['int8', 'uint8'])})",
                f"{x}.to(tl.int8) * {self.rng.choice([9, 25, 43, 64])} + {y}",
                f"{x}.to(tl.uint8) + {self.rng.randint(249, 255)}",
                f"({x}.to(tl.uint8) - {self.rng.randint(0, 1)}).to(tl.int32) + {y}",
                f"{x}.to(tl.int16) * {self.rng.choice([5461, 8192, 16383])} + {y}.to(tl.int8)",
                f"({x} << {self.rng.randint(26, 30)})",
            ]
        )

    def arbitrary(self, digits, depth=3):
        rng = self.rng
        if not depth:
            return rng.choice(digits).value
        a, b = (self.arbitrary(digits, rng.randrange(depth)) for _ in range(2))
        c, d = rng.randint(-6, 9), rng.choice([2, 3, 4, 5, 7, -2, -3])
        form = rng.randrange(16)
        if form == 0:
            return f"tl.where({self.condition(digits)}, {a}, {b})"
        if form == 1 and not self.case.helpers:
            self.case.helpers = ["@triton.jit", "def shifted(a, b, c):", "    d = a - b", "    return d + c"]
        return [
            f"shifted({a}, {b}, {c})",
            f"({a} + {b})",
            f"({a} - {b})",
            f"({a} * {rng.choice(digits).value})",
            f"(({c})*{a} + {b})",
            f"(({a} + ({c})) // ({d}))",
            f"(({a} + ({c})) % ({d}))",
            f"tl.minimum({a}, {b} + ({c}))",
            f"tl.maximum({a}, {c})",
            f"triton_helpers.div_floor_integer({a} + ({c}), {d})",
            f"({a} % (1 + tl.abs({b})))",
            f"({a} {rng.choice('&|^')} {rng.choice([b, 3, 6])})",
            f"({a} >> 1)",
            f"{a}.to(tl.int64)",
            f"(~{a})",
        ][form - 1]

    def condition(self, digits):
        rng = self.rng
        left = self.arbitrary(digits, rng.randint(0, 1))
        right = rng.choice([rng.randint(0, 6), rng.choice(digits).value])
        test = f"({left} {rng.choice(['<', '<', '>=', '<=', '>', '==', '!='])} {right})"
        return f"({test} {rng.choice('&|')} {self.condition(digits)})" if rng.random() < 0.2 else test
