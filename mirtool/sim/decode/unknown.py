"""Operations whose meaning we do not have. Their results are made up, alike on both sides if they are
alike."""

from collections.abc import Iterator, Sequence
from functools import reduce

from mirtool.ir.operands import InlineAssembly, Integer
from mirtool.sim.decode.site import Site, handles, nothing
from mirtool.sim.inputs import fingerprint
from mirtool.sim.program import Action, Place
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, Origin, concatenate, reshape
from mirtool.sim.values.lanes import Lanes
from mirtool.sim.wave import Event, Wave
from mirtool.targets.description import Effect

_MULTIPLIER = 0x5851F42D4C957F2D
_REGISTER_OPERAND = {
    1: "use",
    2: "def",
    3: "def",
    5: "use",
}  # The low bits of INLINEASM's flag for an operand.


def _words(value: Bits) -> Iterator[Lanes]:
    """Its sure bits, 32 at a time. So an operand hashes alike however it is cut into elements."""
    if value.shadow:
        value = Bits(value.width, value.data & (value.shadow.undefined | value.shadow.poison) ^ value.data)
    return (value.field(low, min(32, value.width - low)).data for low in range(0, value.width, 32))


def made_up(wave: Wave, seed: Lanes, widths: Sequence[int], origin: Origin) -> list[Bits]:
    """Small numbers in some runs, since code mostly expects those. All bits of a result may be wrong."""
    total, recipe = sum(widths), wave.launch.recipe
    limit = 1 << 32 if recipe.flavour("made up") in ("wide", "boundary", "floats") else 4
    words = [Bits(32, (seed * (2 * low + 1) >> 32 & lanes.ones(32)) % limit) for low in range(0, total, 32)]
    wave.run.made_up[origin.instruction] = None
    return [x.marked(True, "made_up", origin) for x in reshape(words, widths)]


class Unknown:
    """`name` stands for all that tells it from another operation, besides its inputs."""

    def __init__(self, site: Site, name: str, effects: Effect, is_divergent: bool) -> None:
        self.name = name
        self._key = fingerprint(name)
        self._effects = effects
        self._is_divergent = is_divergent
        self._origin = Origin(site.instruction, "mirtool does not know what it computes")
        self.has_effects = bool(effects & (Effect.WRITES | Effect.OTHER))
        if Effect.READS in effects and not self.has_effects:
            site.program.features.add("unknown loads")
        site.kind = "effect" if self.has_effects else "source"

    def run(self, wave: Wave, operands: Sequence[Bits], widths: Sequence[int]) -> list[Bits]:
        seed = wave.launch.recipe.noise("made up", self._key)
        if self.has_effects:  # Its operands are compared, so its results need not depend on them.
            wave.observe("unknown", self.name, operands, ordering="reads" * (Effect.READS in self._effects))
            count = wave.counts.get(self.name, 0)
            wave.counts[self.name] = count + lanes.from_flags(wave.active)
            seed = lanes.scramble(seed, count if self._is_divergent else lanes.at(count, wave.first_lane))
            wave.changes = wave.changes + lanes.from_flags(wave.active) * (Effect.WRITES in self._effects)
        else:
            if Effect.READS in self._effects:  # So a store that moves across it changes its result.
                seed = lanes.scramble(
                    seed, wave.changes if self._is_divergent else lanes.at(wave.changes, wave.first_lane)
                )
            words = (word for operand in operands for word in _words(operand))
            seed = lanes.scramble(
                reduce(
                    lambda mixed, word: (mixed * _MULTIPLIER & lanes.ones(64)) + word & lanes.ones(64),
                    words,
                    seed,
                )
            )
        if Effect.CONVERGENT in self._effects and not self.has_effects and wave.exec:
            wave.run.meetings.append(Event(self._origin.instruction, "unknown", self.name, wave.exec, ()))
            seed = lanes.scramble(seed, wave.exec, int(lanes.as_array(seed, wave.size)[wave.active].sum()))
        if self._is_divergent:
            seed = lanes.scramble(seed, lanes.lane_numbers(wave.size) + wave.setting.first_thread)
        return made_up(wave, seed, widths, self._origin) if widths else []

    def action(self, inputs: Sequence[Place], outputs: Sequence[Place]) -> Action:
        widths = [width for output in outputs for width in output.widths]

        def action(wave: Wave) -> None:
            results = self.run(
                wave, [concatenate(each) for place in inputs if (each := place.read_all(wave))], widths
            )
            for output in outputs:
                output.write_all(wave, results[: len(output.widths)])
                del results[: len(output.widths)]

        return action


def is_divergent(site: Site) -> bool:
    """By itself, whatever its operands are."""
    if site.description.unit == "vector" and site.description.sources:
        return False
    rule = site.program.target.rule(site.instruction)
    return bool(rule and rule.divergent)


def unknown_operation(site: Site) -> Action:
    instruction, description = site.instruction, site.description
    if (
        description.control
        or instruction.shape.is_terminator
        or any(r.is_exec for r in instruction.shape.results)
    ):
        raise site.cannot_run("it changes which lanes run what, in a way that is not known")
    name = " ".join(
        [
            (instruction.callee and description.is_known and site.operation)
            or instruction.callee
            or instruction.opcode,
            *site.symbols,
        ]
    )
    if site.is_machine:
        site.inputs += [
            site.place(o) for o in instruction.shape.operands if o.is_implicit and not _is_state(o.register)
        ]
        site.outputs += [
            site.places.of_result(instruction, r)
            for r in instruction.shape.results
            if r.is_implicit and not _is_state(r.register)
        ]
    return Unknown(site, name, description.effects, is_divergent(site)).action(site.inputs, site.outputs)


def _is_state(register: object) -> bool:
    return getattr(register, "role", "") in ("exec", "mode") or getattr(register, "name", "") == "$flat_scr"


@handles("assembly")
def _assembly(site: Site) -> Action:
    instruction = site.instruction
    if instruction.shape.is_terminator or any(r.is_exec for r in instruction.shape.results):
        raise site.cannot_run("it is assembly that may branch or change EXEC")
    code = instruction.operand(0)
    if isinstance(code, InlineAssembly):
        text, site.explicit = code.text, site.explicit[1:]
    else:
        text = site.symbols[0]
        _find_machine_operands(site)
    if not text.strip() and not site.outputs and not site.inputs:
        return nothing
    is_vector = (
        any(output.bank == "vector" for output in site.outputs) if site.is_machine else is_divergent(site)
    )
    effects = Effect.OTHER if site.description.has_side_effects else Effect.NONE
    return Unknown(site, f"asm {text}", effects, is_vector).action(site.inputs, site.outputs)


def _find_machine_operands(site: Site) -> None:
    """Each follows a flag that gives its kind. The flags of results stand alone, as those are not
    operands."""
    instruction, inputs, outputs = site.instruction, [], 0
    operands = iter(instruction.shape.operands[2:])
    for operand in operands:
        flag = instruction.decode(operand)
        if isinstance(flag, Integer):
            kind, count = _REGISTER_OPERAND.get(flag.value & 7), flag.value >> 3 & 0x1FFF
        else:
            spelling = operand.template
            kind, count = (
                "def"
                if "regdef" in spelling
                else "use"
                if "reguse" in spelling or "imm" in spelling
                else None,
                1,
            )
        outputs += count * (kind == "def")
        inputs += [site.place(next(operands)) for _ in range(count * (kind == "use"))]
    site.inputs = inputs
    site.outputs = [
        site.places.of_result(instruction, result) for result in instruction.shape.results[:outputs]
    ]


@handles("export")
def _export(site: Site) -> Action:
    """The intrinsic has its mask second, and the opcode last. A compressed one has two pairs of halves."""
    site.kind = "effect"
    is_opcode, target = not site.instruction.callee, site.number(0)
    enabled = site.number(-1 if is_opcode else 1)
    is_compressed = site.number(-2) if is_opcode else "compr" in site.instruction.callee
    values = site.inputs[1 if is_opcode else 2 :][: 2 if is_compressed else 4]
    site.inputs = values = [
        v for k, v in enumerate(values) if enabled & (3 << 2 * k if is_compressed else 1 << k)
    ]
    if not values:
        return nothing
    return lambda wave: wave.observe(
        "export", f"{target} {enabled}", [value.read(wave).zext(32) for value in values]
    )


@handles("amdgcn.s.sendmsg")
def _message(site: Site) -> Action | None:
    """llc adds the one that frees a wave's registers."""
    return nothing if not site.instruction.callee and site.number(0) == 3 else None


@handles("set.mode")
def _set_mode(site: Site) -> Action:
    """llc itself changes only whether denormals are kept, and where the stack is."""
    field = site.number(1)
    if field & 63 == 1 and field >> 6 & 31 < 4:
        raise site.cannot_run("it changes how floats are rounded")
    return nothing
