"""Tests of the lowerings that change a kernel's entry or its launch."""
