"""Follow a log's dumps, to tell which functions a pass has changed without touching their own text."""

import re
from collections import defaultdict

from mirtool.ir.module import IrModule
from mirtool.ir.source import unquote

_NAME = r'@(?:"[^"\n]*+"|[-\w$.]++)'
# A variable, a group of attributes, or metadata that is not debug info.
_ENTITY = re.compile(rf"^(?:attributes )?({_NAME}|#\d++|!\d++(?= = (?:distinct )?!\{{)) = (.*)", re.M)
_REFERENCE = re.compile(rf"{_NAME}|[#!]\d++")
_INCIDENTAL = re.compile(r"(?<=[#!])\d++|;.*")


def _key(spelling: str) -> str:
    return spelling[0] + unquote(spelling[1:])


class References:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._users: defaultdict[str, set[str]] = defaultdict(set)

    def affected_by(self, dump: IrModule) -> set[str]:
        """The functions that use, directly or not, a variable, a callee or the like that it has changed."""
        texts = {f"@{each.name}": each.text for each in dump.definitions()}
        if not dump.is_excerpt:
            entities = _ENTITY.findall(dump.source.text, dump.start, dump.end)
            texts |= {_key(name): text for name, text in entities}
        changed = []
        for name, text in texts.items():
            old, self._texts[name] = self._texts.get(name), text
            if text != old:
                for used in set(_REFERENCE.findall(text)):
                    self._users[_key(used)].add(name)
                if old and _INCIDENTAL.sub("", old).split() != _INCIDENTAL.sub("", text).split():
                    changed.append(name)
        affected = set[str]()
        while changed:
            name = changed.pop()
            fresh = self._users[name] - affected - {name}
            affected |= fresh
            changed += fresh
        return {name[1:] for name in affected if name[0] == "@"}
