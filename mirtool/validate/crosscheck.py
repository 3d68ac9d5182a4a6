"""Where LLVM's verdicts on a function differ from ours, and the evidence for who is right."""

from collections.abc import Iterator
from typing import NamedTuple

from mirtool.analysis.divergence.explain import Fact, cause_of, fact_behind, fact_of
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Function, Value
from mirtool.syntax.numbering import is_debug_call, llc_names
from mirtool.validate.llvm_tools import LlvmVerdicts
from mirtool.validate.witness import Witness, find_witness

MAX_WITNESS_SEARCHES = 5

Subject = Value | Block


class Difference(NamedTuple):
    subject: Subject
    fact: Fact
    is_divergent: bool  # Our verdict. LLVM's is the opposite.
    is_first_cause: bool  # It does not follow from another difference.
    witness: Witness | None = None


class Comparison(NamedTuple):
    result: Uniformity
    compared: int
    unmatched: int  # Verdicts that have no counterpart, since LLVM rewrote old constructs as it read them.
    differences: list[Difference]  # First causes come first.


def compare(result: Uniformity, llvm: LlvmVerdicts) -> Comparison:
    theirs = dict(_verdicts(result.function, llvm))
    known = {subject: verdict for subject, verdict in theirs.items() if verdict is not None}
    wrong = (subject for subject, verdict in known.items() if verdict != result.is_divergent(subject))
    facts = {subject: fact for subject in wrong if (fact := fact_of(subject, result))}
    differing = set(facts.values())
    differences = [
        Difference(subject, fact, not known[subject], not _follows(subject, fact, differing, result))
        for subject, fact in facts.items()
    ]
    learned = {fact: position for position, fact in enumerate(result.causes)}
    differences.sort(key=lambda d: (not d.is_first_cause, learned.get(d.fact, len(learned))))  # type: ignore[arg-type]
    searches = [n for n, difference in enumerate(differences) if difference.is_divergent][
        :MAX_WITNESS_SEARCHES
    ]
    for position in searches:
        difference = differences[position]
        if difference.is_first_cause or not any(
            other.witness and other.witness.is_proof for other in differences[:position]
        ):
            witness = find_witness(result.function, difference.subject, result.target.options)
            differences[position] = difference._replace(witness=witness)
    return Comparison(result, len(known), len(theirs) - len(known), differences)


def _follows(subject: Subject, fact: Fact, differing: set[Fact], result: Uniformity) -> bool:
    if result.is_divergent(subject):
        return fact_behind(cause_of(fact, result), result) in differing
    reads = [] if isinstance(fact, Value) or fact.shape.is_phi else fact.reads
    return any(fact_of(value) in differing for value in reads)


def _verdicts(function: Function, llvm: LlvmVerdicts) -> Iterator[tuple[Subject, bool | None]]:
    """LLVM's verdict on each of our values and branches, or None where we cannot tell which is meant."""
    for block in function.blocks:
        if len(block.successors) > 1 and block.terminators:
            is_known = len(llvm.blocks) in (0, len(function.blocks))
            yield block, block.index in llvm.divergent_branches if is_known else None
    if function.is_machine:
        names = llc_names(function)
        defined = (value for value in function.values.values() if value.definition)
        yield from ((value, names[value.name] in llvm.divergent_names) for value in defined)
        return
    yield from ((argument, argument.name in llvm.divergent_names) for argument in function.arguments)
    listed = [[i for i in block.instructions[:-1] if not is_debug_call(i)] for block in function.blocks]
    same_layout = list(map(len, listed)) == list(map(len, llvm.blocks))
    for position, instructions in enumerate(listed):
        for index, instruction in enumerate(instructions):
            for value in instruction.results:
                if same_layout:
                    yield value, llvm.blocks[position][index]
                else:
                    is_renumbered = llvm.blocks and value.name[1:].isdecimal()
                    yield value, None if is_renumbered else value.name in llvm.divergent_names
