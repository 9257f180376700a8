"""Reports what kernels need and what keeps them from a target. It changes no file."""
