"""`clport verify`. Drivers start slowly, so each fixture verifies a whole folder in one run."""
