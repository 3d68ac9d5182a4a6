"""One traced run on inputs that the user chose."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from mirtool.ir.source import InputError
from mirtool.sim import prepare
from mirtool.sim.program import Program, Register
from mirtool.sim.run import Moment, Run
from mirtool.sim.storage import Storage
from mirtool.sim.world import World


@dataclass(frozen=True, slots=True)
class Simulation:
    program: Program
    lanes: int
    banks: Storage | None  # None unless it ran on the hardware's registers.
    run: Run
    shown: list[tuple[int, Moment]]  # Each with its number among all the steps of the run.


def simulate(
    program: Program,
    *,
    lanes: int,
    given: Mapping[str, Sequence[int]],
    show: Collection[str] = (),
    on_hardware: bool = False,
    seed: int = 0,
    run: int = 0,
    bound: int = 0,
) -> Simulation:
    """`given` has one number for the wave, or one for each lane. With no `show`, all values are shown."""
    if on_hardware and not program.function.is_machine:
        message = "--hardware needs MIR, since LLVM IR has no EXEC and no scalar registers"
        raise InputError(message, program.function.source)
    chosen = {_named(program, name) for name in show}
    fixed = dict(_fix(program, name, numbers, lanes) for name, numbers in given.items())
    scheduler = prepare.hardware(program) if on_hardware else prepare.meaning(program)
    traced = scheduler.run(World(seed, run, lanes, program.literals, fixed), bound=bound, trace=True)
    shown = [(k, moment) for k, moment in enumerate(traced.trace, 1) if _is_shown(moment, chosen)]
    return Simulation(program, lanes, scheduler.storage if on_hardware else None, traced, shown)


def _is_shown(moment: Moment, chosen: set[Register]) -> bool:
    step = moment.step
    if not moment.lanes:
        return False
    if step.kind in ("effect", "return"):
        return True
    return not chosen.isdisjoint(step.outputs) if chosen else step.kind not in ("constant", "undefined")


def _named(program: Program, name: str) -> Register:
    name = name if name.startswith(("%", "$")) else f"%{name}"
    if name not in program.registers:
        raise program.function.source.unknown_name("value", name, program.registers)
    return program.registers[name]


def _fix(program: Program, name: str, numbers: Sequence[int], lanes: int) -> tuple[str, list[int]]:
    register = _named(program, name)
    source = program.function.source
    if register.origin == "virtual":
        step = next((step for step in program.all_steps() if register in step.outputs), None)
        if step and step.kind == "copy" and step.inputs[0].origin == "physical":
            register = step.inputs[0]  # That is how MIR receives an argument.
        elif not step or step.kind not in ("opaque", "effect", "lane_id"):
            hint = "set an argument, a physical register, a work-item id, or the result of a load or a call"
            raise InputError(f"{register.name} is computed, so it cannot be set", source, hint=hint)
    if len(numbers) not in (1, lanes):
        hint = "give one number for all lanes, or one for each, or change --lanes"
        raise InputError(f"{name} has {len(numbers)} numbers for {lanes} lanes", source, hint=hint)
    if register.variation == "wave" and len(set(numbers)) > 1:
        raise InputError(f"{name} is the same in every lane, so it takes one number", source)
    for number in numbers:
        if not -(1 << register.bits - 1) <= number < 1 << register.bits:
            raise InputError(f"{number} does not fit the {register.bits} bits of {name}", source)
    return register.name, [number % (1 << register.bits) for number in numbers] * (lanes // len(numbers))
