"""`clport run`: an OpenCL layer in `c/`, and the compile server that ports for it. See `docs/run.md`."""
