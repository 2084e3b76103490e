"""Finds the statistics of rows that a forward graph saves, for which a number will do as well as a NaN.

A row with a NaN has a softmax or a normalisation of NaN, and such gradients, whatever is saved for it. torch 2.16
leaves the NaN out of a softmax's maximum, and Inductor takes the variance of a single element to be 0.
"""

from __future__ import annotations

from tritonlint.core.graph.fx import FxGraph, Reference

_SAVED_AS = ("aten.div", "aten.squeeze", "aten.reshape", "aten.view")  # the forms in which a factor is saved


def saved_statistics(graph: FxGraph) -> set[int]:
    """Returns the positions of the outputs that are the shift of a softmax or the factor of a normalisation."""

    def operands_of(names: set[str], *operators: str) -> set[str]:
        calls = (node for node in graph.nodes if node.name in names and node.operator in operators)
        return {name for node in calls for name in node.operands}

    def calls_of(*operators: str) -> set[str]:
        return {node.name for node in graph.nodes if node.operator in operators}

    def made_of(names: set[str], *operators: str) -> set[str]:
        """The calls whose only tensor is one of these. An empty operator stands for `getitem`."""
        calls = (node for node in graph.nodes if node.operator in operators and len(node.operands) == 1)
        return {node.name for node in calls if node.operands[0] in names}

    exponents = operands_of(calls_of("aten.exp"), "aten.exp")
    subtracted = operands_of(exponents | operands_of(exponents, "aten.mul", "aten.div"), "aten.sub")
    shifts = subtracted & (calls_of("aten.amax") | made_of(calls_of("prims.prepare_softmax_online"), ""))

    variances = made_of(calls_of("aten.var_mean"), "")
    factors = made_of(made_of(variances, "aten.add"), "aten.rsqrt") & operands_of(calls_of("aten.mul"), "aten.mul")
    for _ in range(2):
        factors |= made_of(factors, *_SAVED_AS)

    returned = enumerate(graph.returned)
    statistics = shifts | factors
    return {at for at, value in returned if at and isinstance(value, Reference) and value.name in statistics}
