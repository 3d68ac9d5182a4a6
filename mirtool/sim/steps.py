"""The commonest step: a function of a few scalars. It is found in `memo` if it has been computed before."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from mirtool.ir.types import OPAQUE
from mirtool.sim.places import Constant
from mirtool.sim.program import Action, Place
from mirtool.sim.values import memo
from mirtool.sim.values.bits import Bits
from mirtool.sim.values.integers import Function
from mirtool.sim.values.memo import shared
from mirtool.sim.wave import Wave

Writer = Callable[[Wave, Bits], None]
_FLAGS = shared(Bits(1, 0)), shared(Bits(1, 1))
_UNUSED = Constant("", OPAQUE, [1], _FLAGS[:1])


@lru_cache(maxsize=4096)
def _fitted(function: Function, count: int, width: int, has_flag: bool) -> Function:
    """Instructions that get the same function share what it has computed."""

    def fitted(*operands: Bits) -> tuple[Bits, Bits | None]:
        result = function(*operands[:count])
        value, flag = result if type(result) is tuple else (result, None)
        if has_flag:
            flag = flag or value
            is_plain = type(flag.data) is int and not flag.shadow
            flag = (
                _FLAGS[flag.data != 0] if is_plain else shared(flag if flag.width == 1 else flag.is_nonzero())
            )
        return shared(value.zext(width) if width and width != value.width else value), flag

    return fitted


def scalar_step(
    function: Function,
    sources: Sequence[Place],
    width: int,
    write: Writer | None,
    write_flag: Writer | None = None,
) -> Action:
    """The value is cut or extended to `width`, unless that is 0. The flag is the function's second result,
    or else whether the value is not zero."""
    fitted = _fitted(function, len(sources), width, write_flag is not None)
    known, compute = memo.results.get, memo.compute
    # A call costs more than all the rest, so three operands are fetched in line.
    first, second, third, *others = [*sources] + [_UNUSED] * (3 - len(sources))
    x, y, z = first.constant, second.constant, third.constant

    def step(wave: Wave) -> None:
        cells = wave.registers
        call: tuple[object, ...] = (
            fitted,
            x or cells.get(first.cell) or first.read_active(wave),
            y or cells.get(second.cell) or second.read_active(wave),
            z or cells.get(third.cell) or third.read_active(wave),
        )
        if others:
            call += tuple(place.read_active(wave) for place in others)
        value, flag = known(call) or compute(call)
        if write:
            write(wave, value)
        if write_flag:
            write_flag(wave, flag)

    return step
