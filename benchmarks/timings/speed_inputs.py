"""Folders laid out like Inductor's cache, made by varying the real wrappers among the fixtures.

Their kernels repeat fewer shapes of statement than a large model's do, which favours a parser that remembers shapes.
"""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

RELEASE = Path(__file__).parents[2] / "fixtures/releases/torch-2.14.1"
PROGRAMS = (
    *("pointwise", "looped_reduction", "persistent_reduction", "cat_pad", "indirect"),
    *("tiled", "split_reduction", "upsample", "dynamic", "in_place"),
)
KERNEL = re.compile(r"(?ms)^(\w+) = async_compile\.triton\('\w+', '''(.*?)^'''.*?\n")
_EVENTS_PER_STEP = 11
_FIRST_VALUE = re.compile(r"(?m)^( +)tmp\d+ = ")


def _distinct(definition: str, number: int) -> str:
    """Give a kernel a constant that no other has, so that no analysis can be shared."""
    return _FIRST_VALUE.sub(rf"\1salt = tl.full([1], {number}, tl.int32)\n\g<0>", definition, count=1)


def many_kernels(count: int) -> Iterator[str]:
    """Yield wrappers that hold `count` distinct kernels between them, or one more."""
    originals = itertools.cycle([(RELEASE / f"{name}.py").read_text() for name in PROGRAMS])
    numbers = itertools.count()
    while count > 0:
        wrapper, kernels = KERNEL.subn(lambda found: _distinct(found[0], next(numbers)), next(originals))
        count -= kernels
        yield wrapper


def many_launches(count: int) -> Iterator[str]:
    """Yield one wrapper that launches `count` distinct kernels, each on the result of the one before."""
    text = (RELEASE / "pointwise.py").read_text()
    kernel, step = KERNEL.search(text), re.search(r"(?ms)^ +buf0 = .*?\.run\(.*?\n", text)
    assert kernel and step
    definitions, steps = [], []
    for at in range(count):
        name = f"{kernel[1].removesuffix('0')}{at}"
        definitions.append(_distinct(kernel[0], at).replace(kernel[1], name))
        renamed = step[0].replace(kernel[1], name).replace("buf0", f"buf{at}")
        steps.append(renamed.replace("arg0_1", f"buf{at - 1}") + f"            del buf{at - 1}\n" if at else renamed)
    text = text.replace("return (buf0, )", f"return (buf{count - 1}, )")
    yield text.replace(kernel[0], "\n\n".join(definitions)).replace(step[0], "".join(steps))


def many_events(count: int) -> Iterator[str]:
    """Yield one wrapper with about `count` events and one kernel. Its steps reuse a storage, and each fills a slice."""
    text, steps = (RELEASE / "pointwise.py").read_text(), count // _EVENTS_PER_STEP
    step = re.search(r"(?ms)^ +buf0 = .*?(\w+\.run)\(.*?\n", text)
    assert step
    layout, rest = "(210, 45), (45, 1)", "9450, stream=raw_stream0"
    lines = [
        "raw_stream0 = get_raw_stream(0)",
        f"buf0 = empty_strided_cuda(({steps}, 9456), (9456, 1), torch.float32)",
        f"buf1 = empty_strided_cuda({layout}, torch.float32)",
    ]
    for at in range(steps):
        spare, first, second, part = (f"buf{3 * at + offset}" for offset in range(1, 5))
        lines += [
            f"{first} = {spare}; del {spare}  # reuse",
            f"{step[1]}(arg0_1, arg1_1, {first}, {rest})",
            f"{second} = empty_strided_cuda({layout}, torch.float32)",
            f"extern_kernels.mm({first}, reinterpret_tensor(arg0_1, (45, 45), (45, 1), 0), out={second})",
            f"{part} = reinterpret_tensor(buf0, {layout}, {9456 * at})  # alias",
            f"{step[1]}({second}, arg1_1, {part}, {rest})",
            f"del {second}",
            f"{part} = {first}; del {first}  # reuse",
        ]
    text = text.replace("return (buf0, )", f"return (reinterpret_tensor(buf0, ({steps}, 9450), (9456, 1), 0), )")
    yield text.replace(step[0], "".join(f"            {line}\n" for line in lines))


def _with_steps(lines: Iterable[str], returned: str) -> str:
    """Return the pointwise wrapper with these lines in place of its launch. `RUN(a, b)` launches it from a to b."""
    text = (RELEASE / "pointwise.py").read_text()
    step = re.search(r"(?ms)^ +buf0 = .*?(\w+\.run)\(.*?\n", text)
    assert step
    body = "".join(f"            {line}\n" for line in lines)
    body = re.sub(r"RUN\((\w+), (\w+)\)", rf"{step[1]}(\1, arg1_1, \2, 9450, stream=get_raw_stream(0))", body)
    body = body.replace("NEW", "empty_strided_cuda((210, 45), (45, 1), torch.float32)")
    return text.replace(step[0], body).replace("return (buf0, )", f"return ({returned}, )")


def side_streams(launches: int) -> Iterator[str]:
    """Yield one wrapper whose launches take turns on three side streams, each between a fork and a join."""
    lines = [f"side{at} = torch.cuda.Stream()" for at in range(3)] + ["buf0 = NEW", "RUN(arg0_1, buf0)"]
    for at in range(1, launches):
        lines += [
            f"buf{at} = NEW",
            f"side{at % 3}.wait_stream(torch.cuda.current_stream())",
            f"with torch.cuda.stream(side{at % 3}):",
            f"    RUN(buf{at - 1}, buf{at})",
            f"torch.cuda.current_stream().wait_stream(side{at % 3})",
            f"del buf{at - 1}",
        ]
    yield _with_steps(lines, f"buf{launches - 1}")


def collectives(launches: int) -> Iterator[str]:
    """Yield one wrapper that reduces each launch's result while the next launch runs. Three storages take turns."""
    functional = "torch.ops._c10d_functional"
    lines = []
    for at in range(launches):
        lines += [
            f"buf{at} = buf{at - 3}; del buf{at - 3}  # reuse" if at >= 3 else f"buf{at} = NEW",
            f"RUN({f'buf{at - 2}' if at >= 2 else 'arg0_1'}, buf{at})",
            f"{functional}.all_reduce_.default(buf{at}, 'sum', '0')",
            f"{functional}.wait_tensor.default(buf{at - 1})" if at else "pass",
        ]
    yield _with_steps([*lines, f"{functional}.wait_tensor.default(buf{launches - 1})"], f"buf{launches - 1}")


def many_stores(count: int) -> Iterator[str]:
    """Yield one wrapper whose kernel has `count` stores, which fill one buffer between them and must not race."""
    text = (RELEASE / "pointwise.py").read_text()
    stores = (f"    tl.store(out_ptr0 + ({9450 * at} + x2), tmp5, xmask)\n" for at in range(count))
    text = text.replace("    tl.store(out_ptr0 + (x2), tmp5, xmask)\n", "".join(stores))
    yield text.replace("empty_strided_cuda((210, 45)", f"empty_strided_cuda(({210 * count}, 45)")


def long_kernels(lines: int, count: int = 10) -> Iterator[str]:
    """Yield `count` wrappers, each with a kernel of `lines` more lines, of which a fifth load from a new offset."""
    text = (RELEASE / "pointwise.py").read_text()
    for number in range(count):
        body = "".join(
            f"    tmp{at + 1} = tl.load(in_ptr0 + ((x2 + {at + number}) % 9450), xmask)\n"
            f"    tmp{at + 2} = tl.full([1], {at}.5, tl.float32)\n"
            f"    tmp{at + 3} = tmp{at + 1} * tmp{at + 2}\n"
            f"    tmp{at + 4} = tmp{at} + tmp{at + 3}\n"
            f"    tmp{at + 5} = tl_math.abs(tmp{at + 4})\n"
            for at in range(5, lines + 5, 5)
        )
        store = "    tl.store(out_ptr0 + (x2), tmp{}, xmask)\n"
        yield text.replace(store.format(5), body + store.format(lines + 5))


def write_cache(folder: Path, wrappers: Iterable[str]) -> int:
    """Write each wrapper, and each kernel as a file of its own too. Returns the number of distinct kernels."""
    kernels: set[str] = set()
    for wrapper in wrappers:
        _write(folder, wrapper)
        kernels.update(_write(folder, found[2]) for found in KERNEL.finditer(wrapper))
    return len(kernels)


def _write(folder: Path, text: str) -> str:
    stem = "c" + hashlib.sha256(text.encode()).hexdigest()[:51]
    (folder / stem[1:3]).mkdir(parents=True, exist_ok=True)
    (folder / stem[1:3] / f"{stem}.py").write_text(text)
    return stem
