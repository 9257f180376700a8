"""Ports that a test expects to succeed."""

import clport


def must_port(source, **settings):
    """`clport.rewrite`; a refusal fails the test with its diagnostics."""
    port = clport.rewrite(source, **settings)
    assert port.ok, "\n".join(map(str, port.diagnostics))
    return port
