"""Say which kind of step each instruction of LLVM IR or generic MIR is."""

import re
from functools import cache

from mirtool.ir.model import Function, Instruction
from mirtool.sim import arithmetic
from mirtool.sim.flow import depth_first
from mirtool.sim.operands import Operands
from mirtool.sim.program import CannotRun, Kind, Program, Register, Step
from mirtool.targets.base import Target
from mirtool.targets.rules import Rank, Rule

# The first pattern that matches the whole of an opcode, or of an intrinsic's name, decides.
_KINDS: dict[str, Kind] = {
    r"phi|(?:G_)?PHI": "phi",
    r"COPY": "copy",
    r"G_F?CONSTANT": "constant",
    r"(?:G_)?IMPLICIT_DEF": "undefined",
    r"S_(?:MOV|NOT|AND|OR|XOR|ANDN2|ORN2)_B(?:32|64)": "mask",
    r"llvm\.amdgcn\.workitem\.id\.x|llvm\.r600\.read\.tidig\.x"
    r"|llvm\.nvvm\.read\.ptx\.sreg\.(?:tid\.x|laneid)": "lane_id",
    r"llvm\.amdgcn\.readfirstlane\b.*": "first_lane",
    r"llvm\.amdgcn\.ballot\b.*": "ballot",
    r"llvm\.amdgcn\.end\.cf\b.*|SI_END_CF": "wake",
    r"llvm\.amdgcn\.if\.break\b.*|SI_IF_BREAK": "break",
    r"SI_IF": "if",
    r"SI_ELSE": "else",
    r"SI_LOOP": "loop",
    r"br|switch|G_BRCOND": "branch",
    # Generic MIR uses S_CBRANCH_EXECNZ only to reach a trap, which any running lane does.
    r"G_BR|S_BRANCH|S_CBRANCH_EXECNZ": "jump",
    r"ret|unreachable|S_ENDPGM\w*|SI_(?:TC)?RETURN\w*|SI_CS_CHAIN_TC\w*|\w*WHOLE_WAVE_FUNC_RETURN": "return",
}
# The inputs, outputs and blocks that a step of each kind must have.
_COUNTS: dict[Kind, tuple[int, int, int]] = {
    "copy": (1, 1, 0),
    "constant": (1, 1, 0),
    "lane_id": (0, 1, 0),
    "first_lane": (1, 1, 0),
    "ballot": (1, 1, 0),
    "wake": (1, 0, 0),
    "break": (2, 1, 0),
    "if": (1, 1, 1),
    "else": (1, 1, 1),
    "loop": (1, 0, 1),
    "jump": (0, 0, 1),
}
_WRONG_OPERANDS = "it does not have the operands that its opcode takes"
_IGNORED = r"DBG_|LIFETIME_|ADJCALLSTACK|llvm\.(?:dbg|lifetime|assume|experimental\.noalias)\b"
_EFFECT = r"(?i)store|atomic|cmpxchg|side_effects|call|inlineasm|va_?arg|stackalloc"
_ORDERED_LOAD = r"\b(?:volatile|atomic|monotonic|acquire|seq_cst)\b(?!\.)"


@cache
def _kind_by_name(name: str) -> Kind | None:
    return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, name)), None)


def decode(function: Function, target: Target) -> Program:
    """Raises `CannotRun` if any reachable instruction is beyond the simulator."""
    operands = Operands(function, target)
    for position, argument in enumerate(function.arguments):
        register = operands.of_value(argument)
        register.origin = "argument"
        register.variation = "lane" if target.argument_rule(position).divergent else "wave"
    steps = {}
    for block in sorted(depth_first(function).preorder, key=lambda block: block.index):
        decoded = (_step(instruction, operands, target) for instruction in block.instructions)
        steps[block] = _wake_early([step for step in decoded if step])
    phis = {block: [step for step in steps[block] if step.kind == "phi"] for block in steps}
    return Program(function, steps, phis, operands.registers, operands.exec, sorted(operands.literals))


def _wake_early(steps: list[Step]) -> list[Step]:
    """The hardware wakes lanes at the top of the block, or as soon as it has computed their mask."""
    homes = {output: step for step in steps if step.kind != "phi" for output in step.outputs}
    after: dict[Step | None, list[Step]] = {}
    for step in steps:
        if step.kind in ("wake", "else"):
            after.setdefault(homes.get(step.inputs[0]), []).append(
                Step("wake", step.instruction, step.inputs)
            )
    ordered = after.get(None, [])
    for step in steps:
        if step.kind != "wake":
            ordered += [step, *after.get(step, ())]
    return ordered


def _step(instruction: Instruction, operands: Operands, target: Target) -> Step | None:
    name = instruction.callee if instruction.callee.startswith("llvm.") else instruction.opcode
    if re.match(_IGNORED, name):
        return None
    rule = target.rule(instruction)
    kind = _kind_by_name(name) or ("effect" if _has_effect(instruction, name, rule) else "opaque")
    _refuse_unknown(instruction, name, kind)
    passes_undefined_on = kind in ("phi", "copy", "effect", "return")
    inputs = operands.inputs(instruction, settles_undefined=not passes_undefined_on)
    outputs = operands.outputs(instruction)
    if kind in ("if", "else", "loop"):
        outputs = [output for output in outputs if output is not operands.exec]
    elif operands.exec in outputs:
        raise CannotRun(instruction, "it writes EXEC itself")
    label = " ".join(filter(None, (instruction.opcode, instruction.callee, _predicate(instruction))))
    step = Step(kind, instruction, inputs, outputs, blocks=instruction.targets, label=label)
    if kind == "branch":
        _read_cases(step)
    elif kind == "else":
        del inputs[1:]  # Older releases add a flag.
    _check_operands(step)
    if kind == "phi":
        step.input_from = dict(zip(step.blocks, inputs, strict=True))
    if step.kind in ("copy", "constant", "mask", "opaque"):
        _find_operations(step, name)
    _apply_rule(step, rule)
    return step


def _has_effect(instruction: Instruction, name: str, rule: Rule | None) -> bool:
    if rule and "does not know" in rule.reason:
        return True
    if not instruction.shape.results or re.search(_EFFECT, name) or "SIDE_EFFECTS" in instruction.opcode:
        return True
    return "load" in name.lower() and bool(re.search(_ORDERED_LOAD, instruction.shape.template))


def _refuse_unknown(instruction: Instruction, name: str, kind: Kind) -> None:
    is_machine = instruction.block.function.is_machine
    if re.match(r"llvm\.amdgcn\.(?:if|else|loop)\b", name) and not (is_machine and kind == "break"):
        raise CannotRun(instruction, "control-flow intrinsics only run once they are SI_IF and SI_LOOP")
    if kind in ("opaque", "effect"):
        if re.match(r"V_|S_(?:CMP|CSELECT|CBRANCH|ADD|SUB)|REG_SEQUENCE|INSERT_SUBREG", name):
            raise CannotRun(instruction, "it is a selected instruction, and only generic MIR runs")
        if instruction.shape.is_terminator or instruction.shape.names_blocks:
            raise CannotRun(instruction, f"the simulator does not know where {name} goes")
    if any(operand.subregister for operand in instruction.shape.operands):
        raise CannotRun(instruction, "it reads a subregister, and only generic MIR runs")


def _predicate(instruction: Instruction) -> str:
    if instruction.opcode in ("icmp", "fcmp"):
        return "".join(instruction.shape.flags[-1:])
    if instruction.opcode == "atomicrmw":
        return " ".join(instruction.shape.flags)
    spelled = (operand.template for operand in instruction.shape.operands[:1])
    return next((text[len("intpred(") : -1] for text in spelled if text.startswith("intpred(")), "")


def _read_cases(step: Step) -> None:
    if step.instruction.opcode == "switch":
        step.cases = {
            case.number: block for case, block in zip(step.inputs[1:], step.blocks[1:], strict=False)
        }
        step.default = step.blocks[0]
        del step.inputs[1:]
    elif step.inputs and step.blocks:
        step.cases = {1: step.blocks[0]}
        step.default = step.blocks[1] if step.blocks[1:] else None
    else:
        step.kind = "jump"


def _check_operands(step: Step) -> None:
    counts = len(step.inputs), len(step.outputs), len(step.blocks)
    if counts != ((counts[2], 1, counts[2]) if step.kind == "phi" else _COUNTS.get(step.kind, counts)):
        raise CannotRun(step.instruction, _WRONG_OPERANDS)
    if step.kind != "phi" and not set(step.blocks) <= set(step.instruction.block.successors):
        raise CannotRun(step.instruction, "it goes to a block that is not listed as a successor")


def _find_operations(step: Step, name: str) -> None:
    inputs, outputs = [r.bits for r in step.inputs], [r.bits for r in step.outputs]
    if step.kind == "copy" and step.inputs[0].origin == "exec" and outputs == [1]:
        step.kind, name = "mask", "S_MOV"
    if step.kind == "mask":
        name = name.split("_")[1].lower().replace("mov", "copy")
        if outputs == [1]:
            inputs = [1] * len(inputs)
        elif 1 in inputs:
            raise CannotRun(step.instruction, "it reads a lane mask, but its result is not an s1")
        else:
            step.kind = "compute"
    elif step.kind in ("copy", "constant"):
        name = "copy"
    elif name in ("icmp", "G_ICMP"):
        name = _predicate(step.instruction)
    else:
        name = re.sub(r"^G_|^llvm\.|\.i\d+$", "", name).lower()
    values = (register.value for register in (*step.inputs, *step.outputs))
    if any(value and value.type.length for value in values) and not arithmetic.works_on_vectors(name):
        operations = None
    else:
        operations = arithmetic.exact(name, inputs, outputs)
    if operations:
        step.operations = operations
        step.kind = "compute" if step.kind == "opaque" else step.kind
    elif step.kind != "opaque":
        raise CannotRun(step.instruction, _WRONG_OPERANDS)


def _apply_rule(step: Step, rule: Rule | None) -> None:
    """Only the target knows whether an instruction that we do not compute tells lanes apart."""
    if rule is None or step.kind in ("if", "else", "mask"):
        return
    for output in step.outputs:
        if output.origin != "virtual":
            continue
        if step.kind not in ("opaque", "effect"):
            output.is_vector |= rule.divergent
        elif not rule.divergent or _has_scalar_class(output):
            output.variation = "wave"
        else:
            output.is_vector = True
            # A cautious rule is no evidence that lanes really differ.
            output.variation = "operands" if rule.rank is Rank.CAUTIOUS else "lane"


def _has_scalar_class(register: Register) -> bool:
    return (
        register.value is not None
        and register.value.register_class.startswith(("sreg", "sgpr"))
        and register.bits > 1
    )
