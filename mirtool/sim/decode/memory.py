"""Loads, stores and atomics of LLVM IR and generic MIR."""

from collections.abc import Callable, Sequence
from functools import partial

from mirtool.ir.layout import DataLayout
from mirtool.ir.operands import MemoryOperand
from mirtool.ir.types import OPAQUE, Type
from mirtool.sim import access
from mirtool.sim.access import Rules
from mirtool.sim.cells import WRITTEN
from mirtool.sim.decode.alu import Alu
from mirtool.sim.decode.constants import scalars_of
from mirtool.sim.decode.pointers import offset_by
from mirtool.sim.decode.site import Site, handles
from mirtool.sim.program import Action, Place
from mirtool.sim.values import formats, lanes
from mirtool.sim.values.bits import Bits, concatenate, reshape, select
from mirtool.sim.values.memo import remembered
from mirtool.sim.wave import EventKind, Wave
from mirtool.targets.launch import Segment

MAX_COPIED = 1 << 16
_UPDATES = {
    **{"min": "smin", "max": "smax", "fmin": "minnum", "fmax": "maxnum", "sub": "sub"},
    **{"fminimum": "minimum", "fmaximum": "maximum", "usub_sat": "usub.sat"},
}


def ordering_of(operand: MemoryOperand) -> str:
    return f"{operand.ordering[0]} {operand.scope}".strip() if operand.ordering else ""


def _natural_alignment(site: Site, operand: MemoryOperand) -> int:
    return (
        site.layout.store_size(operand.type)
        if operand.loads and operand.stores
        else site.layout.alignment(operand.type)
    )


def rules_for(site: Site, segment: Segment, scalar: Type = OPAQUE) -> Rules:
    """Only LLVM IR promises an alignment."""
    operands = site.instruction.memory
    alignment = (
        operands[0].alignment or _natural_alignment(site, operands[0])
        if operands and not site.is_machine
        else 1
    )
    # LLVM merges and drops `unordered` accesses as it does plain ones.
    is_ordered = any(each.is_volatile or {*each.ordering} - {"unordered"} for each in operands)
    return Rules(segment, alignment, is_ordered, ordering_of(operands[0]) if operands else "", scalar)


def buffer_address(resource: Bits, offset: Bits, index: Bits | None = None) -> Bits:
    """Buffers are taken to be large enough, and not swizzled."""
    if index:
        offset = offset + index * resource.field(48, 14).zext(32)
    return resource.field(0, 48).zext(64) + offset.zext(64)


def pointer_in(site: Site, place: Place) -> tuple[Segment, Callable[[Bits], Bits]]:
    """Its segment, and how to get an address in that from it."""
    segment = site.program.target.segments.get(place.type.scalar.address_space)
    if segment is None:
        raise site.cannot_run("its address space is not supported")
    if segment == "buffer":
        return "global", lambda fat: buffer_address(fat.field(32, 128), fat.field(0, 32))
    return segment, _itself


def _itself(pointer: Bits) -> Bits:
    return pointer


def fields_of(type: Type, layout: DataLayout, offset: int = 0) -> list[tuple[int, Type]]:
    """The scalars and vectors of an aggregate, each with its offset."""
    if type.kind not in ("struct", "array"):
        return [(offset, type)]
    scalars_of(type)
    return [
        field
        for k in range(type.size)
        for field in fields_of(type.element(k), layout, offset + layout.offset(type, k))
    ]


def _field_address(to_address: Callable[[Bits], Bits], offset: int, pointer: Bits) -> Bits:
    return to_address(offset_by(pointer, Bits(32 if pointer.width > 64 else pointer.width, offset)))


def _pieces(
    site: Site, pointer: Place, value: Place
) -> list[tuple[Callable[[Bits], Bits], list[int], Rules]]:
    segment, to_address = pointer_in(site, pointer)
    pieces = []
    for offset, type in fields_of(value.type, site.layout):
        rules = rules_for(site, segment, type.scalar)
        moved = partial(remembered, _field_address, to_address, offset)
        widths = site.places.constants.widths(type)
        pieces.append(
            (moved if offset else to_address, widths, rules._replace(alignment=1) if offset else rules)
        )
    return pieces


def _bits_in_memory(site: Site, value: Place) -> int:
    """A generic access may move fewer bits than its register has."""
    operands = site.instruction.memory
    return (site.layout.width(operands[0].type) if site.is_machine and operands else 0) or value.width


@handles("load zextload sextload")
def _load(site: Site) -> Action:
    site.kind = "source"
    pointer, result = site.inputs[0], site.output
    pieces, bits = _pieces(site, pointer, result), _bits_in_memory(site, result)
    if bits < result.width:
        ((to_address, _, rules),) = pieces
        count = len(result.widths)

        def extended(wave: Wave) -> list[Bits]:
            parts = access.load(
                wave, to_address(pointer.read(wave)), [bits // count] * count, rules._replace(scalar=OPAQUE)
            )
            if site.operation == "load":
                return [concatenate([x, wave.garbage(result.widths[0] - x.width, True)]) for x in parts]
            return [(x.sext if site.operation == "sextload" else x.zext)(result.widths[0]) for x in parts]

        return site.computing(extended)

    def loaded(wave: Wave) -> list[Bits]:
        base = pointer.read(wave)
        scalars = [
            x
            for to_address, widths, rules in pieces
            for x in access.load(wave, to_address(base), widths, rules)
        ]
        return scalars if site.is_machine else [x.with_whole_poison() if x.shadow else x for x in scalars]

    return site.computing(loaded)


@handles("store")
def _store(site: Site) -> Action:
    site.kind = "effect"
    value, pointer = site.inputs[:2]
    pieces, bits = _pieces(site, pointer, value), _bits_in_memory(site, value)

    if len(pieces) == 1 and bits >= value.width and pieces[0][0] is _itself:  # Nearly all are.
        rules = pieces[0][2]
        return lambda wave: access.store(wave, pointer.read(wave), value.read_all(wave), rules)

    def action(wave: Wave) -> None:
        base, scalars = pointer.read(wave), value.read_all(wave)
        if bits < value.width:
            scalars = [x.field(0, bits // len(scalars)) for x in scalars]
        for to_address, widths, rules in pieces:
            access.store(wave, to_address(base), scalars[: len(widths)], rules)
            scalars = scalars[len(widths) :]

    return action


def update_function(site: Site, operation: str, packed: formats.Format | None = None) -> Callable[..., Bits]:
    """From the old value and the operands to the new value. `cmpxchg` takes the expected one first."""
    if operation == "cmpxchg":
        return lambda old, expected, new: select(old.equals(expected), new, old)
    function = Alu(site, packed or formats.HALF).function(operation)
    if function is None:
        raise site.cannot_run("its atomic operation is not known")
    if packed is None:
        return function
    width = packed.width
    return lambda *xs: concatenate(
        [*map(function, *(reshape([x], [width] * (x.width // width)) for x in xs))]
    )


def packed_format(type: Type) -> formats.Format | None:
    """Of a vector, or of a scalar whose width does not tell."""
    return (
        formats.BY_NAME.get(type.scalar.name, formats.HALF)
        if type.kind == "vector" or type.name == "bfloat"
        else None
    )


def _update(site: Site) -> Action:
    site.kind = "effect"
    pointer, *values = site.inputs
    name = site.operation.removeprefix("atomicrmw_")
    if name == "atomicrmw":
        name = next(flag for flag in site.instruction.flags if flag != "volatile")
    name = "cmpxchg" if "cmpxchg" in name else _UPDATES.get(name, name)
    is_pair = (
        name == "cmpxchg" and len(values) == 1
    )  # AMDGPU's own has the new value and then the expected one.
    function = update_function(
        site, name, None if name in ("cmpxchg", "xchg") else packed_format(values[0].type)
    )
    segment, to_address = pointer_in(site, pointer)
    rules, outputs = rules_for(site, segment), site.outputs

    def action(wave: Wave) -> None:
        operands = values[0].read_all(wave)[::-1] if is_pair else [value.read(wave) for value in values]
        old = access.update(wave, to_address(pointer.read(wave)), name, function, operands, rules)
        if len(outputs) > 1:
            outputs[1].write(wave, old.equals(operands[0]).zext(outputs[1].width))
        if outputs[0].width > old.width:
            old = concatenate([old, old.equals(operands[0])])
        outputs[0].write(wave, old)

    return action


_GENERIC_UPDATES = """
xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin fmaximum fminimum
uinc_wrap udec_wrap usub_cond usub_sat
"""
handles("atomicrmw cmpxchg atomic_cmpxchg amdgpu_atomic_cmpxchg")(_update)
handles(" ".join(f"atomicrmw_{name}" for name in _GENERIC_UPDATES.split()))(_update)


@handles("fence")
def _fence(site: Site) -> Action:
    site.kind = "effect"
    ordering = (
        " ".join(str(site.number(k)) for k in range(2))
        if site.is_machine
        else ordering_of(site.instruction.memory[0])
    )
    return lambda wave: wave.observe("fence", "", (), ordering=ordering)


def by_value(wave: Wave, numbers: lanes.Lanes, run: Callable[[int], object]) -> None:
    """Once for each number that an active lane has, with only those lanes."""
    everyone = left = wave.exec
    while left:
        number = lanes.at(numbers, lanes.lowest(left))
        group = lanes.mask_of(numbers == number, wave.size) & left
        wave.set_exec(group)
        run(number)
        left &= ~group
    wave.set_exec(everyone & ~wave.finished)


def copy_bytes(wave: Wave, target: Bits, source: Bits, size: int, rules: Sequence[Rules]) -> None:
    cells = access.read(wave, access.locate(wave, source, size, rules[1]))
    access.write(wave, access.locate(wave, target, size, rules[0]), cells | 1 << WRITTEN)


@handles("memcpy memmove memset")
def _bulk(site: Site) -> Action:
    site.kind = "effect"
    target, source, length = site.inputs[:3]
    pointers = [pointer_in(site, place) for place in (target, source)[: 1 + (site.operation != "memset")]]
    rules = [Rules(segment) for segment, _ in pointers]
    is_volatile = (
        any(each.is_volatile for each in site.instruction.memory) if site.is_machine else site.number(3)
    )

    def move(wave: Wave, size: int) -> None:
        if size > MAX_COPIED:
            raise site.cannot_run(f"it moves more than {MAX_COPIED >> 10} KiB")
        wave.run.steps += size // 4
        address = pointers[0][1](target.read(wave))
        if size and is_volatile:
            places: list[tuple[EventKind, Place, int]] = [("load", source, 1), ("store", target, 0)]
            for kind, place, k in places[site.operation == "memset" :]:
                # Its bytes are compared as those of any store.
                unseen = Bits(8 * size, 0).marked(True, "undefined")
                location = access.locate(wave, pointers[k][1](place.read(wave)), size, rules[k])
                access.observe(wave, location, kind, "bulk", [unseen], "")
        if size and site.operation == "memset":
            byte = wave.run.memory.codec.encode([source.read(wave)])
            access.write(wave, access.locate(wave, address, size, rules[0]), byte)
        elif size:
            origin = pointers[1][1](source.read(wave))
            if site.operation == "memcpy" and rules[0] == rules[1] and site.is_strict:
                apart = (address - origin).data
                wave.forbid(
                    (apart != 0) & ((apart < size) | (apart > lanes.ones(address.width) - size + 1)),
                    "it copies between places that overlap",
                )
            copy_bytes(wave, address, origin, size, rules)

    return lambda wave: by_value(
        wave,
        wave.decided(length.read(wave), "undefined behaviour", "its length is undefined"),
        partial(move, wave),
    )


@handles("masked.load masked.store masked.gather masked.scatter")
def _masked(site: Site) -> Action:
    is_load = bool(site.outputs)
    site.kind = "source" if is_load else "effect"
    places = [
        place for place in site.inputs if place.type.kind != "integer"
    ]  # Older releases pass an alignment.
    pointers, mask, values = places if is_load else (places[1], places[2], places[0])
    segment, to_address = pointer_in(site, pointers)
    rules, width = Rules(segment, scalar=values.type.scalar), values.widths[0]

    def action(wave: Wave) -> None:
        everyone, bases, scalars = wave.exec, pointers.read_all(wave), [*values.read_all(wave)]
        for k, flag in enumerate(mask.read_all(wave)):
            wave.set_exec(everyone)
            wave.set_exec(wave.active_among(wave.decided(flag) != 0))
            address = to_address(
                bases[k] if len(bases) > 1 else offset_by(bases[0], bases[0].of(k * width // 8))
            )
            if not is_load:
                access.store(wave, address, [scalars[k]], rules)
            elif wave.exec:
                scalars[k] = select(flag, access.load(wave, address, [width], rules)[0], scalars[k])
        wave.set_exec(everyone)
        if is_load:
            site.output.write_all(wave, scalars)

    if width % 8:
        raise site.cannot_run("its elements are not whole bytes")
    return action
