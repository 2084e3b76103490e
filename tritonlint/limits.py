"""Limits on analysis work. They count steps, not seconds, so results do not depend on the machine.

Input past a limit is skipped or unknown, and is counted as that. The limits on reading files are in
`readers/sources/limits.py`, and a limit that tunes one algorithm stands in its module.
"""

# Parsing.
STATEMENT_CHARACTERS = 1_000_000
STATEMENT_WORDS = 60_000  # the return of a graph with 5,000 viewed outputs has fewer
EXPRESSION_DEPTH = 400  # libcst's native parser recurses once per operator and kills the process near 20,000
BRACKET_DEPTH = 60
BLOCK_DEPTH = 1000
CPP_FUNCTION_OPERATORS = 2_000_000

# Running a wrapper or a kernel symbolically.
BASE_STEPS = 20_000  # statements and calls that any text may run
STEPS_PER_STATEMENT = 20  # and so many more for each statement in it
CALL_DEPTH = 24
UNROLLED_ITERATIONS = 256
BRANCHES = 600  # of one `if`
SEQUENCE_LENGTH = 100_000
INTEGER_BITS = 256  # of a constant
SIZE_EXPRESSION_NODES = 2000
CONFIGS = 512  # of one autotuned kernel

# One term, and one attempt of the prover.
TERM_BITS = 1000  # of the ends of its interval
TERM_DEPTH = 150
POLYNOMIAL_TERMS = 200
REDUCTION_STEPS = 600  # in showing that one polynomial is not negative
CORNER_POINTS = 400  # in one search for a witness
SOLVER_UNITS = 400_000  # z3's `rlimit`

# All proofs about one launch, so that a kernel of a thousand hard accesses ends in unknowns and not in hours.
VARIABLES = 6000
HARD_QUERIES = 120  # those that intervals and polynomials do not settle
PROOF_STEPS = 100_000
CLAIM_STEPS = 30_000  # the share of those steps that one claim may take
SPARE_CLAIM_STEPS = 200  # what each claim may take even when they are spent

# Footprints.
CELLS_PER_LAUNCH = 20_000
CELLS_PER_ACCESS = 3000
SWEEP_STEPS = 20_000  # in one comparison of two

# Streams and views.
STREAMS = 64  # in one wrapper
UNFINISHED_USES = 64  # by one other stream, that a use is compared with
VIEWED_TENSORS = 32  # that one result of an operator may view, through a chain of others

# The record of one launch.
RECORDED_CONFIGS = 4096
RECORDED_FUNCTIONS = 500
RECORDED_NAMES = 2000
RECORDED_LINES = 200_000
RECORDED_VALUES = 4096
RECORDED_PACKED_BYTES = 8 << 20  # of one storage, once they are unpacked

# Running one recorded launch on numbers, in array elements. A billion take about two seconds.
CONCRETE_WORK = 2_000_000_000
MEETINGS_WORK = 1_000_000_000  # to compare the addresses of its accesses
SCHEDULES_WORK = 300_000_000  # to run its programs one at a time, in one order

# The assumption behind proofs for all sizes in 64-bit kernels, which have no upper guard.
LARGEST_STORAGE_BYTES = 2**40

# Evaluating on numbers. Work is counted in array elements that are computed, in one run of one graph.
EVALUATION_WORK = 2_000_000_000
SAMPLING_WORK = 600_000_000  # where only some elements of each output are computed
EVALUATED_BLOCK_LANES = 2**22
HELD_CELLS = 20_000_000  # elements at once in a graph's buffers
CACHED_INPUT_CELLS = 12_000_000  # in the inputs that were drawn
OPERAND_CELLS = 24_000_000  # in one extern call's operands
TRACED_BYTES = 150_000_000  # to follow what one differing element depends on

# Comparing a wrapper with its graph, which is computed whole. The graph's worker has the memory to itself.
REFERENCE_SCALE = 25  # it may use so many times the work and the elements above
REFERENCE_CELLS = 400_000_000  # in a wrapper's inputs and buffers together
REFERENCE_PRODUCTS = 400_000_000_000  # multiplications in its matrix products
REFERENCE_BYTES = 8 * 2**30
REFERENCE_SECONDS = 600  # for one graph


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
