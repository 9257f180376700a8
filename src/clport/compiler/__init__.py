"""The compiler. `pipeline.py` takes a source through its stages."""
