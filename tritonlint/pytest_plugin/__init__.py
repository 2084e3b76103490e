"""The pytest plugin: with `--tritonlint`, a test fails if the code that was compiled for it has a finding.

This module declares the options and starts the mock GPU. Every pytest run loads it, so it imports nothing more unless
an option is given. `hooks` does the rest:

1. At the start of the session, a capture begins to deliver all compiled code to an inbox folder.
2. When a test ends, what has arrived is moved to a folder of its own and linted.
3. A failing result is raised as the test's exception, and totals travel on the test's report to the final summary.

Code that is compiled while a file is imported counts towards the first test of that file that runs.
"""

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
        help="What fails a test. With unknown, a session that compiled nothing fails too.",
    )
    group.addoption(
        "--tritonlint-values", action="store_true", help="Also compare compiled code with its graph and eager mode."
    )
    group.addoption(
        "--tritonlint-no-gpu", action="store_true", help="Compile for a mock GPU, which computes on the CPU."
    )
    group.addoption("--tritonlint-gpu", metavar="NAME", help="The GPU to mock: a100, h100 (the default) or b200.")
    group.addoption("--tritonlint-num-gpus", type=int, metavar="N", help="How many GPUs to mock. The default is one.")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Start the mock GPU, which must be in place before a conftest.py imports torch."""
    _mock_the_gpu(early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "tritonlint_ignore(*rules): with --tritonlint, ignore these rules in this test, or all of them"
    )
    _mock_the_gpu(config.option)  # if a conftest.py named this plugin, the earlier hook was not called
    if config.getoption("tritonlint_values") and not config.getoption("tritonlint"):
        import pytest

        raise pytest.UsageError("--tritonlint-values needs --tritonlint")
    if config.getoption("tritonlint"):
        from tritonlint.pytest_plugin.hooks import LintingHooks

        config.pluginmanager.register(LintingHooks(config), "tritonlint-hooks")


def _mock_the_gpu(options: argparse.Namespace) -> None:
    if not options.tritonlint_no_gpu and not options.tritonlint_gpu and options.tritonlint_num_gpus is None:
        return
    import pytest

    from tritonlint.capture import settings, startup
    from tritonlint.capture.no_gpu.devices import DEFAULT_GPU, DEVICES, set_device_count
    from tritonlint.capture.no_gpu.requirements import MockUnavailable, check_installation

    if not (options.tritonlint and options.tritonlint_no_gpu):
        raise pytest.UsageError(
            "--tritonlint-no-gpu needs --tritonlint, and --tritonlint-gpu and --tritonlint-num-gpus need both"
        )
    gpu = options.tritonlint_gpu or settings.current().gpu or DEFAULT_GPU
    if gpu not in DEVICES:
        raise pytest.UsageError(f"--tritonlint-gpu must be one of {', '.join(DEVICES)}")
    if options.tritonlint_num_gpus is not None:
        if options.tritonlint_num_gpus < 1:
            raise pytest.UsageError("--tritonlint-num-gpus must be at least 1")
        set_device_count(options.tritonlint_num_gpus)
    try:
        check_installation()
        startup.start(settings.current()._replace(gpu=gpu))
    except MockUnavailable as error:
        raise pytest.UsageError(f"tritonlint: {error}") from None
