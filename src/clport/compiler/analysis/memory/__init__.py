"""The dependence analysis, and the barrier insertion that rests on it."""
