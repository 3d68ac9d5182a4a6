"""Instructions of the scalar and the vector ALU: their modifiers, encodings and conditions."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache, partial

from mirtool.ir.operands import Global
from mirtool.ir.shape import OperandShape
from mirtool.sim.decode import dpp
from mirtool.sim.decode.alu import Alu
from mirtool.sim.decode.exec_flow import machine_places
from mirtool.sim.decode.selected.registers import without_pc_offset
from mirtool.sim.decode.selected.sources import (
    ABS,
    HIGH,
    HIGH_FOR_SECOND,
    NEG,
    SDWA_FIELDS,
    Source,
    placed,
    type_named,
    with_sign,
)
from mirtool.sim.decode.site import Site
from mirtool.sim.decode.unknown import Unknown
from mirtool.sim.places import Derived
from mirtool.sim.program import Action, Place
from mirtool.sim.steps import Writer, scalar_step
from mirtool.sim.values import formats, integers
from mirtool.sim.values.bits import Bits, blend, concatenate, select
from mirtool.sim.values.integers import Function
from mirtool.sim.wave import Wave
from mirtool.targets.description import Description, Effect

_SATURATING = {
    **{name: f"{{}}{name}.sat" for name in ("add", "sub")},
    **{"uadd.with.overflow": "uadd.sat", "usub.with.overflow": "usub.sat"},
}

_MIXED = frozenset({"mix", "mixlo", "mixhi"})

# Instructions share what they have computed only if they have the very same function.


def _first_if(x: Bits, y: Bits, condition: Bits) -> Bits:
    return select(condition, x, y)


def _second_if(x: Bits, y: Bits, condition: Bits) -> Bits:
    return select(condition, y, x)


@cache
def _on_integers(formula: Function) -> Function:
    return partial(formula, Alu(None))


@lru_cache(maxsize=64)
def _with_condition(compute: Function, compare: Function) -> Function:
    return lambda *xs: (compute(*xs), compare(*xs))


class _Instruction:
    """One operation. A dual instruction has two, which read before either writes."""

    def __init__(
        self, site: Site, description: Description, operands: Sequence[OperandShape], results: list[Place]
    ) -> None:
        self._site, self._description, self._encoding = site, description, description.encoding
        self._places = machine_places(site)
        self._results = results
        self._operation = description.operation.removeprefix("rev.")
        self._is_comparison = self._operation in integers.PREDICATES or self._operation.startswith(
            ("fcmp.", "is.fpclass", "bitcmp")
        )
        self._rest = [*operands]
        self._control = self._take_dpp()
        self._sources = self._take_sources()
        self._condition = self._take_condition()
        self._fields = self._take_sdwa()
        self.inputs = [source.place for source in self._sources] + self._condition

    def _number(self, operand: OperandShape) -> int:
        return int(getattr(self._site.instruction.decode(operand), "value", 0))

    def _place(self, operand: OperandShape) -> Place:
        if isinstance(self._site.instruction.decode(operand), Global):
            return without_pc_offset(self._site, operand)
        return self._places.bits(self._site.place(operand))

    @cached_property
    def _alu(self) -> Alu:
        return Alu(self._site, formats.BFLOAT if "BF16" in self._description.types else formats.HALF)

    def _take_dpp(self) -> tuple[dpp.Control, Place | None] | None:
        if "dpp8" in self._encoding or "dpp" not in self._encoding:
            assert "dpp8" not in self._encoding
            return None
        control = dpp.control(self._places.wave_size, *map(self._number, self._rest[-4:]))
        del self._rest[-4:]
        has_old = not self._is_comparison and "MAC" not in self._site.instruction.opcode
        assert control
        return control, self._place(self._rest.pop(0)) if has_old else None

    def _take_sources(self) -> list[Source]:
        types, rest = self._description.sources.split(), self._rest
        count = len(types)
        has_selects = not self._encoding.isdisjoint(("t16", "fake16", "sdwa"))
        has_modifiers = len(rest) >= 2 * count and (count > 1 or types[0][0] not in "IU" or len(rest) > 3)
        has_modifiers &= has_selects or self._operation not in ("uadde", "usube")
        if self._operation == "is.fpclass" and len(rest) == 3:
            rest.insert(2, rest[0]._replace(decode=lambda *_: Global("")))  # Its second source has none.
            has_modifiers = True
        if not has_modifiers:
            return [Source(self._place(rest.pop(0)), type) for type in types]
        return [
            Source(modifiers=self._number(rest.pop(0)), place=self._place(rest.pop(0)), type=type)
            for type in types
        ]

    def _take_condition(self) -> list[Place]:
        """A carry or a selector: SCC, VCC, or a mask that follows the sources."""
        if self._description.unit == "scalar":
            return [self._places.register("$scc")] * (self._operation in ("select", "uadde", "usube"))
        if self._description.mask_operand is None:
            return []
        is_explicit = self._rest and "sdwa" not in self._encoding and self._operation != "amdgcn.div.fmas"
        return [
            self._places.boolean(self._site.place(self._rest.pop(0)) if is_explicit else self._places.vcc)
        ]

    def _take_sdwa(self) -> list[int]:
        """The result's field and what becomes of its other bits, unless it is a mask, and then each
        source's."""
        if "sdwa" not in self._encoding:
            return []
        count = min(len(self._sources), 2) + 2 * (not self._is_comparison)
        fields = [*map(self._number, self._rest[-count:])]
        del self._rest[-count:]
        return fields

    # Sources

    def _operands(self) -> list[Place]:
        places = [
            source.part(16 * bool(source.modifiers & HIGH and source.width == 16 < source.place.width))
            for source in self._sources
        ]
        for k, field in enumerate(self._fields[-min(len(places), 2) :]):
            places[k] = self._sources[k].field(*SDWA_FIELDS[field])
        if not self._encoding.isdisjoint(_MIXED):
            places = [Derived(partial(self._read_mixed, source)) for source in self._sources]
        if self._control:
            first, control = places[0], self._control[0]
            places[0] = Derived(lambda wave: control.fetch(wave, first.read(wave)))
        if self._description.operation.startswith("rev."):
            places[:2] = places[1::-1]
        return places + self._condition

    def _read_mixed(self, source: Source, wave: Wave) -> Bits:
        x = source.place.read(wave).zext(32)
        if source.modifiers & HIGH_FOR_SECOND:
            x = self._alu.floats.convert(
                x.field(16 * bool(source.modifiers & HIGH), 16), self._alu.format(16), formats.FLOAT
            )
        return with_sign(x, source.type, source.modifiers)

    # The operation

    def _function(self) -> Function | None:
        operation, types, formula = self._operation, self._description.types, self._description.formula
        if operation == "amdgcn.bitop3":
            table = Bits(8, self._number(self._rest.pop(0)) & 255)
            return lambda *xs: formula(self._alu, *xs, table)  # type: ignore[misc]
        if operation == "convert":
            is_signed = any(type[0] == "I" for type in types)
            return self._alu.conversion(type_named(types[1]), type_named(types[0]), is_signed, saturates=True)
        if operation == "select":
            return _first_if if self._description.unit == "scalar" else _second_if
        function: Function | None
        if formula:
            has_floats = "F" in "".join([*types, self._description.sources])
            function = partial(formula, self._alu) if has_floats else _on_integers(formula)
        else:
            function = integers.FUNCTIONS.get(operation) or self._alu.function(operation)
        if function and "CMPK" in self._site.instruction.opcode:
            return lambda x, k: function(x, k.sext(32) if types[0][0] == "I" else k.zext(32))
        if function and not self._encoding.isdisjoint(("mixlo", "mixhi")):
            return lambda *xs: self._alu.narrowed(function(*xs))
        return function

    def _with_output_modifiers(self, function: Function) -> Function:
        if not self._rest:
            return function
        is_mixed = not self._encoding.isdisjoint(_MIXED | {"packed"})
        clamps, scale = ([*map(self._number, self._rest), 0, 0])[:2]
        type, alu = self._description.types[0] if self._description.types else "B", self._alu
        if self._is_comparison or not (clamps or (scale and not is_mixed)):
            return function
        if type[0] in "IU":
            if self._operation == "convert" or self._operation.startswith("amdgcn.frexp"):
                return function
            saturating = integers.FUNCTIONS[
                _SATURATING[self._operation].format("s" if type[0] == "I" else "u")
            ]
            return lambda x, y: (
                (saturating(x, y), function(x, y)[1]) if "overflow" in self._operation else saturating(x, y)
            )
        assert type[0] == "F"

        def modified(*xs: Bits) -> Bits:
            result = function(*xs)
            if scale and not is_mixed:
                result = alu.ldexp(result, Bits(32, (0, 1, 2, 0xFFFF_FFFF)[scale]))
            return alu.clamp(result) if clamps else result  # type: ignore[no-any-return]

        return modified

    def _packed(self, function: Function) -> Callable[[Wave], Bits]:
        """Each half of the result has its own choice of each source's halves, and its own `neg`."""
        sources, width = self._sources, type_named(self._description.types[0]).bits
        is_move = self._operation == "copy"
        if is_move:
            sources.append(
                Source(modifiers=self._number(self._rest[0]), place=self._place(self._rest[1]), type="B32")
            )
            self.inputs.append(sources[1].place)
        if any(source.type[0] in "IU" and source.modifiers & (NEG | ABS) for source in sources):
            raise self._site.cannot_run("the ISA does not say what `neg` does to an integer")
        order = slice(None, None, -1 if self._description.operation.startswith("rev.") else 1)

        def half(source: Source, x: Bits, is_second: bool) -> Bits:
            modifiers = source.modifiers >> is_second
            return with_sign(x.field(width * bool(modifiers & HIGH), width), source.type, modifiers & NEG)

        def compute(wave: Wave) -> Bits:
            values = [(source, source.place.read(wave).zext(2 * width)) for source in sources]
            if is_move:
                return concatenate([half(*value, False) for value in values])
            return concatenate(
                [function(*[half(*value, k) for value in values][order]) for k in (False, True)]
            )

        return compute

    def step(self, through: Callable[[Writer], Writer] | None = None) -> Action:
        """`through` may put off the writing."""
        (width, write), write_flag = self._value_writer(), self._flag_writer()
        if through:
            write, write_flag = write and through(write), write_flag and through(write_flag)
        function, places = self._function(), self._operands()
        if function is None:
            unknown, widths = (
                Unknown(self._site, self._operation, Effect.NONE, False),
                [self._results[0].width],
            )
            operands, function = places, integers.FUNCTIONS["copy"]
            places = [Derived(lambda wave: unknown.run(wave, [x.read(wave) for x in operands], widths)[0])]
        elif "packed" in self._encoding:
            half = function if self._operation == "copy" else self._with_output_modifiers(function)
            function, places = integers.FUNCTIONS["copy"], [Derived(self._packed(half))]
        else:
            function = self._with_output_modifiers(function)
            if self._description.condition and self._description.unit == "scalar":
                function = _with_condition(function, integers.FUNCTIONS[self._description.condition])
        return scalar_step(function, places, width, write, write_flag)

    # Results

    def _flag_writer(self) -> Writer | None:
        site, places = self._site, self._places
        results = self._results[not self._is_comparison :]
        if self._description.unit == "scalar":
            flags = [*map(places.bits, results)]
            flags += [places.register("$scc")] if "condition" in site.implicitly_written else []
        else:
            results += [places.vcc] if "lane mask" in site.implicitly_written else []
            results += [places.exec] if "exec" in site.implicitly_written else []
            flags = [places.boolean(place, clears=True) for place in results]
        if not flags:
            return None
        names = [output.name for output in site.outputs]
        site.outputs = site.outputs + [place for place in flags if place.name not in names]
        if len(flags) == 1 == flags[0].width:
            return flags[0].write

        def write(wave: Wave, flag: Bits) -> None:
            for place in flags:
                place.write(wave, flag.zext(place.width))

        return write

    def _value_writer(self) -> tuple[int, Writer | None]:
        """With the width that it needs, or 0 if it takes any."""
        if self._is_comparison:
            return 0, None
        result, description = self._places.bits(self._results[0]), self._description
        fills_it = description.unit == "scalar" or (
            description.types and description.types[0][1:] in ("32", "64")
        )
        if (
            fills_it
            and description.width != 16
            and not (self._control or self._fields or self._encoding & _MIXED)
        ):
            return result.width, result.write
        return 0, self._partial_writer(result)

    def _partial_writer(self, result: Place) -> Writer:
        width, is_high = result.width, bool(self._sources[0].modifiers & HIGH_FOR_SECOND)
        is_high = "mixhi" in self._encoding or (
            is_high and self._encoding.isdisjoint(("packed", "mix", "mixlo"))
        )
        tied = [
            o
            for o in (*self._rest, *self._site.instruction.shape.operands[-1:])
            if o.kind != "constant" and not o.is_exec
        ]
        keeps = not self._encoding.isdisjoint(("mixlo", "mixhi")) or self._fields[1:2] == [2]
        old = self._place(tied[0]) if keeps and tied else result
        clears = self._description.unit == "scalar" or self._site.machine.clears_high_half
        is_narrow = self._description.width == 16 and width == 32

        def widened(wave: Wave, x: Bits) -> Bits:
            if self._fields and self._fields[0] != 6:
                return placed(
                    x, *SDWA_FIELDS[self._fields[0]], old.read(wave) if keeps else None, self._fields[1] == 1
                )
            if x.width > 16 or width <= 16:
                return x.zext(16 if is_narrow and self._operation == "amdgcn.frexp.exp" else width).zext(
                    width
                )
            if is_high or keeps:
                return placed(x, 16 * is_high, 16, old.read(wave), False)
            return x.zext(width) if clears or self._fields else concatenate([x, wave.garbage(width - 16)])

        if self._control is None:
            return lambda wave, x: result.write(
                wave, x if x.width == width and not self._fields else widened(wave, x)
            )
        control, kept = self._control
        return lambda wave, x: result.write(
            wave,
            blend(
                control.writes(wave),
                widened(wave, x),
                (kept or self._sources[-1].place).read(wave).zext(width),
            ),
        )


def alu_instruction(site: Site) -> Action:
    description, operands, results = site.description, site.explicit, site.outputs
    if description.halves:
        first, second = map(site.machine.describe_opcode, description.halves)
        count = len(first.sources.split())
        if not (count and second.sources):
            raise site.cannot_run("one of its two operations is not known")
        parts = [
            _Instruction(site, first, operands[:count], results[:1]),
            _Instruction(site, second, operands[count:], results[1:]),
        ]
    else:
        parts = [_Instruction(site, description, operands, results)]
    due: list[tuple[Writer, Bits]] = []

    def put_off(write: Writer) -> Writer:
        return lambda _, value: due.append((write, value))

    steps = [part.step(put_off if description.halves else None) for part in parts]
    site.inputs = [place for part in parts for place in part.inputs]
    if description.operation == "copy" and description.encoding.isdisjoint(("dpp", "sdwa")):
        site.kind = "copy"

    def both(wave: Wave) -> None:
        due.clear()
        for step in steps:
            step(wave)
        for write, value in due:
            write(wave, value)

    return both if description.halves else steps[0]
