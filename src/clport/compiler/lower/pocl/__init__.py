"""Works around PoCL 3's quirks, with a module for each."""
