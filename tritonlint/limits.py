"""Limits on analysis work. They count steps, not seconds, so results do not depend on the machine."""

STATEMENT_CHARACTERS = 1_000_000
# libcst's native parser recurses once per operator and kills the process near 20,000.
EXPRESSION_DEPTH = 400
BRACKET_DEPTH = 60
BLOCK_DEPTH = 1000
INTEGER_BITS = 256
TERM_BITS = 1000
TERM_DEPTH = 150
SIZE_EXPRESSION_NODES = 2000
POLYNOMIAL_TERMS = 200
SEQUENCE_LENGTH = 100_000
CALL_DEPTH = 24
KERNEL_STEPS = 200_000
WRAPPER_STEPS = 2_000_000
UNROLLED_ITERATIONS = 256
REDUCTION_STEPS = 600
CORNER_POINTS = 400
SOLVER_UNITS = 400_000
# These are per launch, so that a kernel of a thousand hard accesses ends in unknowns and not in hours.
HARD_QUERIES = 120
PROOF_STEPS = 250_000
VARIABLES = 6000
BRANCHES = 600
# The assumption behind proofs for all sizes in 64-bit kernels, which have no upper guard.
LARGEST_STORAGE_BYTES = 2**40


class LimitExceeded(Exception):
    """The input asks for more work than a limit allows; the message names the limit."""
