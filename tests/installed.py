"""The release of Triton that is installed. Importing this skips a test module where there is none."""

import pytest

TRITON_RELEASE = tuple(map(int, pytest.importorskip("triton").__version__.split(".")[:2]))
