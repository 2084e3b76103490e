"""Recognises the messages with which torch, Triton and CUDA crash.

`table` holds one row for each known message, written in `rows/`; `row` says what a row holds. `scanner` finds the
messages in a log, each with what its traceback says. `engine/crashes` then holds them against the generated code.

  lead      what to look for in the generated code, such as the kernel with a failed assert
  detail    a named part of a message or of the lines around it, such as a limit or an operator
  handled   a message that torch logged and went on from, as when it drops a candidate in autotuning
  vague     a message that another fault brings about, and that is shown only where the log has no better one
"""
