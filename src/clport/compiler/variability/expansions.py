"""Writes out what a macro use expands to, for the edits that cannot be made any other way."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import reduce
from itertools import chain

from clport.base.caching import cached_property
from clport.base.source import Sources
from clport.compiler.edits import Conflict
from clport.syntax.macros import Macro
from clport.syntax.preprocessor import Configuration, Program
from clport.syntax.tokens import NAME, PRAGMA, STRING, Invocation, Token

_TIGHT = frozenset("()[],;")
_ENDS_LINE = {";": (")",), "{": (")",), "}": (")", ";", "else", "while")}
"""The tokens that end a line, each with the tokens that may still follow it on that line."""
STEP = "    "


def spelling(token: Token) -> str:
    """Returns a token's text, or the macros that it comes from, so that a port still follows those."""
    alias = token.form.alias
    return alias if alias and not alias.startswith("__") else pasted_anew(token)


def pasted_anew(token: Token) -> str:
    """Returns a token's text, but if a host's macro may be a part of it, a call that forms it anew."""
    if not token.form.pieces:
        return token.text
    word = reduce("CLPORT_JOINED_NAME({}, {})".format, token.form.pieces)
    return f"CLPORT_QUOTED_NAME({word})" if token.kind == STRING else word


def _gap(previous: Token, token: Token) -> str:
    if token.form.spaced:
        return " "
    touch = previous.text in _TIGHT or token.text in _TIGHT or previous.end == token.start
    return "" if touch or (token.text == "." and previous.kind == NAME) else " "


def spell(tokens: list[Token], sources: Sources) -> str:
    """Returns the tokens as one line. A macro use that lies wholly among them is left unexpanded."""
    text, index = "", 0
    while index < len(tokens):
        token = tokens[index]
        use = token.invocation
        text += _gap(tokens[index - 1], token) if index else ""
        written = sources.text(use.start, use.end) if use else ""
        if use and tokens[index : index + len(use.tokens)] == use.tokens and written.isprintable():
            text, index = text + written, index + len(use.tokens)
        else:
            text, index = text + spelling(token), index + 1
    return text


def indentation(sources: Sources, offset: int) -> str:
    file = sources.file_at(offset)
    line = sources.text(file.line_start(offset), file.line_end(offset))
    return line[: len(line) - len(line.lstrip(" \t"))]


def gaps(use: Invocation, margin: str) -> list[str]:
    """Returns the white space before each token of an expansion, which puts one statement on a line."""
    tokens, open_brackets = use.tokens, list[str]()
    found = ["", *map(_gap, tokens, tokens[1:])]
    for index, token in enumerate(tokens[:-1]):
        text, following = token.text, tokens[index + 1]
        if text in ("(", "{"):
            is_list = index > 0 and tokens[index - 1].text in ("=", ",")
            open_brackets.append("{" if text == "{" and not is_list else "(")
        ends_line = (
            text in _ENDS_LINE and open_brackets[-1:] != ["("] and following.text not in _ENDS_LINE[text]
        )
        if following.text in (")", "}") and open_brackets:
            open_brackets.pop()
        if ends_line or PRAGMA in (token.form.kind, following.form.kind):
            found[index + 1] = "\n" + margin + STEP * open_brackets.count("{")
    return found


def _spelled_alike(use: Invocation, other: Invocation) -> bool:
    return list(map(spelling, use.tokens)) == list(map(spelling, other.tokens))


class Expansions:
    """Indexes every macro use in every configuration."""

    def __init__(
        self, configurations: Iterable[Configuration], program: Program, marked: Collection[Token] = ()
    ) -> None:
        """`marked` are the tokens that a mark keeps from the macro of their name."""
        self._marked = marked
        self.configurations = list(configurations)
        self._program = program
        self._sources = program.sources
        self._gaps: dict[Invocation, list[str]] = {}
        self._written: dict[int, list[str]] = {}
        self._openable: set[int] = set()

    @cached_property
    def uses(self) -> dict[int, list[Invocation]]:
        found: defaultdict[int, list[Invocation]] = defaultdict(list)
        for configuration in self.configurations:
            for use in configuration.invocations:
                found[use.start].append(use)
        return found

    def macro_at(self, offset: int) -> Macro | None:
        """Returns the macro whose definition holds `offset`."""
        line = self._program.directive_at(offset)
        return self._program.macros.get(line.start) if line else None

    def conflict_in(self, use: Invocation) -> Conflict | None:
        """Returns why `use` cannot be written out. None if one text is its expansion in every build."""
        if use.start not in self._openable:
            if cause := self._why_not_openable(use):
                message = f"`{use.name}` must be expanded, and {cause}"
                return Conflict(message, use.start, use.end, is_hosts=use.is_guessed)
            self._openable.add(use.start)
        return None

    def is_one_use(self, site: int) -> bool:
        """Whether every build with code there expands a macro, which takes the same text in each."""
        uses = self.uses[site]
        is_always = len(uses) >= sum(each.has_code_at(site) for each in self.configurations)
        return is_always and len({each.end for each in uses}) == 1

    def _why_not_openable(self, use: Invocation) -> str | None:
        if use.is_guessed:
            return "pastes a host's macro"
        if not use.macros.isdisjoint(self._counters):
            return "`__COUNTER__` would then count differently"
        same = [each for each in self.uses[use.start] if each is use or _spelled_alike(each, use)]
        if len(same) < sum(each.has_code_at(use.start) for each in self.configurations):
            return "differs among builds"
        inert = next((token for token in use.tokens if token.form.inert and token not in self._marked), None)
        return f"`{inert.text}` would then expand a second time" if inert else None

    @cached_property
    def _counters(self) -> set[int]:
        """Where `__COUNTER__` is defined, if any build uses it."""
        used = (macro for build in self.configurations for macro, _ in build.uses)
        return {macro.line.start for macro in used if macro.name == "__COUNTER__"}

    def gaps(self, use: Invocation) -> list[str]:
        if use not in self._gaps:
            self._gaps[use] = gaps(use, indentation(self._sources, use.start))
        return self._gaps[use]

    def written(self, use: Invocation) -> list[str]:
        """Returns the spellings of an expansion's tokens, alternating with the white space between them."""
        if use.start not in self._written:
            pairs = zip(self.gaps(use), map(spelling, use.tokens), strict=True)
            self._written[use.start] = list(chain.from_iterable(pairs))[1:]
        return self._written[use.start]

    def margin(self, token: Token) -> str:
        """Returns the indentation of the line that `token` is on, once its macro is written out."""
        if token.index and (use := token.invocation):
            gaps = self.gaps(use)
            for index in range(token.index, 0, -1):
                if gaps[index].startswith("\n"):
                    return gaps[index][1:]
        return indentation(self._sources, token.site)

    def starts_line(self, token: Token) -> bool:
        if token.invocation and token.index:
            return self.gaps(token.invocation)[token.index].startswith("\n")
        return not self._sources.text(
            self._sources.file_at(token.site).line_start(token.site), token.site
        ).strip()
