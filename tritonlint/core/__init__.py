"""What integers, programs, operators and Triton mean. Every other package builds on these, and they import none."""
