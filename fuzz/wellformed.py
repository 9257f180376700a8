"""Whether a tree is a program that compiles. The model cannot tell: it sees only the code that runs."""

from dataclasses import dataclass, replace

from . import tree as t


class _IllFormed(Exception):
    pass


@dataclass(frozen=True)
class _Name:
    const: bool = False
    array: bool = False
    typed: tuple[str, int] | None = None  # with its number of dimensions


@dataclass(frozen=True)
class _Context:
    names: dict[str, _Name]
    jumps: frozenset[t.Jump]
    returns_value: bool


def is_well_formed(kernel: t.Kernel) -> bool:
    try:
        _function(kernel.body, (), returns_value=False)
        for helper in kernel.helpers:
            _function(helper.body, helper.parameters + ("*p",) * helper.takes_pointer, helper.returns_value)
    except _IllFormed:
        return False
    return True


def _require(holds: bool) -> None:
    if not holds:
        raise _IllFormed


def _function(body: t.Block, parameters: tuple[str, ...], returns_value: bool) -> None:
    gotos = frozenset(t.Jump("goto", node.name) for node in body.walk() if isinstance(node, t.Label))
    _require(not returns_value or (bool(body.statements) and isinstance(body.statements[-1], t.Return)))
    _visit(body, _Context(dict.fromkeys(parameters, _Name()), gotos, returns_value))


def _visit(node: t.Node, context: _Context) -> None:
    match node:
        case t.Block(statements):
            declared = [d.name for s in statements if isinstance(s, t.Declare) for d in s.declarators]
            _require(len(declared) == len(set(declared)))
            context = replace(context, names=dict(context.names))
        case t.Loop():
            jumps = context.jumps | {t.Jump("break"), t.Jump("continue")}
            context = replace(context, names=dict(context.names), jumps=jumps)
            if node.start is not None:
                _visit(node.start, context)
        case t.Switch(cases=cases):
            _require(bool(cases))
            context = replace(context, jumps=context.jumps | {t.Jump("break")})
        case t.Declare(declarators, const):
            _require(bool(declarators))
            for declarator in declarators:
                typed = (declarator.type, len(declarator.shape)) if declarator.type else None
                context.names[declarator.name] = _Name(const, declarator.length > 0, typed)
                _visit(declarator, context)
            return
        case t.Jump():
            _require(node in context.jumps)
        case t.Return(value):
            _require((value is not None) == context.returns_value)
        case t.Var(name) | t.Element(name):
            _require(name in context.names and context.names[name].array == isinstance(node, t.Element))
            _require(not context.names[name].typed)
        case t.Fetch(name=name) | t.Refill(name=name):
            _require(name in context.names and context.names[name].typed == (node.type, len(node.subscripts)))
            _require(isinstance(node, t.Fetch) or not context.names[name].const)
        case t.FetchWindow(name=name) | t.Part(name=name) | t.SetPart(name=name):
            _require(name in context.names)  # the name gives the type
        case t.Assign(name) | t.Increment(name) | t.PassRound(name=name) | t.Call(pointee=str(name)):
            _require(context.names.get(name) == _Name(array=getattr(node, "index", None) is not None))
    for child in node.children():
        _visit(child, context)
