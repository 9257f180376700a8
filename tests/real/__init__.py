"""Tests on other projects' kernels, unedited."""
