"""The pieces from which a rule builds a script that shows its finding. This package writes scripts and runs none.

A finding carries `evidence`. Its rule turns that into a `plan`, by one of the `methods`. `verify/script.py` adds the
`parts` of `runtime/` that the plan names, and the result is a script that needs only torch and Triton.

  to stage      to set a fault up so that running the code shows it; Unstageable says why that cannot be done
  witness       the program, lane, sizes and data at which the analysis found the fault
  scene         the kernel, its launch and the witness, with every size concrete
  stub          what stands for a load, store or atomic in a kernel that `rewrite` has made safe to run anywhere
  probe         a call in such a kernel that writes what each lane does to a log, which the script then reads
  short script  a script for a bug report, with real tensors and the kernel as it was, and no probes
"""
