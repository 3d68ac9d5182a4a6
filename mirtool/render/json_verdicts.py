"""Cycles, uniformity and explanations as JSON."""

from mirtool.analysis.cfg.cycles import Cycle, Cycles
from mirtool.analysis.divergence.causes import AtJoin, InAssumedCycle, LeavesCycle, LeavesRegion, SteeredBy
from mirtool.analysis.divergence.explain import (
    Explanation,
    Fact,
    cause_of,
    fact_behind,
    fact_of,
    paths_to_join,
)
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Instruction, Value
from mirtool.render.chain import fact_line, fact_text
from mirtool.render.json_format import (
    Json,
    cycle_reference,
    function_fields,
    instruction_fields,
    location_fields,
)
from mirtool.render.listing import assumed_cycles, exit_cycles
from mirtool.render.reasons import Wording, subject_name
from mirtool.targets.rules import Rule

_CAUSE_KINDS = {
    Rule: "source",
    Value: "operand",
    SteeredBy: "operand",
    LeavesRegion: "token-region",
    AtJoin: "join",
    LeavesCycle: "cycle-exit",
    InAssumedCycle: "assumed-cycle",
}


def _names(blocks: list[Block]) -> list[str]:
    return [block.name for block in blocks]


def cycles_fields(cycles: Cycles) -> Json:
    return function_fields(cycles.function) | {"cycles": [_cycle_fields(cycle) for cycle in cycles]}


def _cycle_fields(cycle: Cycle) -> Json:
    return cycle_reference(cycle) | {
        "parent": cycle.parent.header.name if cycle.parent else None,
        "reducible": cycle.is_reducible,
        "entries": _names(cycle.entries),
        "blocks": _names([*cycle.blocks]),
        "exiting_blocks": _names(cycle.exiting_blocks),
        "exit_blocks": _names(cycle.exit_blocks),
    }


def cause_fields(fact: Fact, result: Uniformity) -> Json:
    cause = cause_of(fact, result)
    fields: Json = {"kind": _CAUSE_KINDS[type(cause)], "message": Wording(result).cause(fact)}
    if isinstance(cause, Value | SteeredBy | LeavesCycle | LeavesRegion):
        fields["value"] = (cause if isinstance(cause, Value) else cause.value).name
    if isinstance(cause, LeavesCycle | LeavesRegion | InAssumedCycle):
        fields["cycle"] = cycle_reference(cause.cycle)
    if earlier := fact_behind(cause, result):
        fields["line"] = fact_line(earlier, result)
        if isinstance(earlier, Instruction) and not isinstance(cause, Value | SteeredBy):
            fields["branch"] = earlier.block.name
    return fields


def uniformity_fields(result: Uniformity) -> Json:
    function = result.function

    def verdict(subject: Value | Block, fact: Fact) -> Json:
        is_divergent = result.is_divergent(subject)
        cause = cause_fields(fact, result) if is_divergent else None
        return {"line": fact_line(fact, result), "divergent": is_divergent, "cause": cause}

    values = [
        {"name": argument.name, "block": None} | verdict(argument, argument)
        for argument in function.arguments
    ]
    for instruction in function.instructions():
        values += [
            {"name": v.name, "block": instruction.block.name} | verdict(v, instruction)
            for v in instruction.results
        ]
    forks = (block for block in function.blocks if len(block.successors) > 1)
    return function_fields(function) | {
        "target": result.target.options.triple,
        "values": values,
        "branches": [{"block": b.name} | verdict(b, fact) for b in forks if (fact := fact_of(b, result))],
        "cycles_assumed_divergent": [
            cycle_reference(cycle) | {"branch": result.assumed_divergent[cycle].branch.name}
            for cycle in assumed_cycles(result)
        ],
        "cycles_with_divergent_exit": [
            cycle_reference(cycle) | {"branch": result.divergent_exits[cycle].name}
            for cycle in exit_cycles(result)
        ],
        "temporal_uses": [
            {
                "value": use.value.name,
                "use": instruction_fields(use.user),
                "cycle": cycle_reference(use.cycle),
            }
            for use in result.temporal_uses
        ],
    }


def explanation_fields(explanation: Explanation) -> Json:
    result = explanation.result
    steps = []
    for fact, cause in explanation.steps:
        places = result.function.definition.module.locations(fact) if isinstance(fact, Instruction) else []
        step: Json = {
            "line": fact_line(fact, result),
            "text": fact_text(fact, result),
            "cause": cause_fields(fact, result),
        }
        step["locations"] = [*map(location_fields, places)]
        if isinstance(cause, AtJoin) and isinstance(fact, Instruction):
            step["paths"] = [_names(path) for path in paths_to_join(cause.branch, fact.block)]
        steps.append(step)
    return function_fields(result.function) | {
        "subject": subject_name(explanation.subject),
        "divergent": explanation.is_divergent,
        "steps": steps,
        "why_uniform": None if steps else Wording(result).uniform(explanation.fact),
        "divergent_uses": [
            {"use": instruction_fields(use.user), "cycle": cycle_reference(use.cycle)}
            for use in explanation.divergent_uses
        ],
    }
