"""Turns preprocessed tokens into the grammar's terminals.

C needs to know which names are types. In a template the host defines some of them, so a name that is
declared nowhere is judged by its neighbours: `T x`, `(T *)`, `VECTOR(T, 4) x`, `FUNC(f)(x)`.
"""

from __future__ import annotations

from clport.syntax import limits
from clport.syntax.conditions import PRECEDENCE
from clport.syntax.language import KEYWORDS, PRIMITIVES, QUALIFIERS, TYPE_NAMES
from clport.syntax.source import LimitError
from clport.syntax.tokens import CHARACTER, NAME, NUMBER, PRAGMA, STRING, Token, closing

_FIXED = {
    **dict.fromkeys(PRECEDENCE, "OPERATOR"),
    **{text: text for text in (*KEYWORDS, *"()[]{},;:?=.*&+-^", "...")},
    **dict.fromkeys(["*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|="], "COMPOUND_ASSIGNMENT"),
    **dict.fromkeys(("sizeof", "vec_step", "__alignof__", "__alignof", "_Alignof"), "SIZEOF"),
    **dict.fromkeys(PRIMITIVES, "PRIMITIVE"),
    **dict.fromkeys(QUALIFIERS, "QUALIFIER"),
    "!": "PREFIX",
    "~": "PREFIX",
    "++": "STEP",
    "--": "STEP",
    "->": "MEMBER",
    "struct": "RECORD",
    "union": "RECORD",
}
_LITERALS = {NUMBER: "CONSTANT", CHARACTER: "CONSTANT", STRING: "STRING"}
ANNOTATIONS = frozenset({"__attribute__", "__attribute", "_Pragma", "_Alignas", "__declspec"})
TYPEOF = frozenset({"typeof", "__typeof", "__typeof__"})
ASM = frozenset({"asm", "__asm", "__asm__"})
_STATEMENT_STARTS = frozenset({"", ";", "{", "}"})
_ENDS_OPERAND = frozenset({"NAME", "CONSTANT", "]", "if", "while", "switch", "for", "SIZEOF"})


class Folded(Token):
    """Several tokens that the grammar sees as one."""

    __slots__ = ("parts",)

    def __init__(self, parts: list[Token], text: str = "") -> None:
        first = parts[0]
        super().__init__(NAME, text or "".join(p.text for p in parts), first.start, first.end, first.spaced)
        self.invocation, self.index = first.invocation, first.index
        self.parts = parts


def final(token: Token) -> Token:
    return token.parts[-1] if isinstance(token, Folded) else token


def without_annotations(tokens: list[Token]) -> tuple[list[Token], dict[Token, Token]]:
    """Drops attributes and pragmas. Also gives, for a token that follows some, where they begin."""
    kept: list[Token] = []
    leads: dict[Token, Token] = {}
    lead: Token | None = None
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token.text in ANNOTATIONS and index + 1 < len(tokens) and tokens[index + 1].text == "(":
            lead, index = lead or token, closing(tokens, index + 1)
        elif token.kind == PRAGMA or token.text == "__extension__":
            lead = lead or token
        else:
            if lead:
                leads[token], lead = lead, None
            kept.append(token)
        index += 1
    return kept, leads


class Terminals:
    """`kinds[i]` is the terminal of `tokens[i]`."""

    def __init__(self, tokens: list[Token], typedefs: set[str]) -> None:
        self.kinds: list[str] = []
        self.tokens: list[Token] = []
        self._typedefs = typedefs
        self._declared: dict[str, int] = {}
        """Variables in scope, with the brace depth that declares each."""
        self._input, self.leads = without_annotations(tokens)
        self._texts = [token.text for token in self._input] + [""] * 4
        self._brackets: list[str] = []
        self._has_type = False
        self._typedef_depth: int | None = None
        self._classify()

    def _classify(self) -> None:
        index = 0
        while index < len(self._input):
            token = self._input[index]
            end = index
            kind = _FIXED.get(token.text)
            if kind is None:
                if token.kind == NAME:
                    kind, end = self._word(index)
                    if end > index or kind == "for":
                        lead = self.leads.get(token)
                        token = Folded(self._input[index : end + 1], "for" if kind == "for" else "")
                        if lead:
                            self.leads[token] = lead
                else:
                    kind = _LITERALS.get(token.kind, "?unknown")
            self._track(kind, token)
            self.kinds.append(kind)
            self.tokens.append(token)
            index = end + 1

    def _track(self, kind: str, token: Token) -> None:
        if kind in ("QUALIFIER", "*"):
            if token.text == "typedef":
                self._typedef_depth = len(self._brackets)
            return
        had_type = self._has_type
        self._has_type = kind in ("TYPE_NAME", "PRIMITIVE")
        if kind == "NAME":
            if self.kinds and self.kinds[-1] in ("RECORD", "enum"):
                self._has_type = True
            elif self._typedef_depth == len(self._brackets):
                self._typedefs.add(token.text)
            elif had_type and "record" not in self._brackets:
                self._declared.setdefault(token.text, self._brackets.count("{"))
        elif kind in ("(", "[", "{"):
            is_record = kind == "{" and (had_type or self.kinds[-1:] in (["RECORD"], ["enum"]))
            self._brackets.append("record" if is_record else kind)
            if len(self._brackets) > limits.BRACKET_NESTING:
                raise LimitError(f"brackets nest deeper than {limits.BRACKET_NESTING}", token.shown_at)
        elif kind in (")", "]", "}") and self._brackets:
            closed = self._brackets.pop()
            self._has_type = closed == "record"
            if closed == "{":
                depth = self._brackets.count("{")
                self._declared = {name: at for name, at in self._declared.items() if 0 < depth >= at}
        elif kind == ";" and self._typedef_depth == len(self._brackets):
            self._typedef_depth = None

    def _word(self, index: int) -> tuple[str, int]:
        """The terminal that starts at `index`, and the index of its last token."""
        texts = self._texts
        text = texts[index]
        previous = self.kinds[-1] if self.kinds else ""
        if previous in (".", "MEMBER", "goto", "RECORD", "enum"):
            return "NAME", index
        end = closing(self._input, index + 1) if texts[index + 1] == "(" else index
        if self._has_type:
            names_function = end > index and (texts[end + 1] == "(" or self._is_name(end + 1))
            if self._is_name(end + 1) and not self._brackets:
                return "QUALIFIER", end  # `float INLINE f(...)`
            return "NAME", end if names_function else index
        if text in self._declared:
            return "NAME", index
        if text in TYPE_NAMES or text in self._typedefs:
            return "TYPE_NAME", index
        if text in TYPEOF:
            return "TYPE_NAME", end
        if text in ASM:
            opening = next((i for i in range(index, index + 4) if texts[i] == "("), None)
            return ("ASSEMBLY", closing(self._input, opening)) if opening else ("NAME", index)
        return self._undeclared(index, end, previous)

    def _undeclared(self, index: int, end: int, previous: str) -> tuple[str, int]:
        texts = self._texts
        after = texts[end + 1]
        in_head = self._brackets == ["("]
        if end > index and texts[index + 2 : end].count(";") == 2 and "{" not in texts[index + 2 : end]:
            return "for", index  # `unroll_for (a; b; c)`
        if end > index and after == "(" and previous != "(":
            return "NAME", end
        if in_head and previous in ("(", ",") and after in (",", ")") and self._in_parameters():
            return "HOST_PARAMETERS", end
        if self._is_name(end + 1) or _FIXED.get(after) in ("QUALIFIER", "PRIMITIVE", "RECORD"):
            return ("QUALIFIER" if self._type_follows(end + 1) else "TYPE_NAME"), end
        if previous == "QUALIFIER" and after in ("*", ")", "(", ","):
            return "TYPE_NAME", end
        if after == "*":
            rest = end + 1
            while texts[rest] == "*" or texts[rest] in QUALIFIERS:
                rest += 1
            declares = self._is_name(rest) and texts[rest + 1] in ("=", ";", ",", "[", ")", "(")
            starts = previous in _STATEMENT_STARTS or (in_head and self._in_parameters())
            if texts[rest] == ")" or (declares and starts):
                return "TYPE_NAME", end
        if previous == "(" and after == ")" and self._is_cast(end + 2):
            return "TYPE_NAME", end
        return "NAME", end if end > index and after == "(" else index

    def _is_name(self, index: int) -> bool:
        return (
            index < len(self._input) and self._input[index].kind == NAME and self._texts[index] not in _FIXED
        )

    def _in_parameters(self) -> bool:
        return "=" not in self.kinds and "[" not in self.kinds[-2:]

    def _type_follows(self, index: int) -> bool:
        """Whether a declaration that has reached `index` has its type still to come."""
        texts = self._texts
        while texts[index] in QUALIFIERS:
            index += 1
        text = texts[index]
        if _FIXED.get(text) in ("PRIMITIVE", "RECORD") or text in TYPE_NAMES or text in self._typedefs:
            return True
        if not self._is_name(index):
            return False
        end = closing(self._input, index + 1) if texts[index + 1] == "(" else index
        return self._is_name(end + 1) or texts[end + 1] == "*" or texts[end + 1] in QUALIFIERS

    def _is_cast(self, operand: int) -> bool:
        before = self.kinds[-2] if len(self.kinds) > 1 else ""
        if before in _ENDS_OPERAND or operand >= len(self._input):
            return False
        token = self._input[operand]
        starts_operand = token.text in ("(", "~", "!", "sizeof") or (token.text == "{" and before != ")")
        return starts_operand or token.kind in _LITERALS or self._is_name(operand)
