"""What the rows say of shapes, types, effects and values holds when torch runs the operators."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tritonlint.core.aten.table import ROWS
from tritonlint.values.evaluate.operators import MODELS


@pytest.fixture(scope="module")
def report():
    pytest.importorskip("torch")
    pytest.importorskip("expecttest", reason="torch's OpInfo samples need expecttest, which is in the test extra")
    done = subprocess.run([sys.executable, Path(__file__).with_name("samples.py")], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_no_row_contradicts_torch(report):
    assert report["faults"] == []
    assert report["ran"] > 0.6 * len(ROWS)


def test_every_shape_range_and_model_has_met_a_sample(report):
    # These two have neither a CPU kernel nor a meta function in most releases.
    assert report["unchecked"].keys() <= {"aten.addmm.dtype", "aten.baddbmm.dtype"}
    assert report["unchecked_models"] == ["two_products"]


def test_two_products_are_added():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 5, 5))
    assert MODELS["two_products"]({"a": a, "b": b, "c": c, "d": d})[0] == pytest.approx(a @ b + c @ d)


def test_the_rows_name_the_models_that_there_are():
    assert {row.values for row in ROWS.values()} - {""} == MODELS.keys()
