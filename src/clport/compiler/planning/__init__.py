"""Makes the plan. Each module decides one thing, and `planner.py` puts the decisions together."""
