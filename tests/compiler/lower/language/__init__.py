"""Tests of the ports of the language itself."""
