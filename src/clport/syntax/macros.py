"""Macro definitions and their expansion.

Pending tokens wait on a stack. Expanding a macro pushes the macro itself and then its replacement,
and the macro stays disabled until it is popped again. A name read while its macro is disabled turns
inert for good, which is why expansion ends.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, Protocol

from clport.base import limits
from clport.base.caching import cached_property
from clport.base.source import LimitError, SourceError
from clport.syntax.lines import Line
from clport.syntax.tokens import (
    CHARACTER,
    NAME,
    NUMBER,
    OTHER,
    STRING,
    Invocation,
    Token,
    closing,
    new_token,
    tokenize,
)

SPECIAL_MACROS = ("__LINE__", "__FILE__", "__COUNTER__")


class Macro:
    def __init__(self, name: str, line: Line) -> None:
        self.name = name
        self.line = line
        self.parameters: dict[str, int] | None = None
        self.variadic = False
        self.disabled = False

    @cached_property
    def body(self) -> list[Token]:
        """Also reads the parameters."""
        tokens = self.line.tokens
        if len(tokens) < 2 or tokens[1].text != "(" or tokens[1].spaced:
            return tokens[1:]
        texts = [token.text for token in tokens]
        if ")" not in texts:
            raise SourceError(f"the parameters of `{self.name}` are never closed", tokens[1].start)
        names = [text for text in texts[2 : texts.index(")")] if text != ","]
        self.variadic = names[-1:] == ["..."]
        if self.variadic:
            anonymous = texts[texts.index(")") - 2] in ("(", ",")
            names[-1:] = ["__VA_ARGS__"] if anonymous else []
        self.parameters = {name: index for index, name in enumerate(names)}
        if len(self.parameters) < len(names):
            raise SourceError(f"`{self.name}` names a parameter twice", tokens[1].start)
        return tokens[texts.index(")") + 1 :]

    @cached_property
    def words(self) -> set[str]:
        return {token.text for token in self.body}

    @cached_property
    def has_operators(self) -> bool:
        body = self.body
        if body and "##" in (body[0].text, body[-1].text):
            raise SourceError(f"`##` cannot begin or end the macro `{self.name}`", body[0].start)
        return "#" in self.words or "##" in self.words or self.has_options

    @cached_property
    def has_options(self) -> bool:
        return "__VA_OPT__" in self.words and self.variadic

    @cached_property
    def pieces(self) -> list[tuple[list[Token], int, bool]]:
        """The body as runs of plain tokens, each with the parameter after it (or -1) and its spacing."""
        body, parameters = self.body, self.parameters or {}
        pieces, start = [], 0
        for position, token in enumerate(body):
            if token.text in parameters:
                pieces.append((body[start:position], parameters[token.text], token.form.spaced))
                start = position + 1
        return [*pieces, (body[start:], -1, False)]

    @cached_property
    def mentions(self) -> Counter[int]:
        """How often the body has each parameter."""
        return Counter([index for _, index, _ in self.pieces[:-1]])


Stack = list[Token | Macro]


class Precedent(NamedTuple):
    """An expansion that holds in any configuration where the words in it mean the same."""

    use: Invocation
    length: int
    """How many tokens it takes after the macro's name."""
    words: set[str]
    meanings: list[Macro | None]
    used: dict[Macro, None]
    cost: int


class Expander:
    def __init__(
        self, budget: int, special: Callable[[Token, int], Token], guess: Callable[[str, str], str]
    ) -> None:
        self._guess = guess
        self.macros: dict[str, Macro] = {}
        self.used: dict[Macro, None] = {}
        self.invocation: Invocation | None = None
        self._budget = budget
        self._cost = 0
        self._in_use: dict[Macro, None] = {}
        """What the latest use took from the budget, and the macros that took part in it."""
        self._floor = 0
        """What `_budget` may fall to during the current use."""
        self._in_condition = False
        self._entered: list[Macro] = []
        self._special = special
        self._depth = 0

    def expand_use(self, use: Invocation, name: Token, following: Following) -> list[Token]:
        """Expands a macro's name in the code, with whatever it takes from `following`."""
        self.invocation = use
        self._floor = max(self._budget - limits.INVOCATION_TOKENS, 0)
        budget, self._in_use = self._budget, {}
        expanded = self._drain([name], following)
        self.invocation, self._cost = None, budget - self._budget
        return expanded

    def precedent(self, use: Invocation, written: list[Token]) -> Precedent | None:
        """Of the latest use. None if it pastes or counts, since it then depends on more than its words."""
        words = {token.text for token in written}
        for macro in self._in_use:
            words |= macro.words
        if "##" in words or not words.isdisjoint(SPECIAL_MACROS):
            return None
        meanings = list(map(self.macros.get, words))
        return Precedent(use, len(written) - 1, words, meanings, self._in_use, self._cost)

    def follow(self, precedent: Precedent) -> bool:
        """Accounts for the use as if it had been expanded again, if that would give the same."""
        if precedent.cost > self._budget or list(map(self.macros.get, precedent.words)) != precedent.meanings:
            return False
        self._budget -= precedent.cost
        self.used.update(precedent.used)
        return True

    def expand_directive(self, tokens: list[Token]) -> list[Token]:
        """Leaves the operand of `defined` alone, also where a macro supplies that word."""
        if self.invocation is None:
            self._floor = max(self._budget - limits.INVOCATION_TOKENS, 0)
        self._in_condition = True
        try:
            return self._expand(tokens)
        finally:
            # After an error in an `#elif` that is never reached, expansion goes on.
            self._in_condition, self._depth = False, 0
            for macro in self._entered:
                macro.disabled = False
            self._entered.clear()

    def _expand(self, tokens: list[Token]) -> list[Token]:
        """Expands `tokens` with nothing after them, as an argument or a condition is."""
        macros = self.macros
        for token in tokens:
            if token.text in macros:
                break
        else:
            return tokens
        self._depth += 1
        if self._depth > limits.MACRO_NESTING:
            raise LimitError(f"macro calls nest deeper than {limits.MACRO_NESTING}", self._site(tokens[0]))
        expanded = self._drain(list(reversed(tokens)), None)
        self._depth -= 1
        return expanded

    def _drain(self, stack: Stack, following: Following | None) -> list[Token]:
        """Expands all of `stack`. A call that it leaves unfinished reads on from `following`."""
        macros = self.macros
        out: list[Token] = []
        owed_space = False
        while stack:
            token = stack.pop()
            if type(token) is not Token:
                token.disabled = False  # type: ignore[union-attr]
                continue
            if owed_space:
                token, owed_space = token.copy(True), False
            if token.text not in macros or token.form.inert:
                out.append(token)
            elif (macro := macros[token.text]).disabled or (self._in_condition and _awaits_operand(out)):
                out.append(_made_inert(token))
            elif (replacement := self._replace(token, macro, stack, following)) is None:
                out.append(token)
            elif replacement and macros.keys().isdisjoint([each.text for each in replacement]):
                out += replacement  # nothing for a second scan to find
            elif replacement:
                macro.disabled = True
                if self._in_condition:
                    self._entered.append(macro)
                stack.append(macro)
                stack += reversed(replacement)
            else:
                owed_space = token.spaced
        return out

    def _site(self, token: Token) -> int:
        return self.invocation.start if self.invocation else token.start

    def _spend(self, tokens: int, at: Token) -> None:
        self._budget -= tokens
        if self._budget < self._floor:
            raise LimitError("macros expand to too many tokens", self._site(at))

    def _replace(
        self, name: Token, macro: Macro, stack: Stack, following: Following | None
    ) -> list[Token] | None:
        body = macro.body
        if macro.parameters is None:
            if not body and macro.name in SPECIAL_MACROS:
                body = [self._special(name, self._line_site(name))]
            tokens = self._substitute(name, macro, []) if macro.has_operators else body[:]
        else:
            arguments = self._arguments(name, macro, stack, following)
            if arguments is None:
                return None
            substitute = self._substitute if macro.has_operators else self._fill
            tokens = substitute(name, macro, arguments)
        self.used[macro] = None
        if self.invocation:
            self.invocation.macros.add(macro.line.start)
            self._in_use[macro] = None
        self._spend(len(body) + 1, name)
        form = name.form
        if len(tokens) == 1 and macro.parameters is None:
            tokens[0] = tokens[0].copy(form.spaced, form.alias or macro.name)
        elif tokens and tokens[0].form.spaced != form.spaced:
            tokens[0] = tokens[0].copy(name.spaced)
        return tokens

    def _line_site(self, name: Token) -> int:
        """As in clang, `__LINE__` in a macro's body gives the line where the use ends."""
        use = self.invocation
        return name.start if use is None or use.start <= name.start < use.end else use.end - 1

    def _arguments(
        self, name: Token, macro: Macro, stack: Stack, following: Following | None
    ) -> list[list[Token]] | None:
        """None where no `(` follows, so that the name is an ordinary one."""
        while stack and isinstance(stack[-1], Macro):
            stack[-1].disabled = False
            stack.pop()
        if stack:
            if not isinstance(stack[-1], Token) or stack[-1].text != "(":
                return None
        elif following is None or not following.opens_call():
            return None
        assert macro.parameters is not None
        wanted = len(macro.parameters)
        current: list[Token] = []
        arguments = [current]
        depth = 0
        while True:
            token = stack.pop() if stack else following.take() if following else None
            if type(token) is not Token:
                if token is None:
                    raise SourceError(f"the call of `{macro.name}` is never closed", self._site(name))
                token.disabled = False  # type: ignore[union-attr]
                continue
            text = token.text
            if text == "(":
                depth += 1
                if depth == 1:
                    continue
            elif text == ")":
                depth -= 1
                if not depth:
                    break
            elif text == ",":
                if depth == 1 and not (macro.variadic and len(arguments) == wanted):
                    current = []
                    arguments.append(current)
                    continue
            elif text in self.macros and self.macros[text].disabled:
                token = _made_inert(token)
            current.append(token)
        self._spend(sum(map(len, arguments)), name)
        if macro.variadic and len(arguments) == wanted - 1:
            arguments.append([])
        if len(arguments) != wanted and (wanted or arguments != [[]]):
            message = f"`{macro.name}` takes {wanted} arguments, but is given {len(arguments)}"
            raise SourceError(message, self._site(name))
        return arguments

    def _fill(self, name: Token, macro: Macro, arguments: list[list[Token]]) -> list[Token]:
        """`_substitute` for the usual macro, which neither pastes nor stringizes."""
        expanded: dict[int, list[Token]] = {-1: []}
        for index, times in macro.mentions.items():
            expanded[index] = self._expand(arguments[index])
            self._spend(times * len(expanded[index]), name)
        respaced: dict[int, Token] = {}
        out: list[Token] = []
        owed_space = False
        for plain, index, spaced in macro.pieces:
            part = expanded[index]
            if plain:
                out += [plain[0].copy(True), *plain[1:]] if owed_space else plain
                owed_space = False
            spaced |= owed_space
            owed_space = spaced and not part
            if part:
                out += part
                if part[0].form.spaced != spaced:
                    if index not in respaced:
                        respaced[index] = part[0].copy(spaced)
                    out[-len(part)] = respaced[index]
        return out

    def _substitute(self, name: Token, macro: Macro, arguments: list[list[Token]]) -> list[Token]:
        parameters = macro.parameters or {}
        body = macro.body
        expanded: dict[int, list[Token]] = {}
        if macro.has_options:
            rest = expanded[len(arguments) - 1] = self._expand(arguments[-1])
            body = _with_options(body, bool(rest), list(parameters)[-1])
        out: list[Token] = []
        pasting = stringizing = left_is_empty = False
        for position, token in enumerate(body):
            index = parameters.get(token.text)
            if token.text == "##":
                pasting = True
                continue
            after = body[position + 1].text if position + 1 < len(body) else ""
            if token.text == "#" and after in parameters:
                stringizing = True
                continue
            if index is None:
                part = [token]
            elif stringizing:
                part, token, stringizing = [_stringize(arguments[index], token)], body[position - 1], False
                self._spend(len(part[0].text), name)
            elif pasting or after == "##":
                part = arguments[index]
            else:
                if index not in expanded:
                    expanded[index] = self._expand(arguments[index])
                part = expanded[index]
            self._spend(len(part), name)
            if pasting and out and not left_is_empty:
                if macro.variadic and index == len(parameters) - 1 and out[-1].text == ",":
                    out[-1:] = [out[-1], *part] if part else []  # GNU's `, ## __VA_ARGS__`
                    left_is_empty = not part
                elif part:
                    out[-1:] = [*self._paste(out[-1], part[0]), *part[1:]]
            else:
                if part:
                    spaced = token.form.spaced
                    out.append(part[0] if part[0].form.spaced == spaced else part[0].copy(spaced))
                    out.extend(part[1:])
                left_is_empty = not part
            pasting = False
        return out

    def _paste(self, left: Token, right: Token) -> list[Token]:
        text = left.text + right.text
        self._spend(len(text) // 8, left)  # repeated pasting can double one token's length
        if left.kind == NAME and (right.kind == NAME or right.text.isalnum()):
            kind = NAME
            if right.kind == NAME and text not in self.macros and right.text not in self.macros:
                text = left.text + self._guess(left.text, right.text)
        elif text[:2] not in ("//", "/*") and len(read := tokenize(text)) == 1:
            kind, text = read[0].kind, read[0].text
        elif NAME in (left.kind, right.kind) or NUMBER in (left.kind, right.kind):
            # Either side may be a call of a macro that only the host defines.
            return [left, right]
        else:
            raise SourceError(f"pasting forms `{text}`, which is not a token", self._site(left))
        return [new_token(kind, text, left.start, left.end, left.spaced, left.stem or left.text)]


class Following(Protocol):
    """The file's tokens after the macro name being expanded."""

    def opens_call(self) -> bool: ...

    def take(self) -> Token | None: ...


def _awaits_operand(tokens: list[Token]) -> bool:
    last = [token.text for token in tokens[-2:]]
    return last[-1:] == ["defined"] or last == ["defined", "("]


def _with_options(body: list[Token], present: bool, variadic: str) -> list[Token]:
    """Resolves each `__VA_OPT__(...)`. One that drops out leaves the empty parameter, for `##` to see."""
    resolved: list[Token] = []
    index = 0
    while index < len(body):
        token = body[index]
        if token.text == "__VA_OPT__":
            if [each.text for each in body[index + 1 : index + 2]] != ["("]:
                raise SourceError("`__VA_OPT__` needs parentheses", token.start)
            if resolved and resolved[-1].text == "#":
                raise SourceError("`#__VA_OPT__` is not supported", token.start)
            start, index = index + 2, closing(body, index + 1)
            empty = new_token(NAME, variadic, token.start, token.end, token.spaced)
            resolved += body[start:index] if present else [empty]
        else:
            resolved.append(token)
        index += 1
    return resolved


def _made_inert(token: Token) -> Token:
    return token.copy(token.spaced, inert=True)


def _stringize(argument: list[Token], parameter: Token) -> Token:
    words: list[str] = []
    for token in argument:
        quoted = token.kind in (STRING, CHARACTER, OTHER) and token.text != "\\"
        text = token.text.replace("\\", "\\\\").replace('"', '\\"') if quoted else token.text
        words.append(" " + text if token.spaced and words else text)
    return new_token(STRING, f'"{"".join(words)}"', parameter.start, parameter.end, parameter.spaced, '"')
