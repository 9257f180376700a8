"""The workarounds for the quirks of NVIDIA's driver."""
