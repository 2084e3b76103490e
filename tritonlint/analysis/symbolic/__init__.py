"""Triton's meaning: runs a kernel at one launch over terms, and records its accesses."""
