"""The values of constants, and what global variables hold when a run starts."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from mirtool.ir import operands
from mirtool.ir.module import GlobalVariable
from mirtool.ir.operands import Aggregate, Expression, Float, Global, Integer, Undefined
from mirtool.ir.types import Type
from mirtool.sim import addresses
from mirtool.sim.cells import WRITTEN, Cells, whole_bytes
from mirtool.sim.places import Constant
from mirtool.sim.program import Program, Unsupported
from mirtool.sim.values import integers
from mirtool.sim.values.bits import Bits, reshape
from mirtool.sim.values.lanes import ones
from mirtool.sim.values.memo import shared
from mirtool.sim.wave import Wave

MAX_SCALARS = 1 << 14
MAX_INITIALIZER = 1 << 22

Scalars = Sequence[Bits] | Callable[[Wave], Sequence[Bits]]


@cache
def scalars_of(type: Type) -> tuple[Type, ...]:
    """A value is a flat list of these."""
    if type.kind in ("integer", "float", "pointer", "token"):
        return (type,)
    if type.kind == "struct":
        return tuple(scalar for field in type.elements for scalar in scalars_of(field))
    if type.kind not in ("vector", "array", "void"):
        raise Unsupported("it has a value whose type is not known")
    each = scalars_of(type.element(0)) if type.length else ()
    if type.length * len(each) > MAX_SCALARS:
        raise Unsupported(f"it has a value of more than {MAX_SCALARS} elements")
    return each * type.length


def _elements(aggregate: Aggregate) -> Sequence[operands.Constant]:
    type, given = aggregate.type, aggregate.elements
    if len(given) == type.size:
        return given
    zeros = (type.element(k) for k in range(type.size))
    return given * type.size or [Aggregate((), t) if t.elements else Integer(0, t) for t in zeros]


def _now(scalars: Scalars, wave: Wave) -> Sequence[Bits]:
    return scalars(wave) if callable(scalars) else scalars


class Constants:
    """Of one module."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._target = program.target
        self._layout = program.target.layout
        self._module = program.function.definition.module.ir
        self._widths: dict[Type, list[int]] = {}
        self._pieces: dict[str, list[tuple[int, Scalars]]] = {}
        self._cells: dict[str, Cells] = {}

    def width(self, scalar: Type) -> int:
        if not 0 < (width := 64 if scalar.kind == "token" else self._layout.width(scalar)) <= 1 << 14:
            raise Unsupported("it has a value whose width is not supported")
        return width

    def widths(self, type: Type) -> list[int]:
        """Of its scalars."""
        if (known := self._widths.get(type)) is None:
            known = self._widths[type] = [*map(self.width, scalars_of(type))]
        return known

    def place(self, constant: object, type: Type, name: str) -> Constant:
        if isinstance(constant, Integer | Float) and len(self._program.constants) < 256:
            self._program.constants.add(constant[0])
        return Constant(name, type, self.widths(type), self.scalars(constant, type))

    def scalars(self, constant: object, type: Type) -> Scalars:
        if isinstance(constant, Integer | Float):
            return [Bits(width := self.width(type), constant[0] & ones(width))]
        if isinstance(constant, Undefined):
            widths = self.widths(type)
            return lambda wave: [wave.garbage(w, True).marked(constant.is_poison, "poison") for w in widths]
        if isinstance(constant, Aggregate):
            scalars_of(type)
            parts = [
                self.scalars(each, type.element(k))
                for k, each in enumerate(_elements(constant._replace(type=type)))
            ]
            if any(map(callable, parts)):
                return lambda wave: [scalar for part in parts for scalar in _now(part, wave)]
            return [scalar for part in parts if not callable(part) for scalar in part]
        if isinstance(constant, Global):
            return self._address(constant, self.width(type))
        if isinstance(constant, Expression) and not type.elements:
            return self._expression(constant)
        raise Unsupported("it has a constant whose value is not known")

    def _expression(self, expression: Expression) -> Scalars:
        opcode, width = expression.opcode, self.width(expression.type)
        parts = [self.scalars(*operand) for operand in expression.operands]
        given, compute = expression.operands[0][1], integers.FUNCTIONS.get(opcode)
        if opcode == "getelementptr":
            offset, type = 0, Type("array", elements=(expression.element_type,))
            for index, _ in expression.operands[1:]:
                if not isinstance(index, Integer):
                    raise Unsupported("it has a constant address with an index that is not a number")
                offset, type = offset + self._layout.offset(type, index.value), type.element(index.value)
            compute = lambda base, *_: base + base.of(offset)  # noqa: E731
        elif opcode == "addrspacecast":
            compute = self.cast(given, expression.type)
        elif opcode in ("ptrtoint", "ptrtoaddr", "inttoptr", "trunc", "zext", "bitcast"):
            return lambda wave: reshape([*_now(parts[0], wave), Bits(width, 0)], [width])
        if compute is None:
            raise Unsupported(f"it has a constant {opcode}")
        function = compute
        return lambda wave: [function(*(_now(part, wave)[0] for part in parts))]

    def cast(self, given: Type, wanted: Type) -> Callable[[Bits], Bits]:
        """From one address space to another."""
        segments, width = self._target.segments, self.width(wanted)
        first, second = segments.get(given.address_space), segments.get(wanted.address_space)
        if second == "buffer" and first is None:
            return lambda resource: resource.zext(width) << Bits(width, 32)
        # Where several spaces are flat, only the first has apertures.
        flat = next((space for space, segment in segments.items() if segment == "flat"), None)
        has_aperture = first != second and not {"local", "private"}.isdisjoint((first, second))
        if (
            first is None
            or second is None
            or "buffer" in (first, second)
            or (first != second and "flat" not in (first, second))
            or (has_aperture and flat not in (given.address_space, wanted.address_space))
        ):
            raise Unsupported("it casts between address spaces whose relation is not known")
        null = -1 if self._target.null_is_all_ones else 0
        return lambda pointer: addresses.cast(pointer, first, second, width, null)

    # Globals

    def _address(self, symbol: Global, width: int, depth: int = 0) -> Scalars:
        variable = self._module.variable(symbol.name)
        if variable and "alias" in variable.keywords and depth < 8:
            if not isinstance(target := variable.initializer, Global):
                raise Unsupported("it names an alias for an expression")
            return self._address(symbol._replace(name=target.name), width, depth + 1)
        if self._module.is_excerpt and not (variable or self._module.declaration(symbol.name)):
            raise Unsupported(f"the log does not show what @{symbol.name} is")
        is_local = variable and self._target.segments.get(variable.address_space) == "local"
        if is_local:
            self._program.features.add("local variables")
        if variable and self._target.segments.get(variable.address_space) in (None, "private"):
            raise Unsupported("it names a variable in an address space that has no place for one")
        shift = 32 * symbol.relocation.endswith("-hi")

        def address(wave: Wave) -> list[Bits]:
            found = wave.run.variables.get(symbol.name) or self._place(wave, symbol.name, variable)
            if "got" in symbol.relocation:
                slot = wave.launch.address_of(f"{symbol.name}@got", None, self._target)
                wave.launch.image.write(slot, found.to_bytes(8, "little"))
                found = slot
            number = (found & ones(32) if is_local else found) + symbol.offset >> shift & ones(width)
            return [shared(Bits(width, number))]

        return address

    def _place(self, wave: Wave, name: str, variable: GlobalVariable | None) -> int:
        """Each side has its own initializers, so they go to its own memory."""
        run = wave.run
        start = run.variables[name] = wave.launch.address_of(name, variable, self._target)
        if variable is None:
            return start
        size = (
            self._layout.size(variable.type) or addresses.LOCAL_VARIABLES_END // 4
        )  # The launch sets its size.
        is_constant, content = "constant" in variable.keywords, variable.initializer
        run.allocate(start, size, is_constant=is_constant)
        is_open = (
            content is None or isinstance(content, Undefined) or "externally_initialized" in variable.keywords
        )
        if is_open or not self._layout.size(variable.type):
            return start
        if size > MAX_INITIALIZER:
            raise Unsupported(f"@{name} has an initializer of more than {MAX_INITIALIZER >> 20} MiB")
        if name not in self._cells:
            self._read_initializer(name, variable, size)
        indices = run.memory.image.locate(np.array([start], np.uint64), size)[0]
        run.memory.initialize(indices, self._cells[name])
        for offset, scalars in self._pieces[name]:
            cells = run.memory.codec.encode(whole_bytes(_now(scalars, wave), lambda width: Bits(width, 0)))[0]
            run.memory.initialize(indices[offset : offset + len(cells)], cells)
        return start

    def _read_initializer(self, name: str, variable: GlobalVariable, size: int) -> None:
        """Numbers become bytes once. Addresses and undefined parts differ from run to run."""
        data, pieces = bytearray(size), list[tuple[int, Scalars]]()

        def lay_out(constant: object, type: Type, offset: int) -> None:
            if isinstance(constant, Integer | Float):
                count = self._layout.store_size(type)
                data[offset : offset + count] = (constant[0] & ones(self.width(type))).to_bytes(
                    count, "little"
                )
            elif isinstance(constant, Aggregate) and type.kind != "vector":
                for k, element in enumerate(constant.elements):
                    lay_out(element, type.element(k), offset + self._layout.offset(type, k))
            elif not (isinstance(constant, Undefined) and type.kind in ("array", "struct")):
                pieces.append((offset, self.scalars(constant, type)))

        lay_out(variable.initializer, variable.type, 0)
        self._cells[name] = np.frombuffer(data, np.uint8).astype(np.uint64) | 1 << WRITTEN
        self._pieces[name] = pieces
