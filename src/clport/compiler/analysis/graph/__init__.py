"""The control-flow graph: basic blocks, dominance and loops."""
