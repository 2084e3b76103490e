"""`pytest --tritonlint`. Every pytest run loads this module, so it imports nothing more unless the option is given."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tritonlint")
    group.addoption(
        "--tritonlint", action="store_true", help="Fail a test if the code that Inductor compiled for it has an error."
    )
    group.addoption("--tritonlint-baseline", metavar="FILE", help="Hide the findings recorded in FILE.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "tritonlint_ignore(*rules): with --tritonlint, ignore these rules in this test, or all of them"
    )
    if config.getoption("tritonlint"):
        from tritonlint.gate.pytest_hooks import LintingHooks

        config.pluginmanager.register(LintingHooks(config), "tritonlint-hooks")
