"""Name the dumps of a log, and say which of them were left out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mirtool.ir.module import Module
from mirtool.syntax.logs import read_title

_MOST_REASONS = 3


class Skipped(NamedTuple):
    """A function of a dump, or all of it, that could not be analysed."""

    title: str
    line: int
    message: str

    @property
    def reason(self) -> str:
        """The same for all that are left out for one cause."""
        return "not in SSA form" if " is not in SSA form" in self.message else self.message


def flag(title: str) -> str:
    return read_title(title).flag or title


def changers(dump: Module) -> str:
    """The passes whose changes first show in it."""
    return ", ".join(map(flag, dump.changed_by or [dump.title]))


def by_reason(skipped: Iterable[Skipped]) -> dict[str, list[Skipped]]:
    groups: dict[str, list[Skipped]] = {}
    for each in skipped:
        groups.setdefault(each.reason, []).append(each)
    return groups


def lint_verdict(findings: int, ir: int, machine: Sequence[str], skipped: Sequence[Skipped]) -> str:
    """`ir` counts the dumps whose barriers were checked, and `machine` has the titles of the others."""
    checked = [f"the barriers of {ir} dump{'s' * (ir > 1)} of LLVM IR"] * bool(ir)
    if machine:
        span = " to ".join(dict.fromkeys([flag(machine[0]), flag(machine[-1])]))
        checked.append(f"the registers of {len(machine)} machine dump{'s' * (len(machine) > 1)} ({span})")
    groups = [*by_reason(skipped).items()]
    left = [
        f"{len(group)} from line {group[0].line} on ({reason})" for reason, group in groups[:_MOST_REASONS]
    ]
    left += [f"{sum(len(group) for _, group in groups[_MOST_REASONS:])} more"] * (len(groups) > _MOST_REASONS)
    verdict = f"{findings or 'no'} finding{'s' * (findings != 1)} in {' and '.join(checked) or 'no dump'}"
    return verdict + f"; not checked: {', '.join(left)}" * bool(left)
