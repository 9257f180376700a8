"""Tests of predication."""
