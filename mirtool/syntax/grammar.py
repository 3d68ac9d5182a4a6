"""Load a grammar, from the user's cache folder if it is there.

Lark's own cache rebuilds each entry of the parser's table in Python, which is a quarter of our start-up. So
its lexer and its parser are pickled whole, but for the transformer. Those two need few of Lark's modules.
"""

import os
import re
import sys
from typing import Any, NamedTuple

import lark
from lark.lexer import BasicLexer, LexerThread
from lark.parsers.lalr_analysis import Reduce, Shift
from lark.parsers.lalr_parser import LALR_Parser

from mirtool.cache import cached

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


class Parser(NamedTuple):
    lexer: BasicLexer
    lalr: LALR_Parser
    terminals: dict[str, str]  # The pattern of each.

    def parse(self, text: str) -> Any:
        return self.lalr.parse(LexerThread.from_text(self.lexer, text), "start")  # type: ignore[no-untyped-call]


def grammar_path(name: str) -> str:
    # A wheel has the grammars inside the package. A checkout has them beside it.
    inside = os.path.join(_PACKAGE, "grammars", f"{name}.lark")
    return inside if os.path.exists(inside) else os.path.join(_PACKAGE, "..", "grammars", f"{name}.lark")


def load_parser(name: str, transformer: Any) -> Parser:
    # Lark's first file has its version. To ask for that would import all the rest: see `__main__`.
    grammar, version = _text_of(grammar_path(name)), _text_of(lark.__file__)
    inputs = f"{grammar}{version}{dir(type(transformer))}"
    return cached(name, inputs, lambda: _built(grammar, transformer), [transformer, re, Shift, Reduce])


def _text_of(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def _built(grammar: str, transformer: Any) -> Parser:
    whole = lark.Lark(grammar, parser="lalr", lexer="basic", transformer=transformer)
    terminals = {terminal.name: terminal.pattern.to_regexp() for terminal in whole.terminals}
    parser = Parser(whole.parser.lexer, whole.parser.parser, terminals)
    _ = parser.lexer.scanner  # It compiles the terminals.
    _share_equal_parts(parser.lalr.parser.parse_table.states)
    return parser


def _share_equal_parts(table: dict[Any, dict[str, Any]]) -> None:
    """That halves the time that the pickle takes to load."""
    known: dict[Any, Any] = {}
    for state, actions in table.items():
        row = {sys.intern(str(token)): known.setdefault(action, action) for token, action in actions.items()}
        table[state] = known.setdefault(tuple(row.items()), row)
