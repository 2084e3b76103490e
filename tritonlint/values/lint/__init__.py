"""`tritonlint --values`: adds to a report whether each wrapper computes what its graph says.

run         takes the wrappers through the result cache and `values/reference`
subjects    finds each wrapper's graph and constants, and the forward graphs that may feed a backward graph
findings    turns a difference into a `wrong-result` finding
"""
