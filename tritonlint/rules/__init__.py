"""One module or folder for each rule, named after it. `results.RULES` lists them without importing them.

Two folders are no rules: `base` is what rules are made of, and `repro` writes the scripts that show a finding.
"""

from importlib import import_module

from tritonlint.results import RULES


def register_all() -> None:
    for name in RULES:
        import_module(f"{__name__}.{name.replace('-', '_')}")
