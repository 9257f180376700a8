"""Whole trees of kernels: their settings, their files, and porting them together."""
