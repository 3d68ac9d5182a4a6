"""Find the function for an operation on scalars, whichever dialect asks."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from mirtool.ir.types import Type
from mirtool.sim.decode.site import Site
from mirtool.sim.values import formats, integers
from mirtool.sim.values.bits import Bits, blend, computed, concatenate
from mirtool.sim.values.floats import FloatUnit
from mirtool.sim.values.formats import Format
from mirtool.sim.values.integers import Function

_FORMATS = (formats.HALF, formats.BFLOAT, formats.FLOAT, formats.DOUBLE)


def flushed_formats(site: Site) -> set[Format]:
    """Those whose denormals the function's mode, or the operation itself, may turn into zero."""
    attributes = site.program.function.definition.signature.attributes
    common = attributes.get("denormal-fp-math", "ieee")
    modes = dict.fromkeys(_FORMATS, common)
    modes[formats.FLOAT] = modes[formats.BFLOAT] = attributes.get("denormal-fp-math-f32", common)
    always = "fmad" in site.operation or "denormal_fpenv" in attributes
    return {format for format, mode in modes.items() if always or set(mode.split(",")) != {"ieee"}}


class Alu:
    """Its attributes are operations, as formulas use them. A float's format follows from its width."""

    def __init__(self, site: Site | None, half: Format = formats.HALF) -> None:
        """With no site, it has only the integer operations."""
        self._site = site
        self._formats = {**formats.BY_WIDTH, 16: half}

    @cached_property
    def floats(self) -> FloatUnit:
        site = self._site
        assert site
        flags = {*site.instruction.flags, *["fpmath"] * bool(site.instruction.attachment("fpmath"))}
        attributes = site.program.function.definition.signature.attributes
        for flag, name in (
            ("nnan", "no-nans"),
            ("ninf", "no-infs"),
            ("nsz", "no-signed-zeros"),
            ("fast", "unsafe"),
        ):
            if attributes.get(f"{name}-fp-math") == "true" and site.program.mode.is_reference:
                flags.add(flag)
        is_reference = site.program.mode.is_reference
        is_strict = site.is_strict and site.description.unit in ("", "generic")
        return FloatUnit(
            site.instruction, flags, flushed_formats(site), is_strict=is_strict, is_reference=is_reference
        )

    def format(self, width: int) -> Format:
        return self._formats[width]

    def function(self, operation: str) -> Function | None:
        if operation in integers.FUNCTIONS:
            return integers.FUNCTIONS[operation]
        by_width = {width: self.floats.function(operation, format) for width, format in self._formats.items()}
        if by_width[32] is None:
            return None
        return lambda *xs: by_width[xs[0].width](*xs)  # type: ignore[misc]

    def of_site(self, site: Site, operation: str) -> Function | None:
        formula = site.description.formula
        return partial(formula, self) if formula else self.function(operation)

    def __getattr__(self, name: str) -> Function:
        function = (
            integers.FUNCTIONS.get(dotted := name.replace("_", "."))
            or self.function(name)
            or self.function(dotted)
        )
        assert function, name
        setattr(self, name, function)
        return function

    computed = staticmethod(computed)

    def join(self, *parts: Bits) -> Bits:
        return concatenate(parts)

    def approximate(self, x: Bits) -> Bits:
        return self.floats.approximate(x)

    def either_zero(self, x: Bits) -> Bits:
        return self.floats.either_zero(x, self.format(x.width))

    def half_toward_zero(self, x: Bits) -> Bits:
        return self.floats.convert_toward_zero(x, formats.FLOAT, formats.HALF)

    def narrowed(self, x: Bits) -> Bits:
        return self.floats.convert(x, formats.FLOAT, self._formats[16])

    def unsigned_to_float(self, x: Bits) -> Bits:
        return self.floats.from_integer(x, formats.FLOAT, False)

    def refined_quotient(self, estimate: Bits, dividend: Bits, divisor: Bits) -> Bits:
        """The exact quotient, unless the estimate is far from it although nothing is near a limit."""
        format, exact = self.format(estimate.width), self.fdiv(dividend, divisor)
        guess, *numbers = (format.numbers(x) for x in (estimate, exact, dividend, divisor))
        limit = {16: 2.0**6, 32: 2.0**40, 64: 2.0**300}[estimate.width]
        is_wrong = ~(np.abs(guess - numbers[0]) <= np.abs(numbers[0]) / 64)
        for number in numbers:
            is_wrong = is_wrong & (np.abs(number) > 1 / limit) & (np.abs(number) < limit)
        return self.approximate(blend(is_wrong if len(is_wrong) > 1 else bool(is_wrong[0]), estimate, exact))

    def conversion(
        self, given: Type, wanted: Type, is_signed: bool, saturates: bool = False
    ) -> Callable[[Bits], Bits]:
        """One of the two types is a float."""
        source, result = (formats.BY_NAME.get(type.name) for type in (given, wanted))
        if source and result:
            return partial(self.floats.convert, given=source, format=result)
        if source:
            return partial(
                self.floats.to_integer,
                given=source,
                width=wanted.bits,
                is_signed=is_signed,
                saturates=saturates,
            )
        assert result
        return partial(self.floats.from_integer, format=result, is_signed=is_signed)


def float_type(site: Site, type: Type) -> Type:
    """Generic MIR does not tell floats from integers."""
    name = type.name if type.kind == "float" else {16: "half", 32: "float", 64: "double"}.get(type.bits, "")
    if name not in formats.BY_NAME:
        raise site.cannot_run("its floating-point format is not supported")
    return Type("float", type.bits, name=name)


def alu_for(site: Site) -> Alu:
    scalars = [place.type.scalar for place in (*site.inputs, *site.outputs)]
    for scalar in scalars:
        if scalar.kind == "float":
            float_type(site, scalar)
    return Alu(site, formats.BFLOAT if any(scalar.name == "bfloat" for scalar in scalars) else formats.HALF)
