"""Read the RUN lines of a lit test. Nothing here runs them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mirtool.ir.source import Source

_KEYWORD = re.compile(r"(RUN|DEFINE):(.*)|END\.\s*+$")
_TOKEN = re.compile(
    r"""\d?>&\d|\d?>>?|&&|\|\||[|&;<()]|(?>(?:[^\s|&;<>()'"\\]++|\\.|'[^']*+'|"[^"]*+")+)|\S"""
)
_QUOTED = re.compile(r"""\\(.)|'([^']*+)'|"([^"]*+)\"""")
_FILECHECK = re.compile(r"(?:.*/|%\{?)?filecheck(?:-\d++|\.exe|\})?", re.I)
_MIRTOOL = re.compile(r"(?:.*/|%\{?)?mirtool(?:\.exe|\})?")
_LLVM = re.compile(r"(?:.*/|%\{?)?((?:llc|opt)(?:-\d++)?)(?:\.exe|\})?")
_PREFIX_OPTION = re.compile(r"--?check-prefix(?:es)?(?:=(.*))?")
_SEPARATORS = ("|", "&&", "||", ";", "&", "(", ")")
# lit replaces these even at the start of a longer word, such as `%sum`.
_SUBSTITUTION = re.compile(r"%[sStTp{/:]")


class NotRunnable(Exception):
    """Why a RUN line has to be left to lit."""


class Stage(NamedTuple):
    """One command of a pipeline. In `arguments`, the test file is spelled `-`."""

    tool: str  # Such as `llc` or `opt-22`. Empty for mirtool.
    arguments: list[str]
    reads_test: bool
    merges_stderr: bool
    expected_status: int | None  # None after `not`, which takes any failure.


class RunLine(NamedTuple):
    line: int
    tokens: list[str]

    @property
    def prefixes(self) -> list[str]:
        """The prefixes of each FileCheck on the line."""
        found: list[str] = []
        for command in _split(self.tokens, _SEPARATORS):
            words = [_unquoted(token) for token in command]
            named: list[str] = []
            for word, following in zip(words, [*words[1:], ""], strict=False):
                if option := _PREFIX_OPTION.fullmatch(word):
                    named += (following if option[1] is None else option[1]).split(",")
            found += named or ["CHECK"] * any(_FILECHECK.fullmatch(word) for word in words)
        return list(dict.fromkeys(filter(None, found)))

    @property
    def subcommands(self) -> list[str]:
        words = [_unquoted(token) for token in self.tokens]
        return [after for word, after in pairwise(words) if _MIRTOOL.fullmatch(word)]

    @property
    def filecheck_flags(self) -> set[str]:
        last = _split(self.tokens, ("|",))[-1]
        return {token.lstrip("-").partition("=")[0] for token in last if token.startswith("-")}

    def stages(self) -> list[Stage]:
        """The commands that feed FileCheck, if those are only mirtool, llc and opt."""
        if any(token in _SEPARATORS[1:] for token in self.tokens):
            raise NotRunnable("it is more than one pipeline")
        *commands, last = _split(self.tokens, ("|",))
        words = [_unquoted(token) for token in last]
        if not commands or "%s" not in words or not _FILECHECK.fullmatch(words[0]):
            raise NotRunnable("it does not end in '| FileCheck %s'")
        if "<" in last or "input-file" in self.filecheck_flags:
            raise NotRunnable("its FileCheck does not read the pipe")
        if {"strict-whitespace", "match-full-lines"} <= self.filecheck_flags:
            raise NotRunnable("it has both --strict-whitespace and --match-full-lines")
        stages = [_stage(command) for command in commands]
        if not stages[0].reads_test:
            raise NotRunnable("it does not read %s")
        return stages


def run_lines(source: Source) -> Iterator[RunLine]:
    """With continuations joined. A DEFINE counts too, since it may hold a FileCheck and its prefixes."""
    first = 0
    pieces: list[str] = []
    for number, line in enumerate(source.lines, 1):
        if not (keyword := _KEYWORD.search(line)):
            continue
        if not keyword[1]:
            break
        first = first if pieces else number
        text = keyword[2].strip()
        pieces.append(text.removesuffix("\\"))
        if not text.endswith("\\"):
            yield RunLine(first, _TOKEN.findall(" ".join(pieces)))
            pieces = []
    if pieces:
        raise source.error_on(first, "this RUN line ends in a backslash, and no RUN line follows")


def _split(tokens: list[str], separators: tuple[str, ...]) -> list[list[str]]:
    commands: list[list[str]] = [[]]
    for token in tokens:
        if token in separators:
            commands.append([])
        else:
            commands[-1].append(token)
    return commands


def _unquoted(token: str) -> str:
    return _QUOTED.sub(lambda found: found[1] or found[2] or found[3] or "", token)


def _stage(tokens: list[str]) -> Stage:
    expected: int | None = 0
    if tokens[:1] == ["not"]:
        expected, tokens = None, tokens[1:]
    elif len(tokens) > 1 and tokens[0] == "%exits" and tokens[1].isdecimal():
        expected, tokens = int(tokens[1]), tokens[2:]
    if tokens[1:3] == ["-m", "mirtool"] and "python" in tokens[0]:
        tokens = tokens[2:]
    tool = _LLVM.fullmatch(_unquoted(tokens[0])) if tokens else None
    if not tool and (len(tokens) < 2 or not _MIRTOOL.fullmatch(_unquoted(tokens[0]))):
        raise NotRunnable("it also runs something other than mirtool, llc and opt")
    arguments: list[str] = []
    reads_test = False
    rest = iter(tokens[1:])
    for token in rest:
        word = _unquoted(token)
        if token == "<":
            if _unquoted(next(rest, "")) != "%s":
                raise NotRunnable("it reads a file other than %s")
            reads_test = True
        elif word == "%s":
            reads_test = True
            arguments.append("-")
        elif re.match(r"\d?>", token):
            if token != "2>&1" and (token, next(rest, "")) != ("2>", "/dev/null"):
                raise NotRunnable("it redirects its output")
        elif _SUBSTITUTION.search(word.replace("%%", "")):
            raise NotRunnable(f"only lit knows what {word} stands for")
        else:
            arguments.append(word.replace("%%", "%"))
    return Stage(tool[1] if tool else "", arguments, reads_test, "2>&1" in tokens, expected)
