"""All that runs inside a user's process.

That process may be another interpreter's, without tritonlint's dependencies: import only the standard library here,
and torch or Triton only once the user has.
"""
