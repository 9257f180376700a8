"""One rewrite a file, each returning edits. Their order is in `order.py`."""
