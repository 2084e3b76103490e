"""Limits on analysis work. They count steps, not seconds, so results do not depend on the machine."""

STATEMENT_CHARACTERS = 1_000_000
STATEMENT_WORDS = 60_000  # the return of a graph with 5,000 viewed outputs has fewer
# libcst's native parser recurses once per operator and kills the process near 20,000.
EXPRESSION_DEPTH = 400
BRACKET_DEPTH = 60
CPP_FUNCTION_OPERATORS = 2_000_000
BLOCK_DEPTH = 1000
INTEGER_BITS = 256
TERM_BITS = 1000
TERM_DEPTH = 150
SIZE_EXPRESSION_NODES = 2000
POLYNOMIAL_TERMS = 200
SEQUENCE_LENGTH = 100_000
CONFIGS = 512  # of one autotuned kernel
CALL_DEPTH = 24
# An interpreter may run this many statements and calls, and so many more for each statement in the text.
BASE_STEPS = 20_000
STEPS_PER_STATEMENT = 20
UNROLLED_ITERATIONS = 256
REDUCTION_STEPS = 600
CORNER_POINTS = 400
SOLVER_UNITS = 400_000
# These are per launch, so that a kernel of a thousand hard accesses ends in unknowns and not in hours.
HARD_QUERIES = 120
PROOF_STEPS = 100_000
# One claim may take only so many of those, and has the second number left even when they are spent.
CLAIM_STEPS = 30_000
SPARE_CLAIM_STEPS = 200
VARIABLES = 6000
BRANCHES = 600
# In the record of one launch.
RECORDED_CONFIGS = 4096
RECORDED_FUNCTIONS = 500
RECORDED_NAMES = 2000
RECORDED_LINES = 200_000
RECORDED_VALUES = 4096
CELLS_PER_LAUNCH = 20_000
# Each of these is for one footprint, or one comparison of two.
CELLS_PER_ACCESS = 3000
SWEEP_STEPS = 20_000
# The assumption behind proofs for all sizes in 64-bit kernels, which have no upper guard.
LARGEST_STORAGE_BYTES = 2**40
# For `diff --values`. Work is counted in array elements that are computed, in one run of one graph.
EVALUATION_WORK = 2_000_000_000
SAMPLING_WORK = 600_000_000
EVALUATED_BLOCK_LANES = 2**22
# Elements held at once: in a graph's buffers, in the inputs' cache, and in one extern call's operands.
HELD_CELLS = 20_000_000
CACHED_INPUT_CELLS = 12_000_000
OPERAND_CELLS = 24_000_000
TRACED_BYTES = 150_000_000


class LimitExceeded(Exception):
    """The input asks for more work than a limit allows; the message names the limit."""


class Steps:
    """An interpreter's budget."""

    def __init__(self, statements: int) -> None:
        self._allowed = BASE_STEPS + STEPS_PER_STATEMENT * statements
        self._taken = 0

    def take(self) -> None:
        self._taken += 1
        if self._taken > self._allowed:
            raise LimitExceeded(f"running it takes more than {self._allowed:,} steps")
