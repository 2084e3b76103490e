"""Turns Python text into the small IR that the interpreters walk, and parses as little of it as possible.

`outline` scans a module into statements. `parse` makes one statement's nodes, when an interpreter first asks for them.
`literals` reads a decorator as data, and `positions` finds a node's columns, which only a finding needs.

  statement  one logical line, or the header of a block together with the statements under it
  node       an expression or a simple statement in the IR; `nodes` lists the kinds
  mark       a node's number within its statement, which stands in for a position
  word       a name, a number or a string in a statement
  shape      a statement's text with a placeholder for each word, which many statements share
  template   the nodes of a shape, with a slot for each word
  piece      a call or a pair of parentheses within a shape
"""
