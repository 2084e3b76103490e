"""Python runs this at start-up, since `capture.startup` has put this folder on PYTHONPATH.

The interpreter may be any that the command starts, so it may be old, and may not have tritonlint installed.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _start_capturing() -> None:
    from importlib import import_module, machinery, util

    checkout = os.path.dirname(os.path.dirname(os.path.dirname(_FOLDER)))
    # The rest of that folder may be another interpreter's packages, so it stays off sys.path.
    spec = machinery.PathFinder.find_spec("tritonlint", [checkout])
    if "tritonlint" not in sys.modules and spec and spec.loader:
        sys.modules["tritonlint"] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["tritonlint"])
    import_module("tritonlint.capture.startup").resume()


def _run_the_module_that_this_one_hides() -> None:
    """Run the `sitecustomize` of the user or the distribution, since Python imports only the first on its path."""
    from importlib import machinery, util

    elsewhere = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
    spec = machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if spec and spec.loader:
        sys.modules["sitecustomize"] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if "TRITONLINT_CAPTURE" in os.environ and sys.hexversion >= 0x03090000:  # torch 2.7 needs Python 3.9
    _start_capturing()
_run_the_module_that_this_one_hides()
