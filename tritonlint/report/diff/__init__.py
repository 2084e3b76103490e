"""The output of `tritonlint diff`."""
