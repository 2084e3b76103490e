"""A static checker for the Triton kernels and wrappers that PyTorch's Inductor writes. See docs/reference/api.md."""

from typing import TYPE_CHECKING

from tritonlint.version import __version__

__all__ = [
    "RULES",
    "Access",
    "Crash",
    "FileReport",
    "Finding",
    "Place",
    "Report",
    "Skip",
    "Verification",
    "__version__",
    "check_launch",
    "lint_paths",
    "lint_source",
]

if TYPE_CHECKING:
    from tritonlint.api import lint_paths, lint_source
    from tritonlint.launch_check import check_launch
    from tritonlint.results import RULES, Access, Crash, FileReport, Finding, Place, Report, Skip, Verification
else:
    # Loaded on first use: `--help` and every pytest run import this package.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        module = {"lint_paths": "api", "lint_source": "api", "check_launch": "launch_check"}.get(name, "results")
        return getattr(import_module(f"tritonlint.{module}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
