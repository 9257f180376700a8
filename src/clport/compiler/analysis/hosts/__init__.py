"""What a template leaves to the host's macros, and what the analyses assume of them."""
