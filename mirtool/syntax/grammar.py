"""Load a grammar, from the user's cache folder if it is there.

Lark's own cache rebuilds each entry of the parser's table in Python, which is a quarter of our start-up. So
the parser is pickled whole, but for its transformer. It then needs few of Lark's modules.
"""

import os
import sys
from types import SimpleNamespace
from typing import Any, NamedTuple

import lark
from lark.grammar import NonTerminal, Rule
from lark.parsers.lalr_analysis import Reduce, Shift

from mirtool.cache import cached
from mirtool.syntax import lexer
from mirtool.syntax.lexer import Lexer

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


class Parser(NamedTuple):
    lexer: Lexer
    lalr: Any

    def parse(self, text: str) -> Any:
        return self.lalr.parse(SimpleNamespace(lex=lambda _: self.lexer.tokens(text)), "start")


def grammar_path(name: str) -> str:
    # A wheel has the grammars inside the package. A checkout has them beside it.
    inside = os.path.join(_PACKAGE, "grammars", f"{name}.lark")
    return inside if os.path.exists(inside) else os.path.join(_PACKAGE, "..", "grammars", f"{name}.lark")


def load_parser(name: str, transformer: Any) -> Parser:
    # Lark's first file has its version. To ask for that would import all the rest: see `__main__`.
    grammar, *others = map(_text_of, (grammar_path(name), lark.__file__, __file__, lexer.__file__))
    inputs = "".join([grammar, *others, *dir(type(transformer))])
    return cached(name, inputs, lambda: _built(grammar, transformer), [transformer, Shift, Reduce])


def _text_of(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def _built(grammar: str, transformer: Any) -> Parser:
    whole = lark.Lark(grammar, parser="lalr", lexer="basic", transformer=transformer)
    _slim(whole.parser.parser)
    return Parser(Lexer(whole), whole.parser.parser)


class _Reduction:
    """All that the parser asks of a rule. Lark's own rules are hashed and compared in Python."""

    __slots__ = ("expansion", "origin")

    def __init__(self, rule: Rule) -> None:
        self.origin = NonTerminal(sys.intern(str(rule.origin.name)))
        self.expansion = (None,) * len(rule.expansion)


def _slim(lalr: Any) -> None:
    """What is equal in its table becomes one object. Its pickle then loads in half the time."""
    table, callbacks = lalr.parser.parse_table.states, lalr.parser.callbacks
    rules = {rule: _Reduction(rule) for rule in callbacks if isinstance(rule, Rule)}
    for rule, reduction in rules.items():
        callbacks[reduction] = callbacks.pop(rule)
    known: dict[Any, Any] = {}
    for state, actions in table.items():
        row = {
            sys.intern(str(token)): known.setdefault((kind, goal), (kind, rules.get(goal, goal)))
            for token, (kind, goal) in actions.items()
        }
        table[state] = known.setdefault(tuple(row.items()), row)
    del lalr.parser_conf
