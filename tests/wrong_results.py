"""The cache of fixtures/wrong-results, and the examples of the rule's page as debug folders."""

import re
import shutil

from paths import FIXTURES
from rule_examples import code_block, faulty_example, fixed_example

CACHE = FIXTURES / "wrong-results/cache"
GRAPH = code_block("wrong-result", "py")
FAULTY, FIXED = faulty_example("wrong-result"), fixed_example("wrong-result")


def debug_folder(folder, wrapper, graph=GRAPH):
    """Lay a wrapper and its graph out as TORCH_COMPILE_DEBUG does, and return the wrapper's path."""
    folder.mkdir(parents=True)
    (folder / "fx_graph_transformed.py").write_text(graph)
    (folder / "output_code.py").write_text(wrapper)
    return folder / "output_code.py"


def wrapper_with(text, cache=CACHE):
    (found,) = (path for path in cache.glob("??/*.py") if text in path.read_text())
    return found


def with_wrong_gradient(folder):
    """Copy the cache, with a backward kernel that adds where it should multiply. Return that wrapper's path."""
    backward = wrapper_with("_backward']", shutil.copytree(CACHE, folder))
    text, edits = re.subn(r"(tmp\d+ = tmp\d+) \* (tmp\d+)", r"\1 + \2", backward.read_text(), count=1)
    assert edits
    backward.write_text(text)
    return backward
