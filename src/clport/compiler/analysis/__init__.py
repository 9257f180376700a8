"""Control flow, values, uniformity and dependence. These read the source, and never edit it."""
