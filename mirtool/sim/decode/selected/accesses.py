"""A target's own memory instructions, and the buffer intrinsics that they are selected from."""

from collections.abc import Callable, Sequence
from functools import partial

from mirtool.ir.operands import FrameIndex
from mirtool.ir.types import OPAQUE
from mirtool.sim import access
from mirtool.sim.decode.memory import buffer_address, packed_format, pointer_in, rules_for, update_function
from mirtool.sim.decode.site import Site
from mirtool.sim.program import Action, Place
from mirtool.sim.values import formats
from mirtool.sim.values.bits import Bits, concatenate, reshape
from mirtool.sim.values.memo import remembered, shared
from mirtool.sim.wave import Wave
from mirtool.targets.description import Access
from mirtool.targets.launch import Segment

Address = Callable[[Wave], Bits]
Form = tuple[Segment, list[Address], list[Place]]  # Where it goes, and the operands with its data.


def _sum(places: Sequence[Place], offset: int, width: int) -> Address:
    if len(places) == 1 and not offset and places[0].width == width:
        return places[0].read_active
    if not places:
        constant = shared(_total(offset, width))
        return lambda _: constant
    return lambda wave: remembered(_total, offset, width, *[place.read_active(wave) for place in places])


def _total(offset: int, width: int, *terms: Bits) -> Bits:
    return sum((term.zext(width) for term in terms), Bits(width, 0).of(offset))


def _data_count(kind: Access, is_split: bool) -> int:
    """Some take both values of a compare-and-swap in one register."""
    return (
        0
        if kind.operation == "load"
        else 1 + (is_split and ("cmpxchg" in kind.operation or kind.pair_stride > 0))
    )


def _last_numbers(site: Site) -> int:
    """Where the immediates start that follow its registers. A tied register may come after those."""
    kinds = [
        o.kind == "constant" and not isinstance(site.instruction.decode(o), FrameIndex) for o in site.explicit
    ]
    end = len(kinds) - (not kinds[-1])
    return max((k + 1 for k in range(end) if not kinds[k]), default=0)


def _flat(site: Site, kind: Access) -> Form:
    split, count, segment = _last_numbers(site), _data_count(kind, False), site.description.segment
    registers = site.inputs[:split]
    data = [registers.pop(0 if segment == "scratch" else 1) for _ in range(count)]
    offset = (site.number(split) + (1 << 31)) % (1 << 32) - (1 << 31)  # Some passes write it unsigned.
    address = _sum(registers, offset, 32 if segment == "scratch" else 64)
    return "private" if segment == "scratch" else "flat" if segment == "flat" else "global", [address], data


def _local(site: Site, kind: Access) -> Form:
    count = _data_count(kind, True)
    offsets = [
        (site.number(1 + count + k) & (0xFF if kind.pair_stride else 0xFFFF)) * (kind.pair_stride or 1)
        for k in range(1 + bool(kind.pair_stride))
    ]
    if site.number(1 + count + len(offsets)):
        raise site.cannot_run("it uses the global data share")
    return "local", [_sum(site.inputs[:1], offset, 32) for offset in offsets], site.inputs[1 : 1 + count]


def _scalar(site: Site, kind: Access) -> Form:
    base, *offsets = site.inputs[: 1 + len(kind.modes & {"SGPR", "IMM"})]
    offset = site.number(len(offsets)) if "IMM" in kind.modes else 0
    offset *= site.machine.scalar_offset_unit
    registers = offsets[: "SGPR" in kind.modes]
    if site.description.segment != "buffer":
        return "global", [_sum([base, *registers], offset, 64)], []
    return "global", [lambda wave: buffer_address(base.read(wave), _sum(registers, offset, 32)(wave))], []


def _is_on_stack(site: Site, resource: Place) -> bool:
    operands = site.instruction.memory
    if operands:
        return any(operand.address_space == site.machine.private_address_space for operand in operands)
    return resource.name in (
        "$private_rsrc_reg",
        site.program.function.definition.frame.info.get("scratchRSrcReg"),
    )


def _on_stack(own: Bits, common: Bits, shift: int) -> Bits:
    return own + (common.zext(32) >> Bits(32, shift))


def _buffer(site: Site, kind: Access) -> Form:
    count, modes = _data_count(kind, False), kind.modes
    has_vector = "OFFSET" not in modes
    vector, (resource, scalar) = (
        site.inputs[count : count + has_vector],
        site.inputs[count + has_vector :][:2],
    )
    offset, data = site.number(count + has_vector + 2), site.inputs[:count]
    if _is_on_stack(site, resource):
        # The scalar offset counts the bytes of the whole wave.
        shift, rest = site.decoder.wave_size.bit_length() - 1, _sum(vector, offset, 32)
        is_index = isinstance(site.instruction.decode(site.explicit[count + has_vector + 1]), FrameIndex)
        scale = 0 if is_index else shift
        return "private", [lambda wave: remembered(_on_stack, rest(wave), scalar.read(wave), scale)], data

    def address(wave: Wave) -> Bits:
        own, common = vector[0].read(wave) if vector else Bits(32, 0), _sum([scalar], offset, 32)(wave)
        if "ADDR64" in modes:
            return buffer_address(resource.read(wave), common) + own
        index = own.field(0, 32) if modes & {"IDXEN", "BOTHEN"} else None
        within = own.of(0) if "IDXEN" in modes else own.field(own.width - 32, 32)
        return buffer_address(resource.read(wave), common + within, index)

    return "global", [address], data


def _generic_buffer(site: Site, kind: Access) -> Form:
    """The intrinsics, and the generic opcodes, which always have an index and one more offset."""
    count = _data_count(kind, True)
    data, (resource, *rest) = site.inputs[:count], site.inputs[count:]
    is_scalar = "s" in kind.modes or "_S_" in site.instruction.opcode
    index = rest.pop(0) if "struct" in kind.modes or not (site.instruction.callee or is_scalar) else None
    offsets = rest[: 1 if is_scalar else 2 if site.instruction.callee else 3]
    offset = _sum(offsets, 0, 32)
    if resource.width != 128:
        raise site.cannot_run("its buffer is not given by a descriptor of 128 bits")

    def address(wave: Wave) -> Bits:
        for place in offsets if site.program.mode.is_reference else ():
            wave.forbid(place.read(wave).zext(32).data >> 30 != 0, "it reaches past the end of its buffer")
        return buffer_address(resource.read(wave), offset(wave), index.read(wave) if index else None)

    return "global", [address], data


def target_access(site: Site) -> Action:
    description, kind = site.description, site.description.access
    assert kind
    addresses: list[Address]
    if site.instruction.callee and not description.segment:
        segment, addresses, data = (
            pointer_in(site, site.inputs[0])[0],
            [site.inputs[0].read],
            site.inputs[1:2],
        )
    elif site.instruction.callee or description.unit == "generic":
        segment, addresses, data = _generic_buffer(site, kind)
    elif description.unit == "scalar":
        segment, addresses, data = _scalar(site, kind)
    else:
        segment, addresses, data = {"ds": _local, "buffer": _buffer}.get(description.segment, _flat)(
            site, kind
        )
    value, operands = (data or site.outputs)[0], site.instruction.memory
    bits = kind.bits or (site.layout.width(operands[0].type) if operands else 0) or value.width
    rules = rules_for(site, segment, OPAQUE if site.is_machine else value.type.scalar)
    if not site.is_machine and (kind.operation not in ("load", "store") or "s" in kind.modes):
        rules = rules._replace(alignment=min(bits // 8, 8 if data else 4))
    elif not site.is_machine:
        rules = rules._replace(
            is_ordered=site.number(-1) & 1 << 31 != 0 or ".atomic." in site.instruction.callee
        )
    site.kind = "source" if kind.operation == "load" else "effect"
    if kind.operation == "load":
        return site.computing(partial(_load, site, kind, addresses, min(bits, value.width), rules))
    if kind.operation != "store":
        return _update(site, kind, addresses[0], data, bits, rules)

    if len(data) == 1 and value.width == bits:
        if value.cell:
            return lambda wave: access.store(wave, addresses[0](wave), (value.read_active(wave),), rules)
        return lambda wave: access.store(wave, addresses[0](wave), value.read_all(wave), rules)

    def store(wave: Wave) -> None:
        for address, place in zip(addresses, data, strict=True):
            low = 16 * (kind.half == "hi" and place.width > 16)
            stored = (
                place.read_all(wave)
                if place.width == bits
                else [remembered(Bits.field, place.read_active(wave), low, bits)]
            )
            access.store(wave, address(wave), stored, rules)

    return store


def _load(
    site: Site, kind: Access, addresses: list[Address], bits: int, rules: access.Rules, wave: Wave
) -> list[Bits]:
    result = site.output
    if not wave.exec and result.bank == "vector":
        return [*result.read_all(wave)]
    widths = result.widths if bits == result.width else [min(bits, 32)] * max(bits // 32, 1)
    parts = [part for address in addresses for part in access.load(wave, address(wave), widths, rules)]
    if bits * len(addresses) >= result.width:
        return parts if len(addresses) == 1 and bits == result.width else reshape(parts, result.widths)
    loaded = concatenate(parts)
    extended = (loaded.sext if kind.is_signed else loaded.zext)(16 if kind.half else result.width)
    if extended.width == result.width:
        return reshape([extended], result.widths)
    old = (site.inputs[-1] if site.explicit[-1].kind != "constant" else result).read(wave)
    return [concatenate([extended, old.field(16, 16)] if kind.half == "lo" else [old.field(0, 16), extended])]


def _update(
    site: Site, kind: Access, address: Address, data: list[Place], bits: int, rules: access.Rules
) -> Action:
    name = kind.operation.removeprefix("rev.")
    packed = (
        formats.BY_NAME[kind.packed]
        if kind.packed
        else packed_format(data[0].type)
        if name in ("fadd", "minnum", "maxnum")
        else None
    )
    function = update_function(site, name, formats.BFLOAT if "bf16" in site.instruction.callee else packed)

    def action(wave: Wave) -> None:
        given = [x for place in data for x in place.read_all(wave)]
        operands = reshape(given, [bits] * (1 + (name == "cmpxchg")))[
            :: 1 if kind.operation.startswith("rev.") else -1
        ]
        old = access.update(wave, address(wave), name, function, operands, rules)
        for result in site.outputs:
            result.write(wave, old.zext(result.width))

    return action
