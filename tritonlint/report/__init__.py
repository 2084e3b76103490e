"""Turns a `Report` into text, for people and for other tools.

Each `--format` is the module of that name, with one function, `render(report, presentation) -> str`. `diff/` has the
formats of `tritonlint diff`, and `bounds` those of `tritonlint bounds`. The formats take their sentences from
`wording`, and pass all text that came from the input through `escaping`.

  finding       a fault, with its place in the generated code
  crash         a known message in a log, with what it means and where it leads
  remark        anything else that a run has to say: an unknown access, a skipped file, a note
  presentation  the options that change how a report is shown, and not what it holds
  model place   the line of the user's PyTorch code from which a kernel was compiled
"""
