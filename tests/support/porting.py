"""Ports that a test expects to succeed."""

import re

import clport
from clport.portfile import line_directives, stamp


def must_port(source, **settings):
    """`clport.rewrite`; a refusal fails the test with its diagnostics."""
    port = clport.rewrite(source, **settings)
    assert port.ok, "\n".join(map(str, port.diagnostics))
    return port


def as_in_place(port):
    """The text that a port has when it replaces its source: no `#line` names a file."""
    unsealed = re.sub(r"checksum \w{8}\)", "checksum --------)", line_directives.removed(port), count=1)
    return stamp.seal(unsealed)
