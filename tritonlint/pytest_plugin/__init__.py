"""`pytest --tritonlint`. Every pytest run loads this module, so it imports nothing more unless the option is given."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import argparse

    import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tritonlint")
    group.addoption(
        "--tritonlint", action="store_true", help="Fail a test if the code that Inductor compiled for it has an error."
    )
    group.addoption("--tritonlint-baseline", metavar="FILE", help="Hide the findings recorded in FILE.")
    group.addoption(
        "--tritonlint-fail-on",
        choices=("error", "warning", "unknown"),
        help="The least that fails a test. With unknown, a session that compiled nothing fails too.",
    )
    group.addoption("--tritonlint-no-gpu", action="store_true", help="Compile for a mock GPU. No kernel runs.")
    group.addoption("--tritonlint-gpu", metavar="NAME", help="The GPU to mock: a100, h100 (the default) or b200.")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """The mock must be in place before a conftest.py imports torch."""
    _mock_the_gpu(early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "tritonlint_ignore(*rules): with --tritonlint, ignore these rules in this test, or all of them"
    )
    _mock_the_gpu(config.option)  # if a conftest.py named this plugin, the earlier hook was not called
    if config.getoption("tritonlint"):
        from tritonlint.pytest_plugin.hooks import LintingHooks

        config.pluginmanager.register(LintingHooks(config), "tritonlint-hooks")


def _mock_the_gpu(options: argparse.Namespace) -> None:
    if not options.tritonlint_no_gpu and not options.tritonlint_gpu:
        return
    import pytest

    from tritonlint.capture import settings, startup
    from tritonlint.capture.no_gpu import MockUnavailable, check_installation
    from tritonlint.capture.no_gpu.devices import DEFAULT_GPU, DEVICES

    if not (options.tritonlint and options.tritonlint_no_gpu):
        raise pytest.UsageError("--tritonlint-no-gpu needs --tritonlint, and --tritonlint-gpu needs both")
    gpu = options.tritonlint_gpu or settings.current().gpu or DEFAULT_GPU
    if gpu not in DEVICES:
        raise pytest.UsageError(f"--tritonlint-gpu must be one of {', '.join(DEVICES)}")
    try:
        check_installation()
        startup.start(settings.current()._replace(gpu=gpu))
    except MockUnavailable as error:
        raise pytest.UsageError(f"tritonlint: {error}") from None
