"""The control flow of a machine that has one program counter: branches of the whole wave, and EXEC."""

from mirtool.ir.model import Instruction
from mirtool.sim.decode.control import control_intrinsic, end_lanes, other_successor, record_branch
from mirtool.sim.decode.operands import MachinePlaces
from mirtool.sim.decode.site import Site, handles, nothing
from mirtool.sim.program import Action, Place, Request, Step
from mirtool.sim.schedule import take_edge
from mirtool.sim.values import integers
from mirtool.sim.values.bits import Bits
from mirtool.sim.values.memo import remembered
from mirtool.sim.wave import Stop, Wave


def machine_places(site: Site) -> MachinePlaces:
    if not isinstance(site.places, MachinePlaces):
        raise site.cannot_run("only Machine IR has this operation")
    return site.places


def _mask_in(wave: Wave, place: Place) -> int:
    if place.bank == "vector":
        raise Stop("vector mask")
    return wave.decided_mask(place.read(wave))


def _wake_step(site: Site, mask: Place, saved: str = "") -> None:
    """As in llc, lanes come back on at the top of the block, unless the block itself computes their mask."""

    def wake(wave: Wave) -> None:
        if saved:
            wave.registers[saved] = Bits(wave.size, wave.exec)
        wave.set_exec(wave.exec | _mask_in(wave, mask) & ~wave.finished)

    site.decoder.add_early(Step(site.instruction, wake, [mask], (), "wake"), mask)


@handles("if else break loop end_cf")
def _structured(site: Site) -> Action:
    if not site.program.steers_exec:
        return control_intrinsic(site)
    site.kind = "control"
    places, instruction, program = machine_places(site), site.instruction, site.program
    block, source = instruction.block, site.inputs[0]
    if site.operation == "end_cf":
        mask = source.value
        if site.description.unit == "generic" or instruction.callee:  # Selection will drop such a copy.
            while (
                mask
                and (copy := mask.definition)
                and copy.block is block
                and site.machine.is_plain_copy(copy)
            ):
                mask = copy.reads[0] if copy.line > (copy.reads[0].definition or copy).line else None
        _wake_step(site, places.bits(places.of_value(mask) if mask and mask is not source.value else source))
        site.inputs = []
        return nothing
    if site.operation == "break":
        condition, earlier, result = (
            places.boolean(source),
            places.bits(site.inputs[1]),
            places.bits(site.output),
        )
        site.inputs = [condition, earlier]
        return lambda wave: result.write(
            wave, earlier.read(wave) | wave.ballot(condition.read(wave)).zext(result.width)
        )
    if not instruction.targets:
        raise site.cannot_run("it is an intrinsic in code that already steers EXEC")
    target, other, saved = instruction.targets[0], other_successor(site), f"else#{instruction.line}"
    if site.operation == "else":
        _wake_step(site, places.bits(source), saved)
    if site.operation == "if":
        source = site.inputs[0] = places.boolean(source)

    def action(wave: Wave) -> Request | None:
        if site.operation == "if":
            waiting = wave.active_among(wave.decided(source.read(wave)) == 0)
        else:
            waiting = wave.exec & (
                wave.registers[saved].data
                if site.operation == "else"
                else _mask_in(wave, places.bits(source))
            )
        waits_at, goes_to = (other, target) if site.operation == "loop" else (target, other)
        record_branch(wave, (waits_at, waiting), (goes_to, wave.exec & ~waiting))
        for result in map(places.bits, site.outputs):
            result.write(wave, Bits(wave.size, waiting).zext(result.width))
        going = wave.exec & ~waiting
        if waiting and waits_at and (moves := program.moves.get((block, waits_at))):
            wave.set_exec(waiting)
            take_edge(moves, wave, whole=False)
        wave.set_exec(going)
        if site.operation == "loop":
            return target if wave.exec else None
        return None if wave.exec or block.name in wave.launch.options.skips_not_taken else target

    return action


@handles("br.scc0 br.scc1 br.vccz br.vccnz br.execz br.execnz")
def _wave_branch(site: Site) -> Action:
    site.kind = "control"
    places, on, target, other = (
        machine_places(site),
        site.operation[3:],
        site.instruction.targets[0],
        other_successor(site),
    )
    source = places.register("$scc") if "scc" in on else places.vcc if "vcc" in on else places.exec
    site.inputs, if_set = [source], on.endswith(("1", "nz"))
    if site.description.control == "waterfall" and other:
        return _waterfall(site)

    def action(wave: Wave) -> Request | None:
        value = source.read(wave)
        if value.shadow or type(value.data) is not int:
            value = value.lane(wave.first_lane)
        if value.shadow and not value.data & ~value.doubt:  # No sure bit is set.
            wave.decided_mask(value.is_nonzero().sext(wave.size))
        is_taken = bool(value.data) == if_set and (
            on != "execz" or site.instruction.block.name not in wave.launch.options.skips_not_taken
        )
        if wave.run.trace is not None:
            record_branch(wave, (target if is_taken else other, wave.exec))
        return target if is_taken else None

    return action


def _waterfall(site: Site) -> Action:
    """The instruction before it has already turned off the lanes that are done."""
    target = site.instruction.targets[0]
    return lambda wave: target if wave.exec else None


def _save_exec(site: Site) -> Action:
    places, name = machine_places(site), site.operation.removeprefix("saveexec.")
    combine = integers.FUNCTIONS[name]
    exec, scc = (
        places.register("$exec" if site.description.width == 64 else "$exec_lo"),
        places.register("$scc"),
    )
    source, result = places.bits(site.inputs[0]), places.bits(site.output)
    site.inputs, site.outputs, site.kind = [source], [result], "control"

    def action(wave: Wave) -> None:
        old = exec.read(wave)
        exec.write(wave, remembered(combine, source.read(wave).zext(old.width), old))
        result.write(wave, old.zext(result.width))
        scc.write(wave, remembered(Bits.is_nonzero, exec.read(wave)))

    return action


handles(
    " ".join(
        f"saveexec.{n}" for n in ["and", "or", "xor", "nand", "nor", "xnor", "andn1", "andn2", "orn1", "orn2"]
    )
)(_save_exec)


@handles("enter.strict")
def _enter_strict(site: Site) -> Action:
    result, is_whole = site.output, "wwm" in site.description.encoding

    def action(wave: Wave) -> None:
        result.write(wave, Bits(result.width, wave.exec))
        wave.set_exec(-1 if is_whole else sum(15 << low for low in range(0, 64, 4) if wave.exec >> low & 15))

    return action


@handles("exit.strict")
def _exit_strict(site: Site) -> Action:
    source = site.inputs[0]
    return lambda wave: wave.set_exec(_mask_in(wave, source))


@handles("terminate.scc0")
def _terminate(site: Site) -> Action:
    scc = machine_places(site).register("$scc")
    return lambda wave: None if _mask_in(wave, scc) else end_lanes(wave, wave.launched)


def _whole_wave(site: Site) -> Action:
    raise site.cannot_run("it computes with lanes that are off")


handles("strict.wwm set.inactive init.exec amdgcn.strict.wqm amdgcn.init.exec amdgcn.init.exec.from.input")(
    _whole_wave
)
handles("amdgcn.init.whole.wave amdgcn.call.whole.wave")(_whole_wave)


def steers_exec(instruction: Instruction) -> bool:
    return any(result.is_exec for result in instruction.shape.results) or instruction.opcode.startswith(
        "S_CBRANCH"
    )
