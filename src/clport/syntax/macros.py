"""Macro definitions and their expansion.

Pending tokens wait on a stack. Expanding a macro pushes the macro itself and then its replacement,
and the macro stays disabled until it is popped again. A name read while its macro is disabled turns
inert for good, which is why expansion ends.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

from clport.syntax import limits
from clport.syntax.lines import Line
from clport.syntax.source import LimitError, SourceError
from clport.syntax.tokens import CHARACTER, NAME, NUMBER, OTHER, STRING, Invocation, Token, tokenize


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
    def has_operators(self) -> bool:
        body = self.body
        if body and "##" in (body[0].text, body[-1].text):
            raise SourceError(f"`##` cannot begin or end the macro `{self.name}`", body[0].start)
        return any(token.text in ("#", "##") for token in body)


Stack = list[Token | Macro]


class Expander:
    def __init__(self, budget: int, special: Callable[[Token, int], Token]) -> None:
        self.macros: dict[str, Macro] = {}
        self.used: dict[Macro, None] = {}
        self.invocation: Invocation | None = None
        self._budget = budget
        self._special = special
        self._depth = 0

    def expand(self, tokens: list[Token]) -> list[Token]:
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
        expanded = self.drain(list(reversed(tokens)), None)
        self._depth -= 1
        return expanded

    def drain(self, stack: Stack, following: Following | None) -> list[Token]:
        """Expands all of `stack`. A call that it leaves unfinished reads on from `following`."""
        macros = self.macros
        out: list[Token] = []
        pop = stack.pop
        owed_space = False
        while stack:
            token = pop()
            if type(token) is not Token:
                token.disabled = False  # type: ignore[union-attr]
                continue
            if owed_space and not token.spaced:
                token = token.copy(True)
            owed_space = False
            macro = macros.get(token.text)
            if macro is None or token.inert:
                out.append(token)
            elif macro.disabled:
                out.append(_made_inert(token))
            elif (replacement := self._replace(token, macro, stack, following)) is None:
                out.append(token)
            elif replacement:
                macro.disabled = True
                stack.append(macro)
                stack.extend(reversed(replacement))
            else:
                owed_space = token.spaced
        return out

    def _site(self, token: Token) -> int:
        return self.invocation.start if self.invocation else token.start

    def _replace(
        self, name: Token, macro: Macro, stack: Stack, following: Following | None
    ) -> list[Token] | None:
        body = macro.body
        if macro.parameters is None:
            if not body and macro.name in ("__LINE__", "__FILE__", "__COUNTER__"):
                body = [self._special(name, self._site(name))]
            tokens = self._substitute(macro, []) if macro.has_operators else body[:]
        else:
            arguments = self._arguments(name, macro, stack, following)
            if arguments is None:
                return None
            tokens = self._substitute(macro, arguments)
        self.used[macro] = None
        if self.invocation:
            self.invocation.macros.add(macro.line.start)
        self._budget -= len(tokens) + 1
        if self._budget < 0:
            raise LimitError("macros expand to too many tokens", self._site(name))
        if len(tokens) == 1 and macro.parameters is None:
            tokens[0] = tokens[0].copy(name.spaced)
            tokens[0].alias = name.alias or macro.name
        elif tokens and tokens[0].spaced != name.spaced:
            tokens[0] = tokens[0].copy(name.spaced)
        return tokens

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
        if macro.variadic and len(arguments) == wanted - 1:
            arguments.append([])
        if len(arguments) != wanted and (wanted or arguments != [[]]):
            message = f"`{macro.name}` takes {wanted} arguments, but is given {len(arguments)}"
            raise SourceError(message, self._site(name))
        return arguments

    def _substitute(self, macro: Macro, arguments: list[list[Token]]) -> list[Token]:
        parameters = macro.parameters or {}
        body = macro.body
        expanded: dict[int, list[Token]] = {}
        out: list[Token] = []
        operators = macro.has_operators
        pasting = stringizing = left_is_empty = False
        for position, token in enumerate(body):
            index = parameters.get(token.text)
            if index is None and not operators:
                out.append(token)
                continue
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
            elif pasting or after == "##":
                part = arguments[index]
            else:
                if index not in expanded:
                    expanded[index] = self.expand(arguments[index])
                part = expanded[index]
            if pasting and not left_is_empty:
                if macro.variadic and index == len(parameters) - 1 and out[-1].text == ",":
                    out[-1:] = [out[-1], *part] if part else []  # GNU's `, ## __VA_ARGS__`
                    left_is_empty = not part
                elif part:
                    out[-1:] = [*self._paste(out[-1], part[0]), *part[1:]]
            else:
                if part:
                    out.append(part[0] if part[0].spaced == token.spaced else part[0].copy(token.spaced))
                    out.extend(part[1:])
                left_is_empty = not part
            pasting = False
        return out

    def _paste(self, left: Token, right: Token) -> list[Token]:
        text = left.text + right.text
        if left.kind == NAME and (right.kind == NAME or right.text.isalnum()):
            kind = NAME
        elif text[:2] not in ("//", "/*") and len(read := tokenize(text)) == 1:
            kind = read[0].kind
        elif NAME in (left.kind, right.kind) or NUMBER in (left.kind, right.kind):
            # Either side may be a call of a macro that only the host defines.
            return [left, right]
        else:
            raise SourceError(f"pasting forms `{text}`, which is not a token", self._site(left))
        pasted = Token(kind, text, left.start, left.end, left.spaced)
        pasted.stem = left.stem or left.text
        return [pasted]


class Following(Protocol):
    """The file's tokens after the macro name being expanded."""

    def opens_call(self) -> bool: ...

    def take(self) -> Token | None: ...


def _made_inert(token: Token) -> Token:
    inert = token.copy(token.spaced)
    inert.inert = True
    return inert


def _stringize(argument: list[Token], parameter: Token) -> Token:
    words: list[str] = []
    for token in argument:
        quoted = token.kind in (STRING, CHARACTER, OTHER) and token.text != "\\"
        text = token.text.replace("\\", "\\\\").replace('"', '\\"') if quoted else token.text
        words.append(" " + text if token.spaced and words else text)
    string = Token(STRING, f'"{"".join(words)}"', parameter.start, parameter.end, parameter.spaced)
    string.stem = '"'
    return string
