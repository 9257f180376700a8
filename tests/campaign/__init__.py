"""Tests of the kernel generator and the campaign in `fuzz`."""
