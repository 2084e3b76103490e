"""Each C shim in the installed torch's headers binds its arguments to the parameters of the same names."""

import importlib.util
import re
from pathlib import Path

import pytest

from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.readers.frontends.cpp.shims import SHIM, read_shim_call
from tritonlint.readers.frontends.cpp.values import Address, Variable

DECLARATION = re.compile(r"AOTITorchError (aoti_torch_\w+)\((.*)\);")
RENAMED = {"grad": "grad_output"}  # in `_cdist_backward` and `_pdist_backward`, after torch 2.11


def declarations():
    torch = importlib.util.find_spec("torch")
    if torch is None:
        pytest.skip("torch is not installed")
    folder = Path(torch.origin).parent / "include/torch/csrc/inductor/aoti_torch/generated"
    headers = (folder / f"c_shim_{device}.h" for device in ("cuda", "cpu"))
    return DECLARATION.findall("".join(header.read_text() for header in headers))


def arguments_for(parameters):
    """Returns the C arguments, the value that each parameter should get, and the variables for the results."""
    given, expected, outputs = [], {}, []
    for declared, name in (parameter.rsplit(" ", 1) for parameter in parameters.split(", ")):
        if re.fullmatch(r"ret\d+", name):
            outputs.append(Variable())
            given.append(Address(outputs[-1]))
        elif name.endswith("_len_"):
            given[-1] = expected[name.removesuffix("_len_")] = [Tensor()]
            given.append(1)
        elif name.endswith("_index_"):
            given[-1], expected["device"] = "cuda", Device("cuda", 1)
            given.append(1)
        else:
            expected[name] = expected["out"] if name == "self" and "out" in expected else Tensor()
            given.append(Address(Variable(expected[name])) if declared.endswith("*") else expected[name])
    return given, expected, outputs


def test_every_shim_binds_to_its_row():
    shims = declarations()
    assert len(shims) > 200
    for name, parameters in shims:
        given, expected, outputs = arguments_for(parameters)
        call = read_shim_call(SHIM.fullmatch(name)[1], given)
        assert call.bound.row_name and call.outputs == outputs, name
        bound = {"out": expected.get("out"), **call.bound.arguments}
        assert {key: bound.get(key, bound.get(RENAMED.get(key))) for key in expected} == expected, name
