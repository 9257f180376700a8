"""The catalog lists every vendor built-in, attribute and extension that clport knows, as data."""
