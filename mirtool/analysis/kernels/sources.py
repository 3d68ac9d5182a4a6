"""Where divergence starts, for a whole work-group. What LLVM calls uniform is so only within a wave."""

from mirtool.analysis.kernels.affine import Forms
from mirtool.analysis.kernels.body import Body, Level, Node, Origin, Source
from mirtool.analysis.kernels.calls import is_call
from mirtool.analysis.kernels.launch import Launch
from mirtool.analysis.kernels.memory import Memory
from mirtool.ir.model import Instruction
from mirtool.ir.operands import Integer
from mirtool.targets.builtins import Builtin
from mirtool.targets.description import Effect
from mirtool.targets.rules import Rank, Rule

_OWN = "each thread gets its own result"
_OWN_ID = "each thread has its own id"
_OTHER_AXIS = (
    "each thread has its own id, and the size of the work-group, which says who shares a wave, is not known"
)
_PER_WAVE = "each wave gets its own result"
_WAVE_STATE = "it may depend on which wave runs it, or when"
_RACE = "another thread may store between the reads of two threads"
_ESCAPED = "the address of private memory may differ between threads"
_CALLER = "the module does not show all calls of this function, so each thread may pass its own"


def _of_rule(instruction: Instruction, rule: Rule) -> Source:
    is_certain = rule.rank is Rank.CERTAIN
    return Level.DIVERGENT if is_certain else Level.UNKNOWN, Origin(instruction, rule.reason, is_certain)


def _of_builtin(call: Instruction, builtin: Builtin) -> Source | None:
    if builtin.differs == "waves":
        return Level.WAVE, Origin(call, _PER_WAVE, not builtin.is_vague)
    if builtin.differs and builtin.is_vague:
        return Level.UNKNOWN, Origin(call, _RACE, is_certain=False)
    axis = call.operand(0) if builtin.gives in ("workitem.id", "global.id") else None
    gives = builtin.gives + (f".{'xyz'[axis.value % 3]}" if isinstance(axis, Integer) else ".x" * bool(axis))
    return (
        (Level.DIVERGENT, Origin(call, _OWN_ID if gives else _OWN, gives=gives)) if builtin.differs else None
    )


def _of_other(body: Body, instruction: Instruction) -> Source | None:
    target = body.target
    if builtin := target.variable_builtin(instruction):
        return _of_builtin(instruction, builtin)
    if instruction.opcode == "load":
        if not (instruction.shape.flags and instruction.is_volatile_or_atomic):
            return None
        level = Level.WAVE if target.runs_in_lockstep else Level.UNKNOWN
        return level, Origin(instruction, _RACE, is_certain=False)
    description = target.describe(instruction)
    rule = target.rule(instruction) if description.divergence not in (None, "wave_index", "load") else None
    if rule and rule.divergent:
        return _of_rule(instruction, rule)
    if not is_call(instruction):
        return None
    if description.is_convergent:
        body.doubts.add(instruction)  # A butterfly of shuffles gives all lanes the same.
    has_state = description.effects & (Effect.WRITES | Effect.OTHER | Effect.CONVERGENT)
    is_function = instruction.shape.operands and description.operation != "read_register"
    is_plain = description.operation in ("expect", "objectsize") or description.operation.startswith(
        "constrained."
    )
    if not is_plain and (rule or has_state or not is_function or description.divergence == "call"):
        return Level.WAVE, Origin(instruction, _WAVE_STATE, is_certain=False)
    return None


def add_sources(body: Body, memory: Memory, trusts_callers: bool) -> None:
    for instruction in body.instructions:
        read = memory.reads.get(instruction)
        if instruction.results and instruction not in body.calls and not (read and memory.is_own(read)):
            builtin = body.builtins.get(instruction)
            if source := _of_builtin(instruction, builtin) if builtin else _of_other(body, instruction):
                body.sources[instruction] = source
    for node in body.function.instructions():  # A built-in variable may be copied, or have its address kept.
        builtin = body.target.variable_builtin(node) if type(node) is Node else None
        if builtin and (source := _of_builtin(node, builtin)):
            body.sources[node] = source
    for object in memory.pointers.objects:
        if object in memory.pointers.escaped and object.definition and object.definition.opcode == "alloca":
            body.sources[object.definition] = (
                Level.UNKNOWN,
                Origin(object.definition, _ESCAPED, is_certain=False),
            )
    for position, node in enumerate(body.inputs):
        if body.has_unknown_callers and not trusts_callers:
            body.sources[node] = Level.UNKNOWN, Origin(node, _CALLER, is_certain=False)
        elif (
            body.is_entry_point
            and not body.target.launch_bounds().is_kernel
            and position < len(body.function.arguments)
        ):
            rule = body.target.argument_rule(position)
            body.sources[node] = (
                _of_rule(node, rule) if rule.divergent else (Level.WAVE, Origin(node, _WAVE_STATE, False))
            )


def narrow_builtins(body: Body, forms: Forms, launch: Launch) -> None:
    """Make each depend on only the operands that it follows."""
    for call, builtin in body.builtins.items():
        if call in body.explained:
            continue
        _, origin = body.sources.get(call, (None, None))
        if isinstance(origin, Origin) and origin.gives.endswith(("id.y", "id.z")) and not launch.size:
            body.sources[call] = Level.ROW, origin._replace(reason=_OTHER_AXIS)
        if builtin.is_vague:
            body.doubts.add(call)
        width = forms.form(call.operand(builtin.segments)).number if builtin.segments else 0
        if builtin.follows is not None and width is not None and 0 <= width < 256:
            body.depend_only(call, map(call.operand, builtin.follows))
            if builtin.broadcasts is not None:
                body.depend(call, [body.add("one lane", call, [call.operand(builtin.broadcasts)]).value])
