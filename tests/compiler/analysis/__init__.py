"""Tests of what the analyses find, with no device."""
