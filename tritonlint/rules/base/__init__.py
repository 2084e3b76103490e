"""What rules are made of, and what runs them. It knows no rule by name.

- A **claim** is something that should hold, such as "this store races with no other". It ends in a verdict, and every
  verdict is counted (`claims`).
- An **issue** is a fault that a rule has found, before the engine places it in a file as a finding (`issue`).
- A **witness** is a counterexample in plain numbers: the sizes, block sizes, program and lane (`witness`).
- A lane is **live** at an access if its mask and branches hold. A **padding** lane lies past the end of its axis.

A rule registers its checks in `registry`. For a kernel, `judge` runs them stage by stage over one `kernel_context`.
The other modules hold what two or more rules share.
"""
