"""Put a typed value where a calling convention wants it, and find it there again."""

from collections.abc import Callable, Container, Sequence

from mirtool.ir.module import Parameter
from mirtool.ir.types import OPAQUE, Type
from mirtool.sim import access
from mirtool.sim.decode.constants import scalars_of
from mirtool.sim.places import Register
from mirtool.sim.values.bits import Bits, concatenate, reshape
from mirtool.sim.wave import Stop, Wave
from mirtool.targets.launch import Location
from mirtool.targets.machine import MachineTarget

_STACK = access.Rules("private")


def _register(name: str) -> Register:
    return Register(name, OPAQUE, [name], [32], "vector" if name.startswith("$v") else "scalar")


def unit(wave: Wave, name: str) -> Bits:
    return _register(name).read(wave)


def clobber(wave: Wave, units: Sequence[str], once_preserved: Container[str]) -> None:
    origin = wave.origin("only older releases of LLVM have a callee preserve the register")
    for register in map(_register, units):
        garbage = wave.garbage(32, register.bank == "scalar")
        register.write(wave, garbage.marked(register.name in once_preserved, "made_up", origin))


def check_restored(wave: Wave, preserved: Container[str]) -> None:
    for name in [*wave.registers]:
        if name in preserved:
            is_changed = (
                unit(wave, name).data != wave.on_entry(name, 32, _register(name).bank == "scalar").data
            )
            if changed := wave.active_among(is_changed):
                raise Stop("unsaved register", changed, name)


class Passer:
    """`stack` is the address that a location's offset counts from."""

    def __init__(self, target: MachineTarget, width: Callable[[Type], int]) -> None:
        self._target = target
        self._width = width

    def read(self, wave: Wave, parameter: Parameter, locations: Sequence[Location], stack: int) -> list[Bits]:
        if "byval" in parameter.attributes:
            return [Bits(32, stack + locations[0].offset)]
        parts = [
            unit(wave, name).field(0, width)
            if name
            else access.load(wave, Bits(32, stack + offset), [width], _STACK)[0]
            for (name, offset), width in zip(
                locations, self._target.register_parts(parameter.type), strict=True
            )
        ]
        return reshape(parts, [*map(self._width, scalars_of(parameter.type))])

    def write(
        self,
        wave: Wave,
        parameter: Parameter,
        locations: Sequence[Location],
        scalars: Sequence[Bits],
        stack: int,
    ) -> None:
        if not (locations and scalars):
            return
        for (name, offset), part in zip(
            locations, reshape(scalars, self._target.register_parts(parameter.type)), strict=True
        ):
            if "signext" in parameter.attributes:
                part = part.sext(32)
            elif "zeroext" in parameter.attributes:
                part = part.zext(32)
            elif part.width < 32:
                part = concatenate([part, wave.garbage(32 - part.width, True, key=1)])
            if name:
                _register(name).write(wave, part)
            else:
                access.store(wave, Bits(32, stack + offset), [part], _STACK)
