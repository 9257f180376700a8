"""Makes every work-item arrive at every exchange.

A work-item that would have left, by a branch not taken or a jump, stays instead with `clport_live`
cleared. It follows the others through the exchanges and skips everything else. The constructs become
the macros in `shims/control.cl.j2`, so the code keeps its shape, names and comments.

- `meetings.py` says which nodes all must reach, and `gotos.py` adds the labels.
- `functions.py` starts the conversion, and `flow.py` tracks which jumps have become flags.
- `statements.py` walks the blocks. It calls on `branches.py`, `loops.py` and `full_expressions.py`, and
  on `plain.py` to guard what lies between.
- `expressions.py` takes exchanges out of the expressions that only live work-items may evaluate.
- `rehearsal.py` and `lifting.py` convert statements from the outside, so that their macros stay whole.
- `enclosing.py`, `joins.py`, `peeling.py` and `comparisons.py` avoid the shapes that PoCL miscompiles.
  `choices.py` finds the uniform branches for them.
- `idle_lanes.py` lets a lane that skips a shuffle still supply its value.
- `speculation.py` says what an idle work-item may evaluate anyway, which keeps the result small.
"""
