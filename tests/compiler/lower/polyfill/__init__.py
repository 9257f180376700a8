"""Tests of the polyfills."""
