"""Trees of kernels: settings, headers, shared shims and the hooks."""
