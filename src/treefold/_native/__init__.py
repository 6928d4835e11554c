"""Native code: kernels, and the vector instructions that they use."""
