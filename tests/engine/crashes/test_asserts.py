"""An index assert is traced to its own input and line, in code that the installed torch generates."""

import re
import sys

import pytest
from commands import json_of
from mock_gpu import run_module

PROGRAM = """
import torch
import torch.nn.functional as F

def floats(*shape): return torch.ones(*shape, device="cuda")
def ids(*shape): return torch.zeros(*shape, device="cuda", dtype=torch.long)

def fused(words, word_ids, kinds, kind_ids, places):
    x = F.embedding(word_ids, words)
    y = F.embedding(kind_ids, kinds)
    z = F.embedding(torch.arange(word_ids.shape[0], device="cuda"), places)
    return x + y + z

def shared(first_table, first, second_table, second, weight):
    a = first_table[first] @ weight
    b = second_table[second] @ weight
    return a, b

def routed(x, gate, remap, table):
    choice = (x @ gate).argmax(-1)
    order = remap[choice].cumsum(0)
    return table[order] * x

word_ids, kind_ids = ids(20), ids(20)
torch._dynamo.mark_dynamic(word_ids, 0), torch._dynamo.mark_dynamic(kind_ids, 0)
torch.compile(fused)(floats(500, 8), word_ids, floats(500, 8), kind_ids, floats(64, 8))
torch.compile(shared)(floats(100, 8), ids(4), floats(100, 8), ids(4), floats(8, 8))
torch.compile(routed)(floats(600, 8), floats(8, 6), ids(6), floats(16, 8))
"""


@pytest.fixture(scope="module")
def suspects(tmp_path_factory):
    """The suspects of every index assert in the cache, by the start of the model's line."""
    folder = tmp_path_factory.mktemp("asserts")
    (folder / "model.py").write_text(PROGRAM)
    done = run_module(
        "tritonlint", "run", "--no-gpu", "--keep-cache=kept", "--", sys.executable, "model.py", cwd=folder
    )
    assert done.returncode == 0, done.stderr[-2000:]
    code = "".join(path.read_text() for path in folder.glob("kept/??/*.py"))
    log = "".join(f"Assertion `{text}` failed.\n" for text in sorted(set(re.findall('"(index out of .*)"', code))))
    found = [suspect for crash in json_of("-", folder / "kept", stdin=log)["crashes"] for suspect in crash["suspects"]]
    by_line = {suspect["user_source"].split(": ")[1].split()[0]: suspect for suspect in found}
    assert (sorted(by_line), len(found)) == (["a", "b", "order", "return", "x", "y", "z"], 7)
    return by_line


@pytest.mark.parametrize(("one", "other", "operator"), [("x", "y", "aten.embedding"), ("a", "b", "aten.index")])
def test_two_tables_of_one_size_in_one_kernel_have_their_own_inputs(suspects, one, other, operator):
    (first,), (second,) = suspects[one]["inputs"], suspects[other]["inputs"]
    assert (first["dtype"], second["dtype"], first["name"] != second["name"]) == ("int64", "int64", True)
    assert suspects[one]["operator"] == suspects[other]["operator"] == operator
    assert suspects[other]["user_source"] == second["first_use"]


def test_an_index_from_positions_has_no_input(suspects):
    assert (suspects["z"]["inputs"], suspects["z"]["limit"]) == ([], "64")
    assert "positions and sizes alone" in suspects["z"]["reason"]


def test_a_computed_index_is_followed_through_integers_only(suspects):
    assert (suspects["order"]["inputs"], suspects["order"]["limit"]) == ([], "6")
    assert suspects["order"]["computed_by"] == ["aten.mm"]
    assert [given["shape"] for given in suspects["return"]["inputs"]] == [["6"]]
    assert "cumsum" in suspects["return"]["computed_by"][-1]
