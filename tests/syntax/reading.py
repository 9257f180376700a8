"""Short ways to run the preprocessor and the parser, and to write a tree as one line."""

from clport.syntax import tree
from clport.syntax.parser import parse
from clport.syntax.preprocessor import Program
from clport.syntax.tokens import tokenize


def preprocess(text, name="main.cl", defines=None, folders=()):
    return Program(str(name), text, defines or {}, folders).preprocess({}).tokens


def spelled(tokens):
    return " ".join(token.text for token in tokens)


def parsed(text):
    return parse(preprocess(text), set())


def statements(body, parameters="int x, int y, int* p"):
    function = parse(tokenize(f"void k({parameters}) {{ {body} }}"), set())[0]
    return " ".join(map(shape, function.body.items))


def group(*words):
    return f"({' '.join(words)})"


def _declarator(node):
    steps = {"pointer": "*", "array": "[]", "function": "()"}
    text = (node.name.text if node.name else "") + "".join(steps[each.kind] for each in node.derivations)
    return f"{text}={shape(node.initializer)}" if node.initializer else text


def shape(node):
    """An S-expression. Parentheses leave no trace in it, and a missing part is `_`."""
    match node:
        case None:
            return "_"
        case tree.Name() | tree.Literal():
            return node.first.text
        case tree.Parenthesized():
            return shape(node.inner)
        case tree.ExpressionStatement():
            return shape(node.expression) if node.expression else ";"
        case tree.Declaration():
            return group("declare", *node.specifiers.words, *map(_declarator, node.declarators))
        case tree.Unary():
            mark = "p" if node.first is node.operand.first else ""
            return group(mark + node.operator, shape(node.operand))
        case tree.Binary() | tree.Assignment():
            return group(node.operator, *map(shape, node.children()))
        case tree.Member():
            return group("->" if node.through_pointer else ".", shape(node.base), node.name)
        case tree.Cast():
            return group("cast", shape(node.type), shape(node.operand))
        case tree.SizeOf():
            return group("sizeof", shape(node.operand))
        case tree.Loop():
            return group(node.keyword.text, *map(shape, (node.start, node.condition, node.step, node.body)))
        case tree.Jump():
            return group(node.keyword.text, node.label or shape(node.value))
        case tree.Label():
            return group(f"{node.keyword.text}:", *map(shape, (*node.values, node.statement)))
    return group(type(node).__name__.lower(), *map(shape, node.children()))
