"""pycparser checks the grammar, and Lark's own parser checks the driver of its tables."""

import functools
from itertools import groupby

import pycparser
from hypothesis import given, settings
from hypothesis import strategies as st
from pycparser import c_ast

from clport.syntax.parser import ParseError, run
from clport.syntax.terminals import Terminals
from clport.syntax.tokens import tokenize
from syntax.lark_driver import LarkDriver
from syntax.programs import programs
from syntax.reading import group, parsed, shape

_STEPS = {c_ast.PtrDecl: "*", c_ast.ArrayDecl: "[]", c_ast.FuncDecl: "()"}
_NAMES = {c_ast.ArrayRef: "subscript", c_ast.TernaryOp: "conditional", c_ast.InitList: "elements"}


def their_declaration(nodes):
    declarators = []
    for node in nodes:
        text, type_ = node.name or "", node.type
        while type(type_) in _STEPS:
            text, type_ = text + _STEPS[type(type_)], type_.type
        initializer = getattr(node, "init", None)
        declarators.append(f"{text}={their_shape(initializer)}" if initializer else text)
    words = ["struct", type_.type.name] if isinstance(type_.type, c_ast.Struct) else type_.type.names
    return group("declare", *getattr(node, "storage", []), *words, *filter(None, declarators))


def their_block(items):
    """pycparser makes a node of each declarator. Neighbours of one kind are one declaration here."""
    for is_declaration, nodes in groupby(items, lambda item: isinstance(item, c_ast.Decl | c_ast.Typedef)):
        if is_declaration:
            for _, together in groupby(nodes, type):
                yield their_declaration(list(together))
        else:
            yield from map(their_shape, nodes)


def their_shape(node):
    def all_of(name, *parts):
        return group(name, *map(their_shape, parts))

    match node:
        case None:
            return "_"
        case c_ast.ID():
            return node.name
        case c_ast.Constant():
            return node.value
        case c_ast.EmptyStatement():
            return ";"
        case c_ast.UnaryOp() | c_ast.BinaryOp() | c_ast.Assignment():
            return all_of(node.op, *node)
        case c_ast.ExprList():
            return functools.reduce(functools.partial(group, ","), map(their_shape, node.exprs))
        case c_ast.StructRef():
            return all_of(node.type, *node)
        case c_ast.FuncCall():
            return all_of("call", node.name, *(node.args or ()))
        case c_ast.Typename():
            return their_declaration([node])
        case c_ast.DeclList():
            return their_declaration(node.decls)
        case c_ast.Compound():
            return group("block", *their_block(node.block_items or ()))
        case c_ast.For():
            return all_of("for", node.init or c_ast.EmptyStatement(), node.cond, node.next, node.stmt)
        case c_ast.While() | c_ast.DoWhile():
            return all_of(
                "while" if isinstance(node, c_ast.While) else "do", None, node.cond, None, node.stmt
            )
        case c_ast.Return() | c_ast.Break():
            return all_of(type(node).__name__.lower(), getattr(node, "expr", None))
        case c_ast.Goto():
            return group("goto", node.name)
        case c_ast.Label():
            return all_of(f"{node.name}:", node.stmt)
    return all_of(_NAMES.get(type(node), type(node).__name__.lower()), *node)


@settings(deadline=None)
@given(programs)
def test_trees_have_pycparsers_shape(text):
    assert shape(parsed(text)[-1].body) == their_shape(pycparser.CParser().parse(text).ext[-1].body)


def we_accept(terminals):
    try:
        run(terminals)
    except ParseError:
        return False
    return True


@functools.cache
def lark_driver():
    return LarkDriver()


@settings(deadline=None)
@given(programs, st.data())
def test_lark_accepts_what_our_driver_accepts(text, data):
    original = Terminals(tokenize(text), set())
    pairs = list(zip(original.kinds, original.tokens, strict=True))
    places = st.integers(0, len(pairs) - 1)
    assert lark_driver().accepts(original)
    for _ in range(5):
        changed, at = pairs[:], data.draw(places)
        changed[at : at + data.draw(st.integers(0, 1))] = data.draw(
            st.lists(st.sampled_from(pairs), max_size=1)
        )
        original.kinds, original.tokens = map(list, zip(*changed, strict=True))
        assert we_accept(original) == lark_driver().accepts(original)
