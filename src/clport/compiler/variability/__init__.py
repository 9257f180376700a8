"""Templates: what differs among their builds, and dividing them on a condition."""
