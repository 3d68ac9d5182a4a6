"""Cut a text into a grammar's terminals. Lark's own lexer gives the same tokens, in far more calls."""

import re
from collections.abc import Iterator

import lark


class Token(str):
    __slots__ = ("end_pos", "start_pos", "type")
    type: str
    start_pos: int
    end_pos: int
    line = column = end_line = end_column = 0  # Lark copies these, but we go by offsets.


class Malformed(Exception):
    """A syntax error at an offset into the text being parsed."""

    def __init__(self, offset: int, message: str) -> None:
        self.offset = offset
        self.message = message


class Lexer:
    def __init__(self, grammar: "lark.Lark") -> None:
        self.terminals = {each.name: each.pattern.to_regexp() for each in grammar.terminals}
        # Lark has put them in the order of their priorities, and left out the keywords that another matches.
        tried = [each.name for each in grammar.parser.lexer.scanner.terminals]
        self._keywords = {
            each.pattern.value: each.name for each in grammar.terminals if each.name not in tried
        }
        # With its group at its end, an alternative is passed over at its first character.
        self._pattern = re.compile(
            "".join(f"(?:{self.terminals[name]})(?P<{name}>)|" for name in tried) + "(?s:.)"
        )
        self._ignored = frozenset(grammar.ignore_tokens)

    def tokens(self, text: str) -> Iterator[Token]:
        for found in self._pattern.finditer(text):
            if (kind := found.lastgroup) is None:
                raise Malformed(found.start(), f"unexpected character '{found[0]}'")
            if kind not in self._ignored:
                token = Token(spelled := found[0])
                token.type = self._keywords.get(spelled, kind)
                token.start_pos, token.end_pos = found.span()
                yield token
