"""Runs the real command, optionally with some code run first in its process."""

import json
import subprocess
import sys

from click.testing import CliRunner

from tritonlint.cli.main import main

# Only a safety net, so that a hang fails one test and does not stall the suite.
PATIENCE_SECONDS = 600


def command(*arguments, patch=""):
    """Return the command line that runs tritonlint, after the Python source `patch`."""
    return [sys.executable, "-c", f"{patch}\nfrom tritonlint.cli.main import main\nmain()", *map(str, arguments)]


def run(*arguments, patch="", **options):
    return subprocess.run(
        command(*arguments, patch=patch), capture_output=True, text=True, timeout=PATIENCE_SECONDS, **options
    )


def report_of(*arguments, status=1, **options):
    """Run the command in a new process, check its exit status, and return its JSON report."""
    done = run("--format", "json", *arguments, **options)
    assert (done.returncode, bool(done.stderr)) == (status, status == 2), done.stderr
    return json.loads(done.stdout)


def before_each_file(action):
    """Return a patch that runs `action`, which may use `path`, just before a file is read. Workers inherit it."""
    return f"""
import os, signal, time
from tritonlint.engine import files
def read_path(path, original=files.read_path):
    {action}
    return original(path)
files.read_path = read_path
"""


def invoke(*arguments, stdin=None):
    """Run the command in this process, which spares the imports."""
    return CliRunner().invoke(main, [*map(str, arguments), "--jobs=1"], input=stdin, catch_exceptions=False)


def json_of(*arguments, stdin=None):
    """Run the command in this process, and return its JSON report."""
    return json.loads(invoke(*arguments, "--format=json", stdin=stdin).stdout)
