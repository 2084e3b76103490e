"""Calls torch's operators on the CPU, with every float held as a float64. These modules import torch.

`allowed` lists the operators that may be called, `binding` names a call's arguments, and `computing` makes the call.
`stand_ins` computes what has no CPU kernel, and `unspecified` finds the elements that torch leaves open.
"""
