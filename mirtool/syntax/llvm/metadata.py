"""The little of a module's metadata that answers depend on. Nothing is read until it is asked for."""

import re
from functools import cached_property

from mirtool.ir.module import MetadataNode, SourceLocation
from mirtool.ir.source import unquote

_OPERAND = re.compile(r'(?:distinct\s+)?!\{|\}|!("[^"]*+")|(!\d++)|i\d++\s++(-?\d{1,40})|[^\s,{}][^,{}]*+')
_VARIABLE = re.compile(
    r"dbg[._](?:value|declare)\([^%\n]*+(%[-\w$.]++), (?:metadata )?(!\d++), "
    # The value itself, and nothing computed from it.
    r"[\w ]*+!DIExpression\((?:\)|DW_OP_constu, \d+, DW_OP_swap)"
)
_MAX_DEPTH = 4


class Metadata:
    def __init__(self, text: str, start: int, end: int) -> None:
        self._text = text
        self._span = (start, end)
        self._locations: dict[str, SourceLocation | None] = {}
        self._scopes: dict[str, SourceLocation] = {}

    @cached_property
    def _nodes(self) -> dict[str, str]:
        return dict(re.compile(r"\n[ \t]*+(![\w.]++)[ \t]*=(.*)").findall(self._text, *self._span))

    def node(self, spelling: str, depth: int = 0) -> MetadataNode:
        """Nodes may refer to themselves, so those that lie deep are left empty."""
        open_nodes: list[list[int | str | MetadataNode | None]] = [[]]
        for operand in _OPERAND.finditer(self._nodes.get(spelling, spelling) if depth < _MAX_DEPTH else ""):
            if operand[0].endswith("{"):
                open_nodes.append([])
                open_nodes[-2].append(open_nodes[-1])
            elif operand[0] == "}":
                del open_nodes[max(len(open_nodes) - 1, 1) :]
            elif operand[2]:
                open_nodes[-1].append(self.node(operand[2], depth + 1))
            else:
                open_nodes[-1].append(unquote(operand[1]) if operand[1] else operand[3] and int(operand[3]))
        outermost = open_nodes[0]
        return outermost[0] if outermost and isinstance(outermost[0], list) else outermost

    @cached_property
    def annotated_kernels(self) -> set[str]:
        """Before LLVM 20, NVPTX marked its kernels with `!nvvm.annotations`."""
        kernels = set()
        for node in re.findall(r"!\d+", self._nodes.get("!nvvm.annotations", "")):
            text = self._nodes.get(node, "")
            function = re.search(r'@("[^"]*+"|[^\s,]++)', text)
            if function and re.search(r'!"kernel",\s*i32 1\b', text):
                kernels.add(function[1])
        return kernels

    def locations(self, node: str) -> list[SourceLocation]:
        """A `DILocation`, and those of the calls that it was inlined through."""
        return [*filter(None, map(self.location, self._chain(node, "inlinedAt")))]

    def location(self, node: str) -> SourceLocation | None:
        """Of a `DILocation` or a `DISubprogram`."""
        if node not in self._locations:
            line, column = (self._number(node, name) for name in ("line", "column"))
            scope = node if "!DISubprogram" in self._nodes.get(node, "") else self._field(node, "scope")
            self._locations[node] = self._scope(scope)._replace(line=line, column=column) if line else None
        return self._locations[node]

    def _scope(self, node: str) -> SourceLocation:
        if node not in self._scopes:
            scopes = self._chain(node, "scope")
            file = next(filter(None, (self._field(scope, "file") for scope in scopes)), "")
            function = next((self._field(s, "name") for s in scopes if "!DISubprogram" in self._nodes[s]), "")
            name, folder = (unquote(f'"{self._field(file, key)}"') for key in ("filename", "directory"))
            self._scopes[node] = SourceLocation(
                name, 0, function.rstrip(";"), 0, folder, self._field(file, "checksum")
            )
        return self._scopes[node]

    def variable_names(self, start: int, end: int) -> dict[str, str]:
        """From the debug records or intrinsics in that part of the text."""
        pairs = _VARIABLE.findall(self._text, start, end)
        return {value: self._field(node, "name") for value, node in reversed(pairs)}

    def _number(self, node: str, name: str) -> int:
        text = self._field(node, name)
        return int(text[:18]) if text.isdecimal() else 0

    def _chain(self, node: str, link: str) -> list[str]:
        chain: dict[str, None] = {}
        while node in self._nodes and node not in chain:
            chain[node] = None
            node = self._field(node, link)
        return list(chain)

    def _field(self, node: str, name: str) -> str:
        found = re.search(rf'\b{name}: (?:"([^"]*+)"|([^,)]*+))', self._nodes.get(node, ""))
        return (found[1] or found[2] or "") if found else ""
