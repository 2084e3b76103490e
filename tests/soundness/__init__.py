"""The differential test: generated kernels, an oracle that runs them, and the comparison with the engine."""
