"""Times ports of kernels against ports by hand, on any OpenCL device."""
