"""Operations that tell lanes apart, or that pass values between them."""

from collections.abc import Callable
from functools import reduce

from mirtool.ir.operands import Symbol
from mirtool.ir.types import BOOLEAN
from mirtool.sim.decode import dpp
from mirtool.sim.decode.alu import alu_for
from mirtool.sim.decode.arithmetic import predicate_numbered
from mirtool.sim.decode.moves import with_all_lanes
from mirtool.sim.decode.operands import MachinePlaces
from mirtool.sim.decode.site import Site, handles
from mirtool.sim.places import View
from mirtool.sim.program import Action, Place
from mirtool.sim.values import integers, lanes
from mirtool.sim.values.bits import Bits, Origin, blend, lane_bits
from mirtool.sim.values.lanes import Lanes, lane_numbers, ones
from mirtool.sim.wave import Wave

_SPECIAL = [
    *(
        f"{name}.{axis}"
        for name in ("workitem.id", "workgroup.id", "workgroup.size", "workgroup.count")
        for axis in "xyz"
    ),
    *(f"amdgcn.{name}.ptr" for name in ("dispatch", "queue", "kernarg.segment", "implicitarg")),
    *("wave.size", "amdgcn.wave.id", "amdgcn.dispatch.id"),
]


def _special(site: Site) -> Action:
    site.kind = "source"
    name, width = site.operation, site.output.width
    site.program.features.add(name)
    if name.startswith("workitem.id") and name[-1] != "x":
        site.program.features.add("more axes")
    if "kernarg" in name and not site.program.bounds.is_kernel:
        return site.computing(lambda _: [Bits(width, 0)])
    if site.program.mode.is_reference and name in site.program.bounds.unused:
        return lambda wave: wave.forbid(True, "its function promises not to ask for it")
    if name.endswith(".ptr"):
        site.program.features.add("kernel segment")
    output = site.output
    return lambda wave: output.write(wave, wave.launch.special_value(name, wave.index, width))


handles(" ".join(_SPECIAL))(_special)


@handles("amdgcn.ps.live amdgcn.live.mask")
def _is_live(site: Site) -> Action:
    """No lane of ours is only a helper."""
    result = site.places.boolean(site.output) if isinstance(site.places, MachinePlaces) else site.output
    return lambda wave: result.write(wave, Bits(1, 1))


@handles("read_register")
def _read_exec(site: Site) -> Action | None:
    node, module = site.instruction.operand(0), site.program.function.definition.module.ir
    name = next(iter(module.metadata_node(node.name)), "") if isinstance(node, Symbol) else ""
    if name not in ("exec", "exec_lo", "exec_hi") or site.is_machine:
        return None
    width, low = site.output.width, 32 * (name == "exec_hi")
    return site.computing(lambda wave: [Bits(width, wave.exec >> low & ones(width))])


def _sources(site: Site) -> list[Place]:
    """A selected instruction's immediates have 64 bits, and its registers 32."""
    if site.instruction.callee or site.description.unit == "generic":
        return site.inputs
    return [place if place.width == 32 else View(place, place.type, [32]) for place in site.inputs]


def _common(site: Site, wave: Wave, place: Place) -> int:
    """An operand that all lanes have to agree on."""
    value = place.read(wave)
    number = lanes.at(
        wave.decided(value, "undefined behaviour", "its lane number is undefined"), wave.first_lane
    )
    if site.program.mode.is_reference:
        wave.forbid(value.data != number, "its lanes disagree on an operand that has to be uniform")
    return number


def from_lanes(site: Site, wave: Wave, value: Bits, sources: Lanes) -> Bits:
    """To an intrinsic, a lane that is off has no value. An opcode finds what its register holds."""
    moved = value.permuted(sources)
    if site.instruction.callee and site.program.mode.is_reference:
        return moved.marked(lanes.flags_of(wave.exec, wave.size)[sources] ^ True, "undefined")
    return moved


@handles("amdgcn.mbcnt.lo amdgcn.mbcnt.hi")
def _count_below(site: Site) -> Action:
    (mask, base, *_), low = _sources(site), 32 * site.operation.endswith("hi")
    size = site.decoder.wave_size
    below = Bits(32, (1 << lane_numbers(size)) - 1 >> low & ones(32))
    return site.computing(
        lambda wave: [integers.FUNCTIONS["ctpop"](mask.read(wave) & below) + base.read(wave)]
    )


@handles("amdgcn.readfirstlane any_lane")
def _first_lane(site: Site) -> Action:
    source, result = _sources(site)[0], site.output
    if source.type == BOOLEAN and site.operation == "any_lane":
        return lambda wave: result.write(wave, wave.ballot(source.read(wave)).is_nonzero().zext(result.width))
    if source.widths != result.widths:
        source = View(source, result.type, result.widths)
    return site.computing(lambda wave: [x.lane(wave.first_lane) for x in source.read_all(wave)])


@handles("amdgcn.readlane")
def _read_lane(site: Site) -> Action:
    source, lane = _sources(site)[:2]

    def read(wave: Wave) -> list[Bits]:
        number = _common(site, wave, lane) % wave.size
        return [from_lanes(site, wave, x, number) for x in source.read_all(wave)]

    return site.computing(read)


@handles("amdgcn.writelane")
def _write_lane(site: Site) -> Action:
    """The opcode writes its lane even if that is off."""
    source, lane, old = _sources(site)[:3]
    result, is_opcode = site.output, not site.instruction.callee
    if is_opcode and old.name == result.name:
        old = result

    def action(wave: Wave) -> None:
        is_chosen = lane_numbers(wave.size) == _common(site, wave, lane) % wave.size
        if not is_opcode and site.program.mode.is_reference:
            _common(site, wave, source)
        pairs = zip(source.read_all(wave), old.read_all(wave), strict=True)
        scalars = [blend(is_chosen, new.lane(wave.first_lane), kept) for new, kept in pairs]
        (with_all_lanes if is_opcode else lambda write: write)(lambda wave: result.write_all(wave, scalars))(
            wave
        )

    return action


def _ballot_of(site: Site, condition: Callable[[Wave], Bits]) -> Action:
    result = site.places.bits(site.output) if isinstance(site.places, MachinePlaces) else site.output
    return lambda wave: result.write(wave, wave.ballot(condition(wave).field(0, 1)).zext(result.width))


@handles("amdgcn.ballot")
def _ballot(site: Site) -> Action:
    return _ballot_of(site, site.inputs[0].read)


@handles("amdgcn.icmp amdgcn.fcmp")
def _ballot_of_comparison(site: Site) -> Action | None:
    number, (x, y, _) = site.number(2), site.inputs
    if number not in (range(16) if site.operation.endswith("fcmp") else range(32, 42)):
        return None
    compare = alu_for(site).function(predicate_numbered(number))
    assert compare
    return _ballot_of(site, lambda wave: compare(x.read(wave), y.read(wave)))


@handles("amdgcn.inverse.ballot inverse.ballot")
def _own_bit(site: Site) -> Action:
    mask, result = site.inputs[0], site.output
    if not site.instruction.callee:
        return lambda wave: result.write(wave, mask.read(wave).lane(wave.first_lane).zext(result.width))
    return site.computing(lambda wave: [lane_bits(Bits(mask.width, _common(site, wave, mask)), wave.size)])


def _reduce_wave(site: Site) -> Action | None:
    name = site.operation.rpartition(".")[2]
    combine = integers.FUNCTIONS[{"min": "smin", "max": "smax", "sub": "add"}.get(name, name)]
    source = site.inputs[0]

    def reduced(wave: Wave) -> list[Bits]:
        value = source.read(wave)
        total = reduce(combine, map(value.lane, lanes.lanes_in(wave.exec) or [0]))
        return [total.of(0) - total if name == "sub" else total]

    return site.computing(reduced)


handles(
    " ".join(
        f"amdgcn.wave.reduce.{n}" for n in ["umin", "umax", "min", "max", "add", "sub", "and", "or", "xor"]
    )
)(_reduce_wave)


def _or_zero_if_off(wave: Wave, value: Bits, sources: Lanes) -> Bits:
    return blend(wave.active[sources], value.permuted(sources), value.of(0))


@handles("amdgcn.ds.bpermute amdgcn.ds.permute")
def _permute(site: Site) -> Action:
    address, source, *offset = _sources(site)
    is_intrinsic = bool(site.instruction.callee)
    open_choice = Origin(site.instruction, "LLVM does not keep the 0 that a lane which is off gives", True)
    is_split = site.program.target.permutes_within_halves

    def permuted(wave: Wave) -> list[Bits]:
        index = sum((place.read(wave) for place in offset[:1]), address.read(wave)).field(2, 6)
        own, value = lane_numbers(wave.size), source.read(wave)
        others = lanes.as_array(index.data % 32 | own & 32 if is_split else index.data % wave.size, wave.size)
        if site.operation.endswith("bpermute"):
            fetched = _or_zero_if_off(wave, value, others).depending_on(index)
            return [fetched.marked(~wave.active[others] & is_intrinsic, "made_up", open_choice)]
        result = value.of(0)
        for lane in lanes.lanes_in(wave.exec):
            result = blend(own == others[lane], value.lane(lane), result).depending_on(index.lane(lane))
        return [result]

    return site.computing(permuted)


@handles("amdgcn.ds.swizzle")
def _swizzle(site: Site) -> Action | None:
    source, pattern, own = _sources(site)[0], site.number(1) & 0xFFFF, lane_numbers(site.decoder.wave_size)
    if pattern >= 0xC000:
        return None
    in_quad = own - own % 4 + (pattern >> own % 4 * 2 & 3)
    others = (
        in_quad if pattern >> 15 else own & 32 | (own & pattern & 31 | pattern >> 5 & 31) ^ pattern >> 10 & 31
    )
    return site.computing(lambda wave: [_or_zero_if_off(wave, source.read(wave), others)])


@handles("amdgcn.update.dpp amdgcn.mov.dpp")
def _update_dpp(site: Site) -> Action | None:
    has_old = site.operation.endswith("update.dpp")
    control = dpp.control(site.decoder.wave_size, *(site.number(k + has_old) for k in range(1, 5)))
    old, source = site.inputs[0], site.inputs[has_old]
    if control is None:
        return None

    def moved(wave: Wave) -> list[Bits]:
        kept = (
            old.read_all(wave)
            if has_old
            else [x.marked(site.program.mode.is_reference, "undefined") for x in old.read_all(wave)]
        )
        return [
            blend(control.writes(wave), control.fetch(wave, x), y)
            for x, y in zip(source.read_all(wave), kept, strict=True)
        ]

    return site.computing(moved)


@handles("amdgcn.permlane16 amdgcn.permlanex16")
def _permute_row(site: Site) -> Action:
    places, own = _sources(site), lane_numbers(site.decoder.wave_size)
    if site.instruction.callee:
        (old, source, low, high), fetches_inactive, gives_zero = places[:4], site.number(4), site.number(5)
    else:
        (source, low, high), old, fetches_inactive, gives_zero = (
            places[1:6:2],
            places[6],
            site.number(0),
            site.number(2),
        )
    row = own & 48 ^ 16 * ("x16" in site.operation)

    def permuted(wave: Wave) -> list[Bits]:
        others = row | (_common(site, wave, high) << 32 | _common(site, wave, low)) >> own % 16 * 4 & 15
        pairs = zip(source.read_all(wave), old.read_all(wave), strict=True)
        if fetches_inactive:
            return [from_lanes(site, wave, x, others) for x, _ in pairs]
        return [
            blend(wave.active[others], x.permuted(others), x.of(0) if gives_zero else y) for x, y in pairs
        ]

    return site.computing(permuted)


@handles("amdgcn.permlane64")
def _swap_halves(site: Site) -> Action:
    source, size = _sources(site)[0], site.decoder.wave_size
    others = (lane_numbers(size) ^ 32) % size
    return site.computing(lambda wave: [from_lanes(site, wave, x, others) for x in source.read_all(wave)])


@handles("amdgcn.permlane16.swap amdgcn.permlane32.swap")
def _swap_rows(site: Site) -> Action:
    """The odd rows of the first trade places with the even rows of the second. Lanes that are off keep
    theirs."""
    (first, second, *_), distance = _sources(site), 16 if "16" in site.operation else 32
    own, results = lane_numbers(site.decoder.wave_size), site.outputs
    others = (own ^ distance) % len(own)

    def action(wave: Wave) -> None:
        x, y = first.read(wave), second.read(wave)
        is_odd, is_on = own & distance != 0, wave.active[others]
        swapped = [
            blend(is_odd & is_on, y.permuted(others), x),
            blend(~is_odd & is_on, x.permuted(others), y),
        ]
        for k, result in enumerate(results):
            result.write_all(wave, swapped[k : k + len(result.widths)])

    return action
