"""Lark's own LALR parser, fed with our terminals."""

import lark

from clport.base import resources


class LarkDriver:
    def __init__(self, **options):
        grammar = (resources.data_folder("grammars") / "opencl.lark").read_text()
        self._parser = lark.Lark(grammar, parser="lalr", lexer="basic", keep_all_tokens=True, **options)
        self._names = {terminal.pattern.value: terminal.name for terminal in self._parser.terminals}

    def accepts(self, terminals):
        state = self._parser.parse_interactive("").parser_state
        try:
            for kind, token in zip(terminals.kinds, terminals.tokens, strict=True):
                state.feed_token(lark.Token(self._names.get(kind, kind), token.text))
            state.feed_token(lark.Token("$END", ""), is_end=True)
        except lark.UnexpectedToken:
            return False
        return True
