"""Wave32 or wave64, for code that we write: the flags, the attributes and the body must agree."""

from collections.abc import Iterator

from mirtool.ir.model import Function
from mirtool.ir.shape import BOOLEAN
from mirtool.targets.amdgpu import masks
from mirtool.targets.amdgpu.subtarget import Subtarget
from mirtool.targets.base import TargetOptions


def wave_size(function: Function, options: TargetOptions) -> int:
    """With nothing to go by it is 64, as in llc."""
    claims: dict[int, tuple[str, int]] = {}
    for size, reason, line in _claims(function, options):
        claims.setdefault(size, (reason, line))
    if len(claims) > 1:
        (first, (reason, _)), (second, (other, line)) = list(claims.items())[:2]
        raise function.source.error_on(line, f"{reason} says wave{first}, but {other} says wave{second}")
    return next(iter(claims), 64)


def _claims(function: Function, options: TargetOptions) -> Iterator[tuple[int, str, int]]:
    line = function.definition.line
    attributes = function.definition.signature.attributes
    flags, both = Subtarget({}, options), Subtarget(attributes, options)
    for size in sorted(flags.required_wave_sizes):
        yield size, "the command line", line
    for size in sorted(both.required_wave_sizes):
        yield size, "the function's target-cpu or target-features", line
    if both.cpu.startswith("gfx") and not both.required_wave_sizes:
        yield both.wave_size, f"the default for {both.cpu}", line
    control = masks.control_masks(function)
    for value in function.values.values():
        if value in control and value.type.bits in (32, 64) and value.definition:
            yield value.type.bits, f"the mask {value.name}", value.definition.line
        elif (
            value.register_class.startswith(("sreg_32", "sreg_64"))
            and value.type == BOOLEAN
            and value.definition
        ):
            yield int(value.register_class[5:7]), f"the lane mask {value.name}", value.definition.line
