"""`sweep --hunt` and `sweep --reach`: run new programs of `sweep.generate` for as long as the user allows.

`session` looks for faults. In a worker, `examining` compiles a program and says how it fails, if it does, and
`shrinking` cuts it down to a few lines that fail in the same way. `causes` groups what is left.
`reaching` looks for programs that run given lines of Inductor.
"""
