"""Reads the C++ wrappers of AOTInductor and of `cpp_wrapper=True`."""
