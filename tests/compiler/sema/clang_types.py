"""Compares the type of each expression with the one in clang's AST dump.

Clang gets the preprocessed source with a token on each line, so its lines identify an expression.
"""

import re
import subprocess
from collections import Counter

from clport.catalog import standard
from clport.compiler.sema import types as t
from clport.compiler.sema.body import Bodies
from clport.compiler.sema.places import whole_of
from clport.syntax import tree

_LOCATION = re.compile(r"(<stdin>|<scratch space>|<built-in>|[^\s<]+):(\d+):\d+|col:\d+")
_NODE = re.compile(r"[|` -]*(\w+) 0x\w+ ([^']*)(?:'([^']*)'(?::'([^']*)')?(.*))?")
_NOT_WRITTEN = ("ImplicitCastExpr", "ConstantExpr", "OpaqueValueExpr", "InitListExpr")
_SPELLINGS = {
    **{f"unsigned {name}": f"u{name}" for name in ("char", "short", "int", "long")},
    "signed char": "char",
    "size_t": "ulong",
    "uintptr_t": "ulong",
    "ptrdiff_t": "long",
    "intptr_t": "long",
}
_SPACES = ("__private", "__global", "__local", "__constant", "__generic")
_QUALIFIERS = (*_SPACES, "const", "volatile", "restrict", "__read_only", "__write_only", "__read_write")
_EXPRESSIONS = (
    *(tree.Name, tree.Literal, tree.Parenthesized, tree.Unary, tree.SizeOf, tree.Binary, tree.Assignment),
    *(tree.Conditional, tree.Cast, tree.Subscript, tree.Member, tree.Call, tree.StatementExpression),
)


class Clang:
    def __init__(self, clang, folder, declarations=""):
        """Compiles the header once. The dump leaves out what comes from it."""
        header, compiled = folder / "header.h", folder / "header.pch"
        header.write_text(f"#include <opencl-c.h>\n{declarations}")
        command = [clang, "-x", "cl", "-target", "spir64", "-w", "-cl-std=CL2.0", "-cl-no-stdinc"]
        subprocess.run([*command, "-S", "-Xclang", "-emit-pch", "-o", compiled, header], check=True)
        self._checking = [*command, "-include-pch", compiled, "-fsyntax-only", "-"]
        self._dumping = [*self._checking, "-Xclang", "-ast-dump", "-fno-color-diagnostics"]
        self.counts = Counter()
        self.differences = []
        self.errors = ""

    def accepts(self, text):
        return subprocess.run(self._checking, input=text, capture_output=True, text=True).returncode == 0

    def compare(self, unit):
        """Returns whether clang accepts the unit, which must have one configuration."""
        [configuration] = unit.configurations
        bodies = Bodies(unit)
        nodes = [each for function in unit.functions for each in _expressions(bodies.of(function))]
        lines = {token: index for index, token in enumerate(configuration.tokens, 1)}
        texts = [token.text.replace("\n", " ") for token in lines]
        for body, node in nodes:
            if _has_other_range(body, node):
                texts[lines[node.first] - 1] = "(" + texts[lines[node.first] - 1]
                texts[lines[node.last] - 1] += ")"
        done = subprocess.run(self._dumping, input="\n".join(texts), capture_output=True, text=True)
        self.errors = done.stderr
        self.counts["refused" if done.returncode else "accepted"] += 1
        if done.returncode:
            return False
        expected = _read_dump(done.stdout)
        for body, node in nodes:
            first, last = lines[node.first], lines[node.last]
            qualified = body.types.qualified(node)
            if _lacks_space(body, node):
                self.counts["types alone"] += 1
                qualified = t.Qualified(qualified.type)
            ours, theirs = _ours(qualified), expected.get((first, last))
            self.counts["expressions"] += 1
            self.counts["unknown"] += "unknown" in ours or "?" in ours
            if ours != theirs:
                self.differences.append(f"{' '.join(texts[first - 1 : last])[:200]}: {ours}, not {theirs}")
        return True


def _expressions(body):
    """All that the dump has, evaluated or not. It lacks arrays' lengths, and functions have no type here."""
    nodes = list(tree.walk(body.definition))
    left_out = set()
    for node in nodes:
        if isinstance(node, tree.SizeOf):
            nodes += tree.walk(node.operand)
        elif isinstance(node, tree.Label):
            nodes += (part for value in node.values for part in tree.walk(value))
        elif isinstance(node, tree.Call):
            left_out.update(tree.walk(node.callee))
        elif _is_splat(body, node):
            left_out.add(node.operand)
    return [(body, node) for node in nodes if isinstance(node, _EXPRESSIONS) and node not in left_out]


def _is_splat(body, node):
    """In `(float4)(x)`, clang takes the second parentheses for a part of the cast."""
    is_cast = isinstance(node, tree.Cast) and isinstance(node.operand, tree.Parenthesized)
    return is_cast and isinstance(body.types.of(node), t.Vector)


def _has_other_range(body, node):
    """Such an expression gets parentheses. A header's macro is shown where the header spells it."""
    if isinstance(node, tree.Call):
        return node.first.text.startswith(("as_", "to_"))
    return _is_splat(body, node) or (isinstance(node, tree.Name) and standard.constant_type(node.text))


def _lacks_space(body, node):
    """The dump gives none to a sampler, a compound literal, or a vector's component after `->`."""
    if body.types.of(node) == t.NAMED["sampler_t"]:
        return True
    whole = whole_of(node, body.types)
    if isinstance(whole, tree.Member):
        return isinstance(body.types.pointer(whole.base).target, t.Vector)
    return isinstance(whole, tree.Cast) and body.types.space_of(whole)


def _ours(qualified):
    words = {name.lower() for name, flag in t.Qualifier.__members__.items() if flag & qualified.qualifiers}
    return _described(
        _spelled(qualified.type), {*words, f"__{qualified.space.value}"} if qualified.space else ()
    )


def _spelled(type_):
    match type_:
        case t.Pointer():
            return f"pointer to {_ours(t.Qualified(type_.target, type_.space, type_.qualifiers))}"
        case t.Array():
            return f"array of {'?' if type_.length is None else type_.length} {_spelled(type_.element)}"
    return _SPELLINGS.get(repr(type_), repr(type_).strip())


def _described(spelling, qualifiers):
    return " ".join([*sorted(each for each in qualifiers if each in _QUALIFIERS[:7]), spelling])


def _read_dump(dump):
    """Returns each expression's type, by its lines. A location is printed as it differs from the last."""
    found, typedefs = {}, {}
    file = line = None
    for match in filter(None, map(_NODE.match, dump.splitlines())):
        kind, head, written, desugared, rest = match.groups()
        places = []
        for name, number in _LOCATION.findall(head):
            file, line = name if name not in ("", "line") else file, int(number or line)
            places.append(line if file == "<stdin>" else None)
        if kind == "TypedefDecl" and written:
            typedefs[head.split()[-1]] = _parsed(desugared or written, typedefs, head.split()[-1])
        elif (
            kind.endswith(("Expr", "Operator", "Literal")) and kind not in _NOT_WRITTEN and places and written
        ):
            spelling, qualifiers = _parsed(desugared or written, typedefs)
            is_object = rest.startswith(" lvalue") and not qualifiers.isdisjoint(_SPACES)
            found.setdefault((places[0], places[-1]), _described(spelling, qualifiers if is_object else ()))
    return found


def _parsed(text, typedefs, own_name=""):
    """Returns the spelling and the qualifiers of a type as clang prints it."""
    text = re.sub(r"(struct|union|enum) (?:\w+::)*\((?:unnamed|anonymous)[^)]*\)", r"\1", text)
    width = re.search(r"__attribute__\(\(ext_vector_type\((\d+)\)\)\)", text)
    base, declarator = re.match(r"([\w ]*)(.*)", text.replace(width[0], "") if width else text).groups()
    qualifiers = {word for word in base.split() if word in _QUALIFIERS}
    name = " ".join(word for word in base.split() if word not in qualifiers)
    # An anonymous structure is printed by the name of its typedef.
    spelling, inherited = (
        ("struct", ()) if name == own_name else typedefs.get(name, (_SPELLINGS.get(name, name), ()))
    )
    return _derived(spelling + (width[1] if width else ""), qualifiers.union(inherited), declarator.strip())


def _derived(spelling, qualifiers, declarator):
    if pointer := re.match(r"\*([\w ]*)(.*)", declarator):
        return _derived(f"pointer to {_described(spelling, qualifiers)}", set(pointer[1].split()), pointer[2])
    if array := re.fullmatch(r"(.*)\[(\d*)\]", declarator):
        return _derived(f"array of {array[2]} {spelling}", qualifiers, array[1].strip())
    if group := re.fullmatch(r"\((\*[^()]*)\)", declarator):
        return _derived(spelling, qualifiers, group[1])
    return spelling, qualifiers
