"""One module or folder for each rule, named after it, and nothing else. `results.RULES` lists them unimported."""

from importlib import import_module

from tritonlint.results import RULES


def register_all() -> None:
    for name in RULES:
        import_module(f"{__name__}.{name.replace('-', '_')}")
