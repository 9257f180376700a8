"""The lowerings read the plan and return edits."""
