"""Text to syntax trees: tokens, the preprocessor and the parser. Knows no vendor."""
