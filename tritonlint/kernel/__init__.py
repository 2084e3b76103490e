"""Interprets a kernel at one launch, with block sizes as symbols, and records what it does."""
