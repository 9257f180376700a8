"""Infers the address space of each pointer that names none, as Hindley and Milner infer types.

Each such pointer has a *cell*, and the cells of two pointers are unified where one gets the other's value. A
function or a type is a *template* over the cells that its own text leaves open. Each use copies those,
and each combination of spaces that uses give them is an *instance*. Every build is read on its own.

- `cells.py` has the cells, and the shapes of the types that hold them.
- `templates.py` has what is recorded of one function, type or variable.
- `declarators.py` and `flows.py` record it, from declarations and from statements.
- `top_level.py` finds the templates of one build, and `instances.py` their instances.
- `hint.py` and `screen.py` spare most sources all that.
"""
