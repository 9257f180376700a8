"""Whether a tree is a program that compiles. The model cannot tell: it sees only the code that runs."""

from dataclasses import dataclass, replace

from . import memory_tree as m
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
    kernel: t.Kernel


def is_well_formed(kernel: t.Kernel) -> bool:
    try:
        _function(kernel, kernel.body, {}, returns_value=False)
        for helper in kernel.helpers:
            words = helper.parameters + ("*p",) * helper.takes_pointer + ("shared",) * bool(helper.space)
            names = dict.fromkeys(words, _Name()) | (_members(kernel, helper.record) if helper.record else {})
            _function(kernel, helper.body, names, helper.returns_value)
    except _IllFormed:
        return False
    return True


def _require(holds: bool) -> None:
    if not holds:
        raise _IllFormed


def _members(kernel: t.Kernel, prefix: str) -> dict[str, _Name]:
    return {prefix + member.name: _Name(member.const, member.length > 0) for member in kernel.members}


def _has_value(node: t.Expression | None, kernel: t.Kernel) -> bool:
    if isinstance(node, t.Call):
        return any(helper.name == node.name and helper.returns_value for helper in kernel.helpers)
    return node is not None


def _function(kernel: t.Kernel, body: t.Block, parameters: dict[str, _Name], returns_value: bool) -> None:
    gotos = frozenset(t.Jump("goto", node.name) for node in body.walk() if isinstance(node, t.Label))
    _require(not returns_value or (bool(body.statements) and isinstance(body.statements[-1], t.Return)))
    _visit(body, _Context(parameters, gotos, returns_value, kernel))


def _visit(node: t.Node, context: _Context) -> None:
    match node:
        case t.Block(statements):
            declared = [d.name for s in statements if isinstance(s, t.Declare) for d in s.declarators]
            declared += [s.name for s in statements if isinstance(s, t.DeclareRecord | t.CopyRecord)]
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
        case t.DeclareRecord():
            for prefix in node.prefixes:
                context.names.update(_members(context.kernel, prefix))
        case t.CopyRecord(name):
            context.names.update(_members(context.kernel, f"{name}."))
        case t.RecordValue(prefixes):
            _require(all(prefix + context.kernel.members[0].name in context.names for prefix in prefixes))
        case m.DeclarePointer(name):
            context.names[name] = _Name()
        case m.Named(name=name):
            _require(name in context.names)
        case m.AddressOf(variable):
            _require(isinstance(variable, t.Var | t.Element) and variable.name in context.names)
            _require(not context.names[variable.name].const)
        case t.IdleShuffle(operand):
            _require(
                isinstance(operand, t.Var | m.Read) or isinstance(getattr(operand, "index", None), t.Const)
            )
        case t.StatementExpression(t.Block(statements)):
            _require(bool(statements) and isinstance(statements[-1], t.Yield))
        case t.Jump():
            _require(node in context.jumps)
        case t.Return(value):
            _require(_has_value(value, context.kernel) == context.returns_value)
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
