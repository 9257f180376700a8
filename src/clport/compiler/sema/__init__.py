"""Semantic analysis: functions, names, types and effects."""
