"""Predication: makes every work-item arrive at every convergent operation.

A work-item that would have left, by a branch not taken or a jump, stays instead with `clport_live`
cleared. It follows the others through the exchanges and skips everything else. The constructs become
the macros in `shims/common/control.cl.j2`, so the code keeps its shape, names and comments.

- `setting.py` and `convergent_ops.py` say which nodes all must reach, and `gotos.py` adds the labels.
- `functions.py` starts on a function, and `flow.py` tracks which jumps have become flags.
- `statements.py` walks the blocks. It calls on `branches.py`, `loops.py` and `full_expressions.py`, and
  on `plain.py` to guard what lies between.
- `redeclarations.py` keeps variables that a `goto` jumps back over, and `labels.py` names new labels.
- `expressions.py` takes exchanges out of the expressions that only active work-items may evaluate.
- `speculation.py` says what an inactive work-item may evaluate anyway, which keeps the result small.
- `speculated_runs.py` and `lifting.py` predicate statements from outside, so that macros stay whole.
- `inactive_lanes.py` lets a lane that skips a shuffle still supply its value, and `held_writes.py`
  lets it make the assignments that lead there.
- `lowering.py` emits the result, which the plan holds.
"""
