"""What kernels need and what stands between them and a target. Changes nothing."""
