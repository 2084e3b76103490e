"""The workarounds for two faults that every torch has. benchmarks/reproducers/advice.py tries the others too."""

import runpy

import pytest
from paths import ROOT

from tritonlint.capture.no_gpu.requirements import MockUnavailable, check_installation

outcomes = runpy.run_path(str(ROOT / "benchmarks/reproducers/advice.py"))["outcomes"]


def test_the_advice_on_overflows_works_and_what_it_warns_against_does_not(tmp_path):
    try:
        check_installation()
    except MockUnavailable as error:
        pytest.skip(str(error))
    assert outcomes(tmp_path, ["int32_ids", "scaled_arange"]) == {
        ("int32_ids", "as it is"): "int32-overflow",
        ("int32_ids", "`.long()` on the ids, inside"): "clean",
        ("int32_ids", "`.long()` on the ids, outside"): "clean",
        ("scaled_arange", "as it is"): "int32-overflow",
        ("scaled_arange", "`.long()` on the arange"): "int32-overflow",
        ("scaled_arange", "`.clone()` on the arange"): "int32-overflow",
        ("scaled_arange", "pass the arange in"): "clean",
        ("scaled_arange", "pass the factor in as a tensor"): "clean",
    }
