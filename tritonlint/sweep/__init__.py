"""Compile many programs on the mock GPU, into a folder that can be linted and compared."""
