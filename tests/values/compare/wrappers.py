"""Small wrappers, made by editing the fixtures, and the verdicts that `diff --values` gives on them."""

import re

from commands import json_of
from paths import FIXTURES

from tritonlint.core.graph.dtypes import BY_TORCH_NAME


def fixture(name, release="2.14.1"):
    return (FIXTURES / f"releases/torch-{release}/{name}.py").read_text()


def edited(text, *edits):
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return text


def pointwise(body):
    """`body` makes `tmp5` of `tmp0`, an element of a 210 by 45 input, and `tmp1`, an element of a row."""
    lines = "".join(f"    {line}\n" for line in body.split("; "))
    return re.sub(r"(?s)    tmp2 = .*?(?=    tl\.store)", lambda _: lines, fixture("pointwise"))


def typed(body, dtype):
    """As `pointwise`, with both inputs and the output of another type."""
    short = BY_TORCH_NAME[dtype].name
    return edited(pointwise(body), "'*fp32'", f"'*{short}'", "torch.float32", f"torch.{dtype}")


def written(folder, before, after):
    paths = folder / "before.py", folder / "after.py"
    for path, text in zip(paths, (before, after), strict=True):
        path.write_text(text)
    return paths


def verdict_on(folder, before, after, *options):
    (verdict,) = json_of("diff", "--values", *written(folder, before, after), *options)["values"]
    return verdict


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1
