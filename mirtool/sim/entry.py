"""Give a wave what it finds on entry: its arguments, its ids, and the memory that the runtime fills."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from itertools import accumulate, starmap
from typing import NamedTuple

import numpy as np

from mirtool.ir.layout import DataLayout, data_layout
from mirtool.ir.module import Parameter, Signature
from mirtool.ir.types import OPAQUE, Type, integer
from mirtool.sim import access, addresses, passing
from mirtool.sim.decode import promises
from mirtool.sim.decode.constants import scalars_of
from mirtool.sim.decode.memory import fields_of
from mirtool.sim.inputs import fingerprint
from mirtool.sim.launch import Input, Launch
from mirtool.sim.program import Program, Unsupported
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, concatenate
from mirtool.sim.values.memo import remembered
from mirtool.sim.wave import Wave
from mirtool.targets.launch import CallingConvention, SpecialInput
from mirtool.targets.machine import MachineTarget

_OUTGOING = 0x1000  # Until the frame is laid out, a callee's stack arguments must not lie on the caller's.
_BUFFER_REACH = 1 << 38
_LARGEST_SEGMENT = 1 << 20


class _Argument(NamedTuple):
    """What its input is drawn from."""

    key: str
    name: str
    type: Type
    scalars: Sequence[Type]
    is_uniform: bool
    bounds: list[tuple[int, int]]  # The first of its `range`, if it has that.


class Entry:
    """Of one program. The inputs have the names and types that `reference` gives them."""

    def __init__(self, program: Program, reference: Program) -> None:
        self.program = program
        self._reference = reference
        self._target = target = program.target
        self._signature: Signature = program.function.definition.signature
        self._is_kernel = target.is_kernel
        self._segment = target.kernel_segment()
        self._convention = (
            target.calling_convention() if isinstance(target, MachineTarget) else CallingConvention()
        )
        self._copies = [
            not {"byref", "byval"}.isdisjoint(each.attributes) for each in self._signature.parameters
        ]
        self._has_byref = any("byref" in each.attributes for each in self._signature.parameters)
        self._has_convention = program.function.definition.source is not None
        # MIR that is compared with LLVM IR gets only what the convention promises.
        self._takes_registers = reference.function.is_machine

    def start(self, wave: Wave) -> None:
        program, launch = self.program, wave.launch
        wave.step = next(program.all_steps())
        given = [
            launch.inputs.get(each.key) or _drawn(launch, position, each)
            for position, each in enumerate(self._arguments)
        ]
        if program.function.is_machine or "kernel segment" in program.features or self._has_byref:
            self._fill_segment(wave, given)
        if isinstance(self._target, MachineTarget):
            self._start_machine(wave, given, self._target)
            return
        for position, (place, check, argument) in enumerate(
            zip(program.parameters, program.checks, given, strict=True)
        ):
            scalars = [*map(wave.own_part, argument.values)]
            pointer = self._copies[position] and self._in_memory(wave, position)
            if (
                program.mode.is_reference
                and not pointer
                and place.type.kind == "pointer"
                and place.width == 64
            ):
                self._protect(wave, self._signature.parameters[position], scalars[0])
            place.write_all(wave, pointer or (check(wave, scalars) if check else scalars))

    def _protect(self, wave: Wave, parameter: Parameter, pointer: Bits) -> None:
        """It is undefined behaviour to write through a pointer that promises not to."""
        if "readonly" in parameter.attributes or "readnone" in parameter.attributes:
            start = lanes.at(pointer.data, 0)
            low = max(start - _BUFFER_REACH, 0)
            wave.run.allocate(low, start + _BUFFER_REACH - low, is_constant=True)

    @cached_property
    def _arguments(self) -> list[_Argument]:
        return [*starmap(self._argument, enumerate(self._signature.parameters))]

    def _argument(self, position: int, own: Parameter) -> _Argument:
        reference = self._reference.function
        parameters = reference.definition.signature.parameters
        parameter = parameters[position] if position < len(parameters) else own
        name = (
            reference.arguments[position].name
            if position < len(reference.arguments)
            else parameter.text.split()[-1]
        )
        is_uniform = (
            self._is_kernel or "inreg" in parameter.attributes or bool(self._target.why_all_uniform())
        )
        type = parameter.type
        if copied := parameter.attributes.get("byref" if self._is_kernel else "byval"):
            type = reference.definition.module.ir.parse_type(copied)
        bounds = promises.ranges_in(parameter.attributes.get("range", ""))[:1]
        return _Argument(str(position), name, type, scalars_of(type), is_uniform, bounds)

    def _in_memory(self, wave: Wave, position: int, offset: int | None = None) -> list[Bits]:
        """The pointer of an argument that is passed as a copy in memory. Empty for any other."""
        if not self._copies[position]:
            return []
        parameter = self._signature.parameters[position]
        width = self._target.layout.width(parameter.type)
        if "byref" in parameter.attributes and self._is_kernel and self._segment:
            if data_layout(self._target.default_layout).width(parameter.type) < 64:
                raise Unsupported("a short pointer to an argument works only if that lies at a low address")
            return [Bits(width, addresses.KERNEL_SEGMENT + self._segment.offsets[position])]
        if "byval" not in parameter.attributes or self._is_kernel:
            return []
        given = wave.launch.inputs[str(position)]
        size = self._target.layout.size(given.type)
        if offset is None:
            offset, wave.stack_top = (
                wave.stack_top - addresses.STACK_POINTER,
                wave.stack_top + (size // 256 + 1) * 256,
            )
        start = addresses.STACK_POINTER + offset
        wave.run.allocate(addresses.PRIVATE + start, size)
        for low, part in _field_slices(given.type, self._target.layout):
            scalars = [*map(wave.own_part, given.values[part])]
            access.store(wave, Bits(32, start + low), scalars, access.Rules("private"))
        is_flat = self._target.segments.get(parameter.type.address_space) == "flat"
        return [Bits(width, start + addresses.PRIVATE * is_flat)]

    def _fill_segment(self, wave: Wave, given: list[Input]) -> None:
        launch, segment = wave.launch, self._segment
        if segment is None or launch.has_segment:
            return
        if segment.implicit_offset > _LARGEST_SEGMENT:
            raise Unsupported(f"its arguments take more than {_LARGEST_SEGMENT >> 20} MiB")
        launch.has_segment = True
        # Code has no business with the padding between them, so that is noise.
        end, noise = segment.implicit_offset, launch.recipe.noise("padding").to_bytes(8, "little")
        data = bytearray((noise * (end // 8 + 1))[:end])
        for offset, argument in zip(segment.offsets, given, strict=False):
            for low, part in _field_slices(argument.type, self._target.layout):
                whole = concatenate(argument.values[part])
                size = -(-whole.width // 8)
                data[offset + low : offset + low + size] = lanes.at(whole.data, 0).to_bytes(size, "little")
        for start in segment.offsets[:1]:
            launch.image.write(addresses.KERNEL_SEGMENT + start, bytes(data[start:]))
        launch.write_fields(addresses.KERNEL_SEGMENT, segment.fields)
        launch.write_fields(addresses.DISPATCH_PACKET, segment.dispatch_fields)
        launch.write_fields(addresses.QUEUE, segment.queue_fields)

    # Machine IR

    def _start_machine(self, wave: Wave, given: list[Input], target: MachineTarget) -> None:
        wave.entry_register = partial(self._register, wave)
        passer = passing.Passer(target, target.layout.width)
        for position, locations in enumerate(self._convention.arguments):
            if locations and not self._in_memory(wave, position, locations[0].offset):
                passer.write(
                    wave,
                    self._signature.parameters[position],
                    locations,
                    [*map(wave.own_part, given[position].values)],
                    addresses.STACK_POINTER,
                )

    @cached_property
    def _special(self) -> dict[str, tuple[SpecialInput, ...]]:
        """By unit. Several ids may be packed into one."""
        special = self._convention.special
        return {unit: tuple(x for x in special if unit in x.units) for each in special for unit in each.units}

    def _register(self, wave: Wave, unit: str) -> Bits | None:
        """What a register holds that the function reads before it writes it."""
        launch, convention = wave.launch, self._convention
        if unit in ("$sgpr32", "$sp_reg") and self._has_convention:
            top = addresses.STACK_POINTER + _OUTGOING * ("frame indices" in self.program.features)
            return Bits(32, top * convention.stack_scale)
        if unit in convention.preloaded:
            address = addresses.KERNEL_SEGMENT + convention.preloaded[unit]
            launch.image.prepare(address, address + 4)
            start = np.array([address], np.uint64)
            cells = launch.image.read(launch.image.locate(start, 4), lambda: launch.untyped_filler(4)(start))
            return wave.run.memory.codec.decode(cells, [32])[0]
        if self._has_convention and unit not in launch.options.given and (fields := self._special.get(unit)):
            values = [launch.special_value(each.content, wave.index, 64) for each in fields]
            return remembered(_packed, unit, fields, *values)  # type: ignore[no-any-return]
        return self._register_input(wave, unit) if self._takes_registers else None

    def _register_input(self, wave: Wave, unit: str) -> Bits:
        """Of a function with no LLVM IR. Its type is that of the value that it is copied to."""
        type, part = self._reference.register_types.get(unit, (OPAQUE, 0))
        is_uniform, number = not unit.startswith(("$vgpr", "$agpr")), fingerprint(unit) % 24
        if type.kind != "pointer" or unit in wave.launch.options.given:
            word: Type = integer(32)
            return wave.own_part(wave.launch.input(unit, unit, word, [word], is_uniform, number).values[0])
        first = next(
            key
            for key, found in self._reference.register_types.items()
            if found == (type, 0) and _is_part(key, unit, part)
        )
        pointer = wave.launch.input(first, first, type, [type], is_uniform, fingerprint(first) % 24).values[0]
        return wave.own_part(pointer.zext(32 * part + 32).field(32 * part, 32))


def _drawn(launch: Launch, position: int, argument: _Argument) -> Input:
    key, name, type, scalars, is_uniform, bounds = argument
    shares = launch.options.may_alias and type.kind == "pointer"
    found = launch.input(key, name, type, scalars, is_uniform, 0 if shares else position)
    for low, high in bounds if name not in launch.options.given else ():
        size = (high - low) % (1 << found.values[0].width)
        for k, x in enumerate(found.values if size else ()):
            found.values[k] = Bits(x.width, (x - x.of(low)).data % size) + x.of(low)
    return found


@lru_cache(maxsize=256)
def _field_slices(type: Type, layout: DataLayout) -> list[tuple[int, slice]]:
    """The offset of each field, and which of the scalars it has."""
    fields = [(offset, len(scalars_of(field))) for offset, field in fields_of(type, layout)]
    ends = accumulate(count for _, count in fields)
    return [
        (offset, slice(end - count, end)) for (offset, count), end in zip(fields, ends, strict=True) if count
    ]


def _packed(unit: str, fields: Sequence[SpecialInput], *values: Bits) -> Bits:
    parts = (
        x.data >> 32 * each.units.index(unit) << each.low for each, x in zip(fields, values, strict=True)
    )
    return Bits(32, sum(parts) & lanes.ones(32))


def _is_part(first: str, unit: str, part: int) -> bool:
    prefix = unit.rstrip("0123456789")
    return (
        first == unit
        if not part
        else unit[len(prefix) :].isdecimal() and first == f"{prefix}{int(unit[len(prefix) :]) - part}"
    )
