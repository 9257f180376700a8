"""Polyfills supply the missing built-ins and types that involve no other lane."""
