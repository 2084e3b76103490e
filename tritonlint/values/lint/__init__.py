"""`tritonlint --values`: adds to a report whether each wrapper computes what its graph says.

run         takes the wrappers through the result cache and `values/reference`
subjects    finds each wrapper's graph and constants, and the forward graphs that may feed a backward graph
findings    turns a difference into a `wrong-result` finding
    scripts     gives the finding what `--verify` and `--emit-repro` need, which is written by the rest:

    staging, graph_source           the wrapper, its inputs as plain data, and the whole graph as a function
    reproducer                      a short PyTorch program
    shrinking, input_source         its few operators, and its inputs
"""
