"""Wrappers that are made to exhaust a parser's stack, a prover's patience or the machine's memory."""

from paths import FIXTURES

STATIC = (FIXTURES / "faults/out-of-bounds/block-pointer-unchecked/fixed.py").read_text()
DYNAMIC = next((FIXTURES / "caches/dynamic-overflow-2.11.0/gx").glob("*.py")).read_text().replace("803000*x0", "x0")
LONG = 20_000


def replaced(text, old, new):
    assert text.count(old) == 1, old
    return text.replace(old, new)


def indented(lines, width):
    return "".join(" " * width + line + "\n" for line in lines)


def in_kernel(lines, helpers=(), base=DYNAMIC):
    """Return a wrapper whose kernel runs `lines`. They set `v`, which a store then uses as its offset."""
    body = indented(["v = x0", *lines, "tl.store(out_ptr0 + v, tmp0, xmask)"], 4)
    text = replaced(base, "''', device_str", body + "''', device_str")
    return replaced(text, "@triton_heuristics.", indented(helpers, 0) + "@triton_heuristics.")


def in_decorator(expression):
    return replaced(DYNAMIC, "size_hints={'x': 512}", f"size_hints={{'x': {expression}}}")


def in_wrapper(lines, functions=(), base=DYNAMIC):
    """Return a wrapper whose `call` runs `lines`. They set `v`, which is then the size of the kernel's output."""
    size = "s77" if base is DYNAMIC else "1001"
    allocation = " " * 12 + "buf0 = empty_strided_cuda(({}, )"
    text = replaced(base, allocation.format(size), indented([f"v = {size}", *lines], 12) + allocation.format("v"))
    return replaced(text, "class Runner:", indented(functions, 0) + "class Runner:")


def nested(header, depth, innermost):
    """Return the lines of `depth` blocks within each other. `{}` in `header` stands for a block's level."""
    return [*(" " * level + header.format(level) for level in range(depth)), " " * depth + innermost]


def fan_out(decorator, depth=20):
    """Return functions of which the first, `f0`, leads to 4**depth calls."""
    calls = [" + ".join([f"f{level + 1}(v)"] * 4) for level in range(depth)]
    return [f"{decorator}\ndef f{level}(v):\n    return {value}" for level, value in enumerate([*calls, "v"])]


def subgraphs(depth=20):
    """Return subgraphs of which the first, `subgraph_0`, leads to 4**depth calls."""
    calls = [f"    subgraph_{level + 1}([v])\n" * 4 for level in range(depth)]
    return [
        f"def subgraph_{level}(args):\n    v, = args\n{body}    return (v, )" for level, body in enumerate([*calls, ""])
    ]


EXPRESSIONS = {
    "additions": "v" + " + 1" * LONG,
    "powers": "v" + " ** 1" * LONG,
    "conjunctions": "v" + " and v" * LONG,
    "comparisons": "v" + " <= v" * LONG,
    "parentheses": "(" * LONG + "v" + ")" * LONG,
    "lists": "[" * LONG + "v" + "]" * LONG,
    "unclosed": "(" * LONG,
    "brackets-within-the-limit": "(" * 55 + "v" + ")" * 55,
    "lists-within-the-limit": "[" * 55 + "v" + "]" * 55,
    "chains-in-brackets": "(" * 50 + "v" + (" + 1" * 350 + ")") * 50,
    "chains-before-brackets": ("1 + " * 350 + "(") * 50 + "v" + ")" * 50,
    "minus-signs": "-" * LONG + "v",
    "nots": "not " * LONG + "v",
    "awaits": "await " * LONG + "v",
    "attributes": "v" + ".T" * LONG,
    "calls": "v" + "()" * LONG,
    "subscripts": "v" + "[:]" * LONG,
    "conditionals": "v if v else " * LONG + "v",
    "lambdas": "lambda a, b: " * LONG + "v",
    "comprehensions": "[v" + " for a, b in v" * LONG + "]",
    "adjacent-strings": "'a' " * LONG,
    "f-string-chain": "f'{v" + " + 1" * LONG + "}'",
    "nested-f-strings": "f'{" * LONG + "v" + "}'" * LONG,
    "wide-tuple": "(" + "v, " * LONG + ")",
    "power-tower": "9**9**9**9",
    "float-tower": "9.0**9**9**9",
    "symbolic-power": "(v + 1)**99999999",
    "exponent": "9**9**v",
    "long-literal": "9" * 100_000,
    "hex-literal": "0x" + "f" * 100_000,
    "shift": "1 << 99999999999",
    "symbolic-shift": "v << 99999999999",
    "repeated-list": "[0] * 99999999999",
    "repeated-string": "'a' * 99999999999",
    "padded-string": "'%99999999999d' % 1",
    "long-range": "len(list(range(99999999999)))",
}
PROGRAMS = {
    "doubling-sum": ["v = v + v"] * 2000,
    "doubling-product": ["v = v * v + 1"] * 2000,
    "doubling-quotient": ["v = v // 2 + v % 3"] * 2000,
    "doubling-within-the-limit": ["v = v // 2 + v % 3"] * 40,
    "doubling-choice": ["v = v + 1 if v > 3 else v - 1"] * 200,
    "doubling-constant": ["w = 3", *["w = w * w"] * 200, "v = v + w"],
    "doubling-tuple": ["w = (v, v)", *["w = w + w"] * 200, "v = len(w)"],
    "doubling-nest": ["w = u = v", *["w = (w, w)", "u = (u, u)"] * 200, "v = w == u"],
    "doubling-string": ["w = 'a'", *["w = w + w"] * 200, "v = len(w)"],
    "deep-ifs": nested("if v > {}:", 900, "v = v + 1"),
    "deeper-ifs": nested("if v > {}:", 2000, "v = v + 1"),
    "elifs": ["if v > 0:", " v = 0", *["elif v > 1:", " v = 1"] * 3000],
    "branches-in-a-row": ["if v > 5:", " v = v + 1", "else:", " v = v * 2"] * 200,
    "nested-loops": nested("for i{} in range(4):", 30, "v = v + 1"),
    "nested-long-loops": nested("for i{} in range(99999999):", 30, "v = v + i0"),
    "nested-whiles": nested("while v > {}:", 30, "v = v + 1"),
    "endless-loop": ["while True:", " v = v + 1"],
    "semicolons": ["v = v; " * LONG + "pass"],
    "targets": ["v = " * LONG + "v"],
    "inline-blocks": ["if v: " * LONG + "pass"],
    "continued-lines": ["v = v \\", *[" + 1 \\"] * LONG, " + 1"],
    "unclosed-quotes": ["v = " + '\\"' * 100_000],
}
FILES = {
    **{f"kernel-{name}": in_kernel([f"v = {text}"]) for name, text in EXPRESSIONS.items()},
    **{f"decorator-{name}": in_decorator(text) for name, text in EXPRESSIONS.items()},
    **{f"wrapper-{name}": in_wrapper([f"v = {text}"]) for name, text in EXPRESSIONS.items()},
    **{f"kernel-{name}": in_kernel(lines) for name, lines in PROGRAMS.items()},
    **{f"wrapper-{name}": in_wrapper(lines) for name, lines in PROGRAMS.items()},
    **{f"static-{name}": in_wrapper(lines, base=STATIC) for name, lines in PROGRAMS.items() if "doubling" in name},
    "kernel-unrolled-loops": in_kernel(nested("for i{} in tl.static_range(200):", 8, "v = v + 1")),
    "kernel-fan-out": in_kernel(["v = f0(v)"], fan_out("@triton.jit")),
    "kernel-recursion": in_kernel(["v = f(v)"], ["@triton.jit", "def f(v):", "    return f(v) + f(v)"]),
    "kernel-doubling-globals": in_kernel(
        ["v = v + C200"], ["C0 = 0", *(f"C{at + 1} = C{at} + C{at}" for at in range(200))]
    ),
    "wrapper-fan-out": in_wrapper(["v = f0(v)"], fan_out("")),
    "wrapper-subgraphs": in_wrapper(["v, = subgraph_0([v])"], subgraphs()),
    "wrapper-recursion": in_wrapper(["v = f(v)"], ["def f(v):", "    return f(v) + f(v)"]),
}
GUARDS = {name: f"2 <= {text} and v <= 2147483647".replace("v", "L['t0']") for name, text in EXPRESSIONS.items()}
