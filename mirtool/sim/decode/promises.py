"""What attributes and metadata promise about a value. A broken promise is poison, or undefined behaviour."""

import re
from collections.abc import Callable, Sequence

from mirtool.ir.model import Instruction
from mirtool.ir.module import Attributes
from mirtool.ir.types import Type
from mirtool.sim.program import Check
from mirtool.sim.values import floats, formats, integers
from mirtool.sim.values.bits import Bits
from mirtool.sim.values.memo import remembered
from mirtool.sim.wave import Wave

_WORDS = re.compile(r"(range|nofpclass)\(([^)]*)\)|\b(noundef|nonnull)\b|\balign (\d{1,9})")


def attributes_in(flags: Sequence[str]) -> dict[str, str]:
    return {
        name or word or "align": text or number
        for name, text, word, number in _WORDS.findall(" ".join(flags))
    }


def promised_by(instruction: Instruction) -> dict[str, str]:
    """Of its result."""
    found = attributes_in(instruction.flags) if instruction.opcode == "call" else {}
    for kind in ("noundef", "nonnull", "range"):
        if node := instruction.attachment(kind):
            numbers = instruction.function.definition.module.ir.metadata_node(node)
            found[kind] = " ".join(str(number) for number in numbers if isinstance(number, int))
    return found


def ranges_in(text: str) -> list[tuple[int, int]]:
    numbers = [int(number) for number in re.findall(r"(?<![\w-])-?\d{1,40}", text)]
    return [*zip(numbers[::2], numbers[1::2], strict=False)]


def _held_to(breach: Callable[[Bits], Bits], x: Bits) -> Bits:
    """What we made up keeps no promise, and is not held to one."""
    return x if x.marks.origin else integers.poisoned(x, breach(x))


def check_for(attributes: Attributes, type: Type, instruction: Instruction) -> Check | None:
    """None if they promise nothing."""
    breaches: list[Callable[[Bits], Bits]] = []
    if ranges := ranges_in(attributes.get("range", "")):

        def is_outside(x: Bits) -> Bits:
            return ~sum(((x - x.of(low)).below(x.of(high - low)) for low, high in ranges), Bits(1, 0))

        breaches.append(is_outside)
    if "nonnull" in attributes:
        breaches.append(lambda x: ~x.is_nonzero())
    if type.kind == "pointer" and (alignment := int(attributes.get("align") or 0)):
        breaches.append(lambda x: (x & x.of(alignment - 1)).is_nonzero())
    if "nofpclass" in attributes and (format := formats.BY_NAME.get(type.scalar.name)):
        unit, mask = (
            floats.FloatUnit(instruction, (), (), is_strict=False, is_reference=False),
            floats.class_mask(attributes["nofpclass"]),
        )
        breaches.append(lambda x: (unit.class_of(x, format) & Bits(10, mask & 1023)).is_nonzero())
    if not breaches and "noundef" not in attributes:
        return None

    def check(wave: Wave, scalars: Sequence[Bits]) -> Sequence[Bits]:
        for breach in breaches:
            scalars = [remembered(_held_to, breach, x) for x in scalars]
        for x in scalars if "noundef" in attributes else ():
            if x.shadow:  # The payload of a NaN is open, but it is not undefined.
                doubt = (
                    x.shadow.poison if type.scalar.kind == "float" else x.shadow.undefined | x.shadow.poison
                )
                wave.forbid(doubt != 0, "a value that it calls noundef is undefined")
        return scalars

    return check
