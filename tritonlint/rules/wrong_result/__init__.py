"""wrong-result: compiled code does not compute what its graph, or eager mode, says.

`values/lint` finds the differences, and `wording` makes an issue of each.
"""
