"""Runs one kernel through a builder.

    frame = start(definition, facts, builder, cursor, tuning)    the parameters have their values
    run(frame)                                                   the builder has been given every operation

`statements.py` and `expressions.py` walk the text. `casts.py`, `shapes.py` and `operators.py` hold the rules for types
and shapes, and `branches.py` and `loops.py` those for control flow.
"""

from __future__ import annotations

from tritonlint.core.graph.facts import LaunchFacts
from tritonlint.core.language.builder import Builder
from tritonlint.core.language.context import Context, Cursor, Frame
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.library.catalogue import FUNCTIONS
from tritonlint.core.language.parameters import bind_parameters
from tritonlint.core.language.statements import inline, run_block
from tritonlint.core.language.tuning import Tuning


def start(definition: Definition, facts: LaunchFacts, builder: Builder, cursor: Cursor, tuning: Tuning) -> Frame:
    """Returns the kernel's frame, with its parameters bound. The builder shares `cursor` and `tuning`."""
    frame = Frame(Context(definition, builder, cursor, tuning, FUNCTIONS, inline), cursor, {}, is_kernel=True)
    bind_parameters(frame, facts)
    return frame


def run(frame: Frame) -> None:
    """Runs the kernel's body. Raises Pruned if a static assert makes the tuner drop this config."""
    context = frame.context
    run_block(frame, context.kernel.main.body)
    if context.kernel.refusal:  # it comes last, since a refusal that the run has met says more
        context.policy.refuse(context.kernel.refusal)
