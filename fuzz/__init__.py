"""Differential testing with random kernels; docs/campaign.md describes it."""
