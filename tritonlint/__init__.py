"""A static checker for the Triton kernels and wrappers that PyTorch's Inductor writes. See docs/api.md."""

from typing import TYPE_CHECKING

from tritonlint.version import __version__

__all__ = [
    "RULES",
    "Access",
    "FileReport",
    "Finding",
    "Place",
    "Report",
    "Skip",
    "Verification",
    "__version__",
    "lint_paths",
    "lint_source",
]

if TYPE_CHECKING:
    from tritonlint.api import lint_paths, lint_source
    from tritonlint.results import RULES, Access, FileReport, Finding, Place, Report, Skip, Verification
else:
    # Loaded on first use: `--help` and every pytest run import this package.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("tritonlint.api" if name.startswith("lint_") else "tritonlint.results"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
