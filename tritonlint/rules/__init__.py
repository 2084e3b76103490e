"""The rules: one module or folder for each, named after it. `results.RULES` lists them without importing them.

A rule registers a check (`base/registry.py`) that yields issues, and it may count claims. Beside the check stands its
evidence, a class that knows how to show the fault on a GPU. A rule's `runtime.py` is copied into such scripts, and is
never imported by tritonlint itself. `undeclared_mutation.py` is a short example.

Two folders are no rules: `base` is what rules are made of, and `repro` writes the scripts.
"""

from importlib import import_module

from tritonlint.results import RULES


def register_all() -> None:
    for name in RULES:
        import_module(f"{__name__}.{name.replace('-', '_')}")
