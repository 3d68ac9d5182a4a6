"""One traced run on inputs that the user chose."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from mirtool.ir.model import Function
from mirtool.ir.source import InputError
from mirtool.sim.decode.function import decode
from mirtool.sim.places import Register
from mirtool.sim.program import Bank, CannotRun, Mode, Place, Program
from mirtool.sim.trials import Trials, wave_size_of
from mirtool.sim.values.bits import concatenate
from mirtool.sim.values.lanes import lanes_in, ones
from mirtool.sim.wave import Ending, Run, TraceEntry
from mirtool.targets.base import FROM_FILE, TargetOptions


@dataclass(frozen=True, slots=True)
class Simulation:
    program: Program
    on_hardware: bool
    run: Run
    shown: list[tuple[int, TraceEntry]]  # Each with its number among all the steps of the run.

    @property
    def lanes(self) -> int:
        """Of the wave that is shown."""
        return self.run.launch.launched(self.run.launch.waves[0]).bit_count()

    @property
    def ending(self) -> Ending:
        return self.run.ending

    def values(self, name: str) -> list[int | None]:
        """What each lane last computed, as one number. None where any of it is undefined, or it never did."""
        wanted, found = _named(self.program, name).name, list[int | None]([None] * self.lanes)
        for entry in (each for each in self.run.trace or () if each.wave == self.run.launch.waves[0]):
            for place, scalars in zip(entry.step.outputs, entry.outputs, strict=False):
                for lane in lanes_in(entry.lanes & ones(self.lanes)) if place.name == wanted else ():
                    own = concatenate(scalars).lane(lane)
                    found[lane] = None if own.marks.undefined or own.marks.poison else own.data
        return found


def simulate(
    function: Function,
    target: TargetOptions = FROM_FILE,
    *,
    lanes: int | None = None,
    given: Mapping[str, Sequence[int]] | None = None,
    show: Collection[str] = (),
    on_hardware: bool = False,
    seed: int = 0,
    run: int = 1,
    max_steps: int = 0,
) -> Simulation:
    """`given` has one number for the wave, or one for each lane. With no `show`, all values are shown."""
    if on_hardware and not function.is_machine:
        raise InputError(
            "--hardware needs MIR, since LLVM IR has no EXEC and no scalar registers", function.source
        )
    given = given or {}
    lanes = lanes or next((len(numbers) for numbers in given.values() if len(numbers) > 1), None)
    wave_size = wave_size_of([function], target)
    if lanes and lanes > wave_size:
        raise InputError(f"a wave of {function.name} has only {wave_size} lanes", function.source)
    try:
        program = decode(
            function, target, Mode(wave_size, True, infers_banks=on_hardware, checks_exec=on_hardware)
        )
        trials = Trials(program, seed, lanes)
    except CannotRun as error:
        raise error.instruction.error(f"cannot run this instruction: {error.reason}") from error
    chosen = {_named(program, name).name for name in show}
    fixed = dict(_fix(program, name, numbers, lanes or wave_size) for name, numbers in given.items())
    replayed = next(islice(trials, run - 1, None), None) if run > 8 else None
    launch = trials.launch(replayed.launch.recipe if replayed else trials.recipe(run - 1), fixed)
    traced = trials.run(launch, max_steps, trace=True)
    if traced.ending == "cannot run" and traced.last:
        raise traced.last.error(f"cannot run this instruction: {traced.reason}")
    steps = enumerate((entry for entry in traced.trace or () if entry.wave == launch.waves[0]), 1)
    return Simulation(
        program, on_hardware, traced, [(k, entry) for k, entry in steps if _is_shown(entry, chosen)]
    )


def _is_shown(entry: TraceEntry, chosen: set[str]) -> bool:
    step = entry.step
    if not entry.lanes and not any(place.bank != "vector" for place in step.outputs):
        return False
    if step.kind == "effect":
        return True
    return any(place.name in chosen for place in step.outputs) if chosen else step.kind != "constant"


def _named(program: Program, name: str) -> Place:
    name = name if name.startswith(("%", "$")) else f"%{name}"
    if name not in program.places:
        raise program.function.source.unknown_name("value", name, program.places)
    return program.places[name]


def _argument_in_ir(program: Program, name: str) -> Place | None:
    """MIR gets it in registers or in memory, and has no name for it."""
    name, definition = f"%{name.removeprefix('%')}", program.function.definition
    for parameter in definition.signature.parameters if definition.source else ():
        if parameter.text.split()[-1] == name and name not in program.places:
            bank: Bank = "scalar" if program.bounds.is_kernel or "inreg" in parameter.attributes else "vector"
            return Register(
                name, parameter.type, (), [program.target.layout.width(parameter.type) or 64], bank
            )
    return None


def _fix(program: Program, name: str, numbers: Sequence[int], lanes: int) -> tuple[str, Sequence[int]]:
    place, source = _argument_in_ir(program, name) or _named(program, name), program.function.source
    if place.value and place not in program.parameters:
        step = next((step for step in program.all_steps() if place in step.outputs), None)
        if step and step.kind == "copy" and step.inputs[0].name[0] == "$":
            place = (
                step.inputs[0] if len(step.inputs[0].keys) == 1 else place
            )  # That is how MIR receives an argument.
        elif not step or step.kind not in ("source", "effect"):
            hint = "set an argument, a physical register, a work-item id, or the result of a load or a call"
            raise InputError(f"{place.name} is computed, so it cannot be set", source, hint=hint)
    if len(numbers) not in (1, lanes):
        hint = "give one number for all lanes, or one for each, or change --lanes"
        raise InputError(f"{name} has {len(numbers)} numbers for {lanes} lanes", source, hint=hint)
    is_shared = (
        place in program.parameters
        and not program.target.argument_rule(program.parameters.index(place)).divergent
    )
    if (is_shared or (place.bank == "scalar" and not place.value)) and len(set(numbers)) > 1:
        raise InputError(f"{name} is the same in every lane, so it takes one number", source)
    for number in numbers:
        if not -(1 << place.width - 1) <= number < 1 << place.width:
            raise InputError(f"{number} does not fit the {place.width} bits of {name}", source)
    return place.name, numbers
