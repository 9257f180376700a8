"""Tests of the tokenizer, the preprocessor and the parser."""
