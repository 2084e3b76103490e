"""Takes back, for a moment, the changes that a compiled call has made to Python objects.

Dynamo knows which objects a function changes, such as a module whose counter goes up or the list of a key-value cache.
It makes those changes after the graph has run. So their contents are saved while the graph is called, put back for the
function's run in eager mode, and then replaced by what the compiled call has left.
"""

from __future__ import annotations

import collections
import contextlib
import sys
import threading
from collections.abc import Iterator
from types import CellType, CodeType, FrameType, ModuleType
from typing import Any

from torch._dynamo import guards, utils

from tritonlint.capture.compiled.against_eager.snapshot import NotComparable
from tritonlint.capture.compiled.names import expression_of

_MAPPINGS = (dict, collections.OrderedDict, collections.defaultdict)
_SEQUENCES = (list, collections.deque)


class Changes:
    """The objects that a frame changes, each as the expression by which Dynamo reaches it."""

    def __init__(self, output: Any) -> None:
        self._root: CodeType = output.root_tx.f_code
        self._threads: set[int] = set()  # that have run the frame
        self._expressions: list[str] = []
        self._cells: list[str] = []  # the names of the frame's own that it assigns to
        for changed in output.side_effects._get_modified_vars():
            if type(changed.mutation_type).__name__.endswith("New"):  # the frame has made it
                continue
            if type(changed).__name__ == "NewGlobalVariable":
                self._expressions.append("G")
            elif type(changed.source).__name__ == "LocalCellSource":
                self._cells.append(changed.source.local_name)
            else:
                self._expressions.append(expression_of(changed.source) if changed.source else "None")

    def save(self, function: Any) -> SavedObjects:
        """Save the objects' contents. The frame must be running, as that of `function`."""
        cells = dict(zip(self._root.co_freevars, getattr(function, "__closure__", None) or (), strict=False))
        objects = [cells[name] for name in self._cells if name in cells]
        if self._expressions:
            frame = self._running_frame()
            scope = {**guards._get_closure_vars(), "L": frame.f_locals, "G": frame.f_globals}
            try:
                objects += [eval(expression, scope) for expression in self._expressions]  # as Dynamo's guards do
            except (LookupError, AttributeError, NameError):
                raise NotComparable("it changes a Python object that cannot be found again") from None
        self._threads.add(threading.get_ident())
        if objects and len(self._threads) > 1:
            raise NotComparable("several threads call it, and it changes Python objects")
        return SavedObjects(objects)

    def _running_frame(self) -> FrameType:
        frame: FrameType | None = sys._getframe()
        while frame and utils.orig_code_map.get(frame.f_code) is not self._root:
            frame = frame.f_back
        if frame is None:
            raise NotComparable("its graph is called from outside it")
        return frame


class SavedObjects:
    """The contents of some objects at one moment. What they refer to is not copied."""

    def __init__(self, objects: list[Any]) -> None:
        self._containers = [_container_of(value) for value in objects]
        self._contents = [_contents_of(container) for container in self._containers]

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        present = SavedObjects(self._containers)
        self._put_back()
        try:
            yield
        finally:
            present._put_back()

    def _put_back(self) -> None:
        for container, contents in zip(self._containers, self._contents, strict=True):
            if isinstance(container, CellType):
                if contents:
                    [container.cell_contents] = contents
            elif isinstance(container, dict):
                # Other threads use a module's globals meanwhile, so it is emptied only to get its order back.
                for key in container.keys() - contents.keys():
                    del container[key]
                if list(container) != list(contents)[: len(container)]:
                    container.clear()
                container.update(contents)
            else:
                container.clear()
                (container.update if isinstance(container, set) else container.extend)(contents)


def _container_of(value: Any) -> Any:
    """Return what holds all of an object's state."""
    if type(value) in (*_MAPPINGS, *_SEQUENCES, set, CellType):
        return value
    # State in slots or in C makes an instance larger than that of an empty class.
    has_only_attributes = type(value).__basicsize__ == _Empty.__basicsize__ and hasattr(value, "__dict__")
    if has_only_attributes or type(value) is ModuleType:
        return vars(value)
    raise NotComparable(f"it changes a {type(value).__name__}, which cannot be put back")


class _Empty:
    pass


def _contents_of(container: Any) -> Any:
    if not isinstance(container, CellType):
        return dict(container) if isinstance(container, dict) else list(container)
    with contextlib.suppress(ValueError):  # it is empty
        return [container.cell_contents]
    return []
