"""Selected instructions that move registers about: spills, indexed registers, and addresses of code."""

from mirtool.ir.operands import FrameIndex, Global
from mirtool.ir.shape import OperandShape
from mirtool.ir.types import OPAQUE, integer
from mirtool.sim.decode.exec_flow import machine_places
from mirtool.sim.decode.moves import element_at, fitted, with_all_lanes, with_element
from mirtool.sim.decode.site import HANDLERS, Site, handles
from mirtool.sim.places import Register
from mirtool.sim.program import Action, Place
from mirtool.sim.values.bits import Bits, reshape
from mirtool.sim.wave import Wave

_FIRST_SUBREGISTER = 3  # The number that LLVM prints for `sub0` where it is only an immediate.


@handles("spill reload")
def _spill(site: Site) -> Action:
    """Nothing else has the address of a spill slot, so it is as good as one more register."""
    site.kind = "copy"
    index = next(operand for operand in site.instruction.operands if isinstance(operand, FrameIndex))
    register = machine_places(site).bits(
        site.output if site.operation == "reload" else site.place(site.explicit[0])
    )
    name, count = f"%{'fixed-' * index.is_fixed}stack.{index.number}", -(-register.width // 32)
    slot = Register(
        name, OPAQUE, [f"{name}#{register.bank}{k}" for k in range(count)], [32] * count, register.bank
    )
    source, result = (slot, register) if site.operation == "reload" else (register, slot)
    source, result = fitted(source, result, machine_places(site))
    site.inputs, site.outputs = [source], [result]
    action = site.computing(source.read_all)
    return with_all_lanes(action) if "wwm" in site.description.encoding else action


@handles("whole.copy")
def _copy_for_other_lanes(site: Site) -> Action | None:
    if site.instruction.opcode.startswith("STRICT"):
        raise site.cannot_run("it computes with lanes that are off")
    return HANDLERS["copy"](site)


@handles("set.m0")
def _set_m0(site: Site) -> Action:
    source, m0 = site.inputs[0], machine_places(site).register("$m0")
    site.outputs = [m0]
    return site.computing(lambda wave: [source.read(wave).zext(32)])


def _indexed(site: Site, whole: Place, index: Place, first: int, value: Place | None) -> Action:
    """An index counts registers. One past the end reaches a register that is not the vector's."""
    result = site.output
    width = (value or result).width if (value or result).keys else site.description.width
    site.inputs = [whole, index, *[value] * bool(value)]  # type: ignore[list-item]

    def compute(wave: Wave) -> list[Bits]:
        position = (index.read(wave).zext(32) + Bits(32, first)).zext(8) >> Bits(8, width // 64)
        elements = reshape(whole.read_all(wave), [width] * (whole.width // width))
        if value:
            return reshape(
                [
                    x.depending_on(position)
                    for x in with_element(elements, position, value.read(wave).zext(width))
                ],
                result.widths,
            )
        return reshape([element_at(elements, position).depending_on(position)], result.widths)

    return site.computing(compute)


@handles("indexed.insert indexed.extract")
def _indexed_pseudo(site: Site) -> Action:
    whole, *rest = site.inputs[:-1]
    if site.number(-1) != _FIRST_SUBREGISTER:
        raise site.cannot_run("it counts from a register that is not the vector's first")
    value = rest.pop(0) if site.operation == "indexed.insert" else None
    return _indexed(site, whole, rest[0] if rest else machine_places(site).register("$m0"), 0, value)


@handles("indexed.by.lane")
def _indexed_by_lane(site: Site) -> Action:
    whole, index, _, *value = site.inputs
    return _indexed(site, whole, index, site.number(2) & 0xFFFF_FFFF, value[0] if value else None)


@handles("indexed.read indexed.write")
def _indexed_move(site: Site) -> Action:
    """The first register is named by itself, and the vector that it is part of in an implicit operand."""
    places, shape = machine_places(site), site.instruction.shape
    is_write = site.operation == "indexed.write"
    start = shape.results[0] if is_write and not shape.results[0].is_implicit else site.explicit[0]
    implicit = (
        places.of_result(site.instruction, operand) for operand in shape.operands if operand.is_implicit
    )
    base = places.of_result(site.instruction, start)
    whole = next(place for place in implicit if base.keys[0] in place.keys)
    if is_write:
        site.outputs = [whole]
    return _indexed(
        site,
        whole,
        places.register("$m0"),
        [*whole.keys].index(base.keys[0]),
        site.inputs[-1] if is_write else None,
    )


# All code is taken to lie at address 0, so an address relative to it is the address itself.


@handles("get.pc")
def _get_pc(site: Site) -> Action:
    site.kind = "constant"
    return site.computing(lambda _: reshape([Bits(64, 0)], site.output.widths))


@handles("pc.relative")
def _pc_relative(site: Site) -> Action:
    site.kind = "constant"
    symbol = site.instruction.operand(0)
    assert isinstance(symbol, Global)
    address = site.places.constants.place(symbol, integer(64), site.inputs[0].name)
    site.inputs = [address]
    return site.computing(lambda wave: reshape(address.read_all(wave), site.output.widths))


def without_pc_offset(site: Site, operand: OperandShape) -> Place:
    """A relocation is relative to its own place, so its offset includes the bytes since the S_GETPC."""
    symbol, instructions = site.instruction.decode(operand), site.instruction.block.instructions
    assert isinstance(symbol, Global)
    distance = 4
    for earlier in (
        reversed(instructions[: instructions.index(site.instruction)]) if "rel" in symbol.relocation else ()
    ):
        if site.machine.describe(earlier).operation == "get.pc":
            symbol = symbol._replace(offset=symbol.offset - distance)
            break
        distance += 8 if any(isinstance(each, Global) for each in earlier.operands) else 4
    return site.places.constants.place(symbol, integer(64), f"@{symbol.name}")
