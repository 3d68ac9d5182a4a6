"""Branches that each lane takes for itself, and what else decides which lanes go on."""

from mirtool.ir.model import Block
from mirtool.sim.decode.alu import Alu
from mirtool.sim.decode.arithmetic import predicate_numbered
from mirtool.sim.decode.memory import by_value
from mirtool.sim.decode.operands import MachinePlaces
from mirtool.sim.decode.site import Site, handles, nothing
from mirtool.sim.decode.unknown import unknown_operation
from mirtool.sim.program import Action, Place, Request
from mirtool.sim.schedule import fall_through
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, lane_bits
from mirtool.sim.values.memo import remembered
from mirtool.sim.wave import Stop, Wave


def other_successor(site: Site) -> Block | None:
    """Where a machine branch that is not taken leads."""
    block = site.instruction.block
    later = block.instructions[block.instructions.index(site.instruction) + 1 :]
    return next((each.targets[0] for each in later if each.targets), None) or fall_through(block)


def record_branch(wave: Wave, *ways: tuple[Block | None, int]) -> dict[Block, int]:
    wave.sent = {}
    for block, mask in ways:
        if block and mask:
            wave.sent[block] = wave.sent.get(block, 0) | mask
    return wave.sent


@handles("br")
def _branch(site: Site) -> Action:
    site.kind = "control"
    targets = site.instruction.targets
    if not site.explicit:
        return lambda _: targets[0]
    condition, other = site.inputs[0], other_successor(site) if site.is_machine else targets[1]

    def action(wave: Wave) -> Request | None:
        flag = condition.read(wave)
        if flag.shadow or flag.width > 1:
            wave.decided(flag := flag.field(0, 1))
        taken = wave.exec * flag.data if type(flag.data) is int else wave.ballot(flag).data
        sent = record_branch(wave, (targets[0], taken), (other, wave.exec & ~taken))
        if not site.is_machine:
            return sent
        if not wave.exec:
            return targets[0] if lanes.is_uniform(flag.data) and flag.data else None
        return {targets[0]: taken} if taken else None

    return action


def _lanes_with(selector: Bits, size: int, *cases: Bits) -> list[int]:
    return [lanes.mask_of(selector.data == case.data, size) for case in cases]


@handles("switch")
def _switch(site: Site) -> Action:
    site.kind = "control"
    (value, *cases), (default, *targets) = site.inputs, site.instruction.targets
    site.inputs = [value]

    def action(wave: Wave) -> Request:
        wave.decided(selector := value.read(wave))
        masks = remembered(_lanes_with, selector, wave.size, *[case.read(wave) for case in cases])
        ways = [(target, mask & wave.exec) for target, mask in zip(targets, masks, strict=True)]
        return record_branch(wave, *ways, (default, wave.exec & ~sum(mask for _, mask in ways)))

    return action


_DEBUG_TRAP = 3  # A debugger may resume the wave.


@handles("unreachable trap ubsantrap")
def _unreachable(site: Site) -> Action:
    site.kind = "control"
    if site.instruction.opcode == "S_TRAP" and site.number(0) == _DEBUG_TRAP:
        return unknown_operation(site)

    def action(wave: Wave) -> None:
        raise Stop(
            "undefined behaviour", reason="it was reached" if site.operation == "unreachable" else "it traps"
        )

    return action


@handles("assume")
def _assume(site: Site) -> Action:
    condition = site.inputs[0]
    bundled = [
        o
        for o in site.instruction.shape.operands
        if o.bundle and "align" in o.bundle.format(*site.instruction.words)
    ]
    aligned = [*map(site.place, bundled)] if len(bundled) == 2 else []

    def action(wave: Wave) -> None:
        wave.forbid(
            wave.decided(condition.read(wave), "undefined behaviour", "it assumes an undefined value") == 0,
            "what it assumes is false",
        )
        if aligned:
            wave.forbid(
                aligned[0].read(wave).data % max(aligned[1].read(wave).data, 1) != 0,
                "what it assumes is false",
            )

    return action


@handles("barrier")
def _barrier(site: Site) -> Action:
    site.kind = "effect"
    site.program.features.add("barrier")

    def action(wave: Wave) -> Request:
        wave.observe("barrier", "", ())
        return "barrier"

    return action


def end_lanes(wave: Wave, ended: int) -> Request | None:
    wave.finished |= ended
    wave.set_exec(wave.exec & ~ended)
    return "return" if not wave.launched & ~wave.finished else None


@handles("kill demote kill.compare")
def _kill(site: Site) -> Action:
    """A demoted lane would stay on to help with derivatives, which are unknown to us anyway."""
    site.kind = "effect"
    condition, is_inverted = site.inputs[0], False
    if isinstance(site.places, MachinePlaces) and site.operation != "kill.compare":
        condition, is_inverted = (
            site.places.boolean(condition),
            len(site.explicit) > 1 and site.number(1) != 0,
        )
    compare = (
        Alu(site).function(predicate_numbered(site.number(2) & 15))
        if site.operation == "kill.compare"
        else None
    )

    def action(wave: Wave) -> Request | None:
        lives = (
            compare(*(place.read(wave).zext(32) for place in site.inputs[:2]))
            if compare
            else condition.read(wave)
        )
        everyone, killed = wave.exec, wave.active_among(wave.decided(lives) == is_inverted)
        if killed and site.operation == "demote":
            wave.run.steered_by = wave.run.steered_by or wave.origin(
                "the lanes that it demotes go on as helpers"
            )
        wave.set_exec(killed)
        wave.observe("kill", "", ())
        wave.set_exec(everyone)
        return end_lanes(wave, killed)

    return action


@handles("amdgcn.endpgm")
def _end_of_wave(site: Site) -> Action:
    site.kind = "control"

    def action(wave: Wave) -> Request | None:
        if wave.exec != wave.launched & ~wave.finished:
            raise site.cannot_run("it ends the wave while some lanes are elsewhere")
        return end_lanes(wave, wave.exec)

    return action


# The control-flow intrinsics, where each lane still follows its own branches. `parked` tracks what EXEC would
# do.


def _in_own_mask(wave: Wave, mask: Place) -> int:
    """The active lanes that have their own bit set in their own copy."""
    return wave.active_among(wave.decided(lane_bits(mask.read(wave), wave.size)) != 0)


def _write_pair(site: Site, wave: Wave, going: int) -> None:
    waiting = wave.exec & ~going
    wave.parked |= waiting
    scalars = [
        Bits(1, lanes.from_flags(lanes.flags_of(going, wave.size))),
        Bits(site.outputs[-1].widths[-1], waiting & lanes.ones(site.outputs[-1].widths[-1])),
    ]
    for k, output in enumerate(site.outputs):
        output.write_all(wave, scalars[k : k + len(output.widths)])


def control_intrinsic(site: Site) -> Action:
    site.kind = "control"
    source = site.inputs[0]

    def action(wave: Wave) -> None:
        if site.operation == "if":
            _write_pair(site, wave, wave.active_among(wave.decided(source.read(wave)) != 0))
        elif site.operation == "break":
            earlier = site.inputs[1].read(wave)
            site.output.write(wave, earlier | wave.ballot(source.read(wave)).zext(earlier.width))
        elif site.operation == "loop":
            wave.parked |= (leaving := _in_own_mask(wave, source))
            site.output.write(wave, Bits(1, lanes.from_flags(lanes.flags_of(leaving, wave.size))))
        else:
            wave.parked &= ~(woken := _in_own_mask(wave, source))
            if site.operation == "else":
                _write_pair(site, wave, woken)

    return action


# Convergence tokens. A token's value names a group: lanes with the same one run a controlled operation
# together.


@handles("convergence.entry convergence.anchor convergence.loop")
def _token(site: Site) -> Action:
    site.kind = "constant"
    if site.is_machine:
        site.inputs = site.outputs = []
        return nothing
    result, parents = site.output, _tokens(site)
    memo = f"{result.name}#parent"

    def action(wave: Wave) -> None:
        if not parents:
            result.write(wave, Bits(64, lanes.scramble(wave.run.steps)))
            return
        parent, seen = parents[0].read(wave).data, wave.registers.get(memo)
        earlier = lanes.where(seen.data == parent, result.read(wave).data, parent, 64) if seen else parent
        wave.registers[memo] = Bits(64, lanes.where(wave.active, parent, seen.data if seen else 0, 64))
        result.write(wave, Bits(64, lanes.scramble(earlier)))

    return action


def _tokens(site: Site) -> list[Place]:
    bundled = (o for o in site.instruction.shape.operands if o.bundle)
    return [site.place(o) for o in bundled if "convergencectrl" in o.bundle.format(*site.instruction.words)]


def under_token(site: Site, action: Action) -> Action:
    tokens = _tokens(site)
    if not tokens or site.description.is_token:
        return action

    def grouped(wave: Wave) -> Request | None:
        requests: list[Request | None] = []
        by_value(wave, tokens[0].read(wave).data, lambda _: requests.append(action(wave)))
        calls = [call for request in requests if isinstance(request, list) for call in request]
        return calls or next(filter(None, requests), None)

    return grouped
