"""The lowest and highest value of an index, in the sizes. Each module here imports sympy, so import it late."""
