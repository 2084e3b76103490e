"""A static checker for the Triton kernels and wrappers that PyTorch's Inductor writes."""
