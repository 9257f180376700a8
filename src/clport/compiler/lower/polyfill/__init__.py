"""Polyfills for the built-ins and types that need no other lane."""
