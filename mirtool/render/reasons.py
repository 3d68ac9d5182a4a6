"""One sentence for each cause of a verdict. Every format takes its wording from here."""

from mirtool.analysis.cfg.cycles import Cycle
from mirtool.analysis.divergence.causes import AtJoin, InAssumedCycle, LeavesCycle, LeavesRegion, SteeredBy
from mirtool.analysis.divergence.explain import Fact, cause_of
from mirtool.analysis.divergence.uniformity import Uniformity, has_one_input
from mirtool.analysis.divergence.waiting import WaitingLoop
from mirtool.ir.model import Block, Instruction, Value
from mirtool.render.spelling import excerpt
from mirtool.targets.rules import Rule


def place(instruction: Instruction) -> str:
    return f"{instruction.function.source.name}:{instruction.line}: in {instruction.function.name}:"


def quoted(instruction: Instruction) -> str:
    return f"line {instruction.line}: {excerpt(instruction)}"


def cycle_phrase(cycle: Cycle, *, with_line: bool = True) -> str:
    line = f" (line {cycle.header.line})" if with_line else ""
    if isinstance(cycle, WaitingLoop):
        return f"the loop from {cycle.header.name}{line} to {cycle.latch.name}"
    return f"the cycle at {cycle.header.name}{line}"


class Wording:
    def __init__(self, result: Uniformity, *, with_lines: bool = True) -> None:
        self._result = result
        self._with_lines = with_lines

    def cause(self, fact: Fact) -> str:
        """Why something divergent is so."""
        match cause := cause_of(fact, self._result):
            case Rule():
                return cause.reason
            case AtJoin(branch):
                return f"lanes that part at {self._branch(branch)} meet here, coming by different edges"
            case LeavesCycle(value, cycle):
                left = f"{self._cycle(cycle)} in different iterations"
                blame = self._branch(self._result.divergent_exits[cycle])
                return f"it reads {value.name} after lanes leave {left}, because of {blame}"
            case LeavesRegion(value, cycle):
                blame = self._branch(self._result.divergent_exits[cycle])
                apart = f"a token keeps the lanes that leave {self._cycle(cycle)} apart, because of {blame}"
                return f"{apart}, so each group has its own {value.name}"
            case SteeredBy(value):
                return f"its mask gathers {value.name}, which differs between lanes"
            case InAssumedCycle(cycle):
                return f"it is in {self._cycle(cycle)}, which {self.assumption(cycle)}"
            case _ if self._result.target.bank(cause) == "scalar":
                return f"it reads {cause.name} as a lane mask, whose bits differ"
            case _:
                return f"it reads {cause.name}, which is divergent"

    def assumption(self, cycle: Cycle) -> str:
        branch, join = self._result.assumed_divergent[cycle]
        assert isinstance(join, Block)
        entries = " and ".join(entry.name for entry in cycle.entries[:4]) + " and more" * (
            len(cycle.entries) > 4
        )
        how = (
            f"meet at {join.name} in a way that depends on the header"
            if branch in cycle
            else "take different ones"
        )
        parting = f"lanes that part at {self._branch(branch)} {how}"
        return f"is assumed divergent: it has the entries {entries}, and {parting}"

    def uniform(self, fact: Fact | None) -> str:
        """Why something uniform is so."""
        result, target = self._result, self._result.target
        if reason := target.why_all_uniform():
            return reason
        if fact is None:
            return "the block only falls through"
        if isinstance(fact, Value):
            is_argument = fact in result.function.arguments
            return (
                target.argument_rule(result.function.arguments.index(fact)).reason
                if is_argument
                else "it is undefined"
            )
        if fact in result.always_uniform:
            return result.always_uniform[fact].reason
        if "scalar" in map(target.bank, fact.results):
            lanes = ", though as a lane mask its bits may differ" if fact in result.causes else ""
            return f"it is in a scalar register, which a wave has once{lanes}"
        if fact in result.causes:
            return "a mask that steers EXEC is one scalar for the wave"
        names = list(dict.fromkeys(value.name for value in fact.reads))
        listed = ", ".join(names[:4]) + ", ..." * (len(names) > 4)
        inputs = f"all that it reads is uniform ({listed})" if names else "it reads nothing but constants"
        if not fact.shape.is_phi:
            return f"{inputs}, and it is no source of divergence"
        if has_one_input(fact, target):
            return f"{inputs}, and every edge gives the same"
        return f"{inputs}, and converged lanes all come by the same edge"

    def _branch(self, block: Block) -> str:
        line = f" (line {self._result.divergent_branches[block].line})" if self._with_lines else ""
        return f"the branch in {block.name}{line}"

    def _cycle(self, cycle: Cycle) -> str:
        return cycle_phrase(cycle, with_line=self._with_lines)


def subject_name(subject: Value | Instruction | Block) -> str:
    if isinstance(subject, Block):
        return f"the branch in {subject.name}"
    if isinstance(subject, Value):
        return subject.name
    if subject.results:
        return subject.results[0].name
    return (
        subject_name(subject.block)
        if len(subject.targets) > 1
        else f"the {subject.opcode} on line {subject.line}"
    )
