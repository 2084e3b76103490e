from paths import FIXTURES

from tritonlint.core.graph.events import Allocate, Input, Launch, Return, Reuse
from tritonlint.readers.frontends.python.module import read_module
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips

RELEASE = FIXTURES / "releases" / "torch-2.16.0"


def graph_of(text):
    (program,) = read_module(Document("wrapper.py", text), (), Skips())
    return program.graph


def test_a_wrapper_becomes_its_events_in_order():
    graph = graph_of((RELEASE / "pointwise.py").read_text())
    (allocated,), (launch,), (returned,) = map(graph.all, (Allocate, Launch, Return))
    assert launch.arguments["in_ptr0"].value is graph.all(Input)[0].value
    assert launch.arguments["out_ptr0"].value is allocated.tensor is returned.values[0]
    assert graph.events.index(allocated) < graph.events.index(launch) < graph.events.index(returned)


def test_reuse_hands_the_storage_to_a_new_buffer():
    allocate = "buf0 = empty_strided_cuda((4, ), (1, ), torch.float32)"
    graph = graph_of(f"def call(args):\n    {allocate}\n    buf1 = buf0; del buf0  # reuse\n    return (buf1, )\n")
    (reuse,) = graph.all(Reuse)
    assert (reuse.new.storage, reuse.old.generation, reuse.new.generation) == (reuse.old.storage, 0, 1)
    assert graph.all(Return)[0].values[0] is reuse.new
