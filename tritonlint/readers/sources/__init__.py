"""Finds the generated code in whatever users keep it in: caches, logs, issues, notebooks, archives and pickles.

`discover` turns paths into files, and `read` turns a file into documents. `formats` names the reader of each binary
form. Text that is not simply one module goes through `mixed`. Nothing here parses, runs or unpickles its input.

  document  the text of one generated module, with the place in the user's file of each of its lines
  skip      a part of the input that could not be read, with the reason; it is always reported
  mention   what a log's tracebacks name: cache files that are worth linting too, and the messages of crashes
  wrapper   the module whose `call` allocates buffers and launches kernels
  entry     a pickle in a cache's `fxgraph/` folder, with a wrapper's guards, its FX graph and a copy of its text
  prefix    what a logger or a launcher put before a line; `cut` is the number of characters that were removed
  writer    the rank, process and compilation that printed a line of a log
"""
