"""Makes every work-item arrive at every exchange.

A work-item that would have left, by a branch not taken or a jump, stays instead with `clport_live`
cleared. It follows the others through the exchanges and skips everything else. The constructs become
the macros in `shims/control.cl.j2`, so the code keeps its shape, names and comments.

- `meetings.py` says which nodes all must reach, and `gotos.py` adds the labels.
- `statements.py` converts branches, loops and jumps, and guards what lies between.
- `expressions.py` takes exchanges out of the expressions that only live work-items may evaluate.
- `speculation.py` says what an idle work-item may evaluate anyway, which keeps the result small.
"""
