"""The lowerings, which read the plan and return edits."""
