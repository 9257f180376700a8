"""`clport run`: an OpenCL layer in `c/`, and the porter process that it asks. See `docs/run.md`."""
