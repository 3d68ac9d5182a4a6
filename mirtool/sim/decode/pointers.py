"""Address arithmetic, and room on the stack."""

import operator
from functools import lru_cache

from mirtool.ir.layout import align_up
from mirtool.sim import access, addresses
from mirtool.sim.cells import UNDEFINED, WRITTEN
from mirtool.sim.decode.arithmetic import elementwise
from mirtool.sim.decode.site import Site, handles, nothing
from mirtool.sim.program import Action
from mirtool.sim.values import integers, lanes
from mirtool.sim.values.bits import Bits, concatenate
from mirtool.sim.values.memo import remembered, shared
from mirtool.sim.wave import Wave
from mirtool.targets.launch import Segment

_MAX_CLEARED = 1 << 10
_UNDEFINED_BYTE = lanes.as_array(1 << WRITTEN | 255 << UNDEFINED, 1)[None]


def offset_by(pointer: Bits, offset: Bits) -> Bits:
    """Only the low bits of a fat pointer are its offset."""
    if offset.width >= pointer.width:
        return pointer + offset.zext(pointer.width)
    return concatenate(
        [pointer.field(0, offset.width) + offset, pointer.field(offset.width, pointer.width - offset.width)]
    )


@handles("ptr_add")
def _pointer_sum(site: Site) -> Action:
    return elementwise(site, offset_by)


@handles("ptrmask")
def _pointer_mask(site: Site) -> Action:
    return elementwise(site, lambda pointer, mask: pointer & ~(~mask).zext(pointer.width))


def _term(index: Bits, width: int, scale: int, fixed: int, multiply: integers.Function) -> Bits:
    term = index.sext(width)
    return term.of(fixed) if not scale else term if scale == 1 else multiply(term, term.of(scale))


@lru_cache(maxsize=1024)
def _indexing(
    width: int, terms: tuple[tuple[int, int], ...], wraps: tuple[str, ...], limits: tuple[str, ...]
) -> integers.Function:
    """Each term is a scale, or else a fixed offset. `limits` are the flags of the offset's own arithmetic."""
    multiply, add = (integers.with_poison(integers.FUNCTIONS[name], name, limits) for name in ("mul", "add"))

    def address(base: Bits, *indices: Bits) -> Bits:
        total = None
        for index, (scale, fixed) in zip(indices, terms, strict=True):
            if fixed or index.shadow or lanes.any_set(index.data):
                # An index that is much narrower than an address cannot overflow it.
                is_safe = index.width + scale.bit_length() < width and "nuw" not in wraps
                term = remembered(_term, index, width, scale, fixed, operator.mul if is_safe else multiply)
                total = term if total is None else add(total, term)
        if total is None:
            return base
        result = offset_by(base, total)
        if wraps:
            went_down = result.field(0, width).below(base.field(0, width))
            result = integers.poisoned(
                result, went_down if "nuw" in wraps else went_down ^ total.field(width - 1, 1)
            )
        return result

    return address


def _kept_inside(
    base: Bits, new: Bits, segment: Segment, mask: int, objects: addresses.Allocations
) -> list[Bits]:
    """`new`, with poison where it has left the object that `base` is in. Empty if it cannot have."""
    if not objects:
        return []
    first = addresses.span(base, segment, mask)
    if not objects.is_near(first.low, first.high):
        return []
    last = addresses.span(new, segment, mask)
    if objects.holds(min(first.low, last.low), max(first.high, last.high)):
        return []
    return [new.marked(objects.leaves_object(first.each, last.each, 0), "poison")]


@handles("getelementptr")
def _element_pointer(site: Site) -> Action:
    layout, flags, pointer = site.layout, site.instruction.flags, site.output.type.scalar
    width, segment = layout.index_width(pointer), site.program.target.segments.get(pointer.address_space)
    is_inside = "inbounds" in flags
    wraps = ["nsw"] * (is_inside or "nusw" in flags) + ["nuw"] * ("nuw" in flags)
    # The back end takes an index into the stack at its word, even if the offset would wrap back into its
    # object.
    limits = wraps + ["nsw"] * (segment == "private" and site.program.mode.is_reference)
    terms = layout.index_terms(site.instruction.element_type, site.instruction.operands[1:])
    address = _indexing(width, tuple(terms), tuple(wraps), tuple(limits))
    compute, (base, *_), result = elementwise(site, address), site.inputs, site.output
    if not (
        is_inside
        and site.program.mode.is_reference
        and segment
        and len(result.widths) == 1
        and width == result.width
    ):
        return compute

    def checked(wave: Wave) -> None:
        compute(wave)
        new = result.read(wave)
        marked = remembered(_kept_inside, base.read(wave), new, segment, wave.exec, wave.run.allocations)
        if marked:
            result.write(wave, marked[0])

    return checked


def _allocated(site: Site, wave: Wave, start: int, size: int) -> list[Bits]:
    if start + size > addresses.STACK_END:
        raise site.cannot_run(
            f"it needs more than {addresses.STACK_END - addresses.FRAMES >> 10} KiB of stack"
        )
    wave.run.allocate(addresses.PRIVATE + start, size)
    is_flat = site.program.target.segments.get(site.output.type.address_space) == "flat"
    return [shared(Bits(site.output.width, start + addresses.PRIVATE * is_flat))]


@handles("alloca dyn_stackalloc")
def _alloca(site: Site) -> Action:
    """A gap follows each, so that a pointer just past one is not taken for the next."""
    site.kind = "constant"
    element = 1 if site.is_machine else site.layout.size(site.instruction.element_type)
    alignment = max(
        site.number(1) if site.is_machine else int(site.instruction.attachment("align")[:9] or 0), 16
    )
    counts = site.inputs[:1]

    def allocate(wave: Wave) -> list[Bits]:
        count = (
            wave.decided(counts[0].read(wave), "undefined behaviour", "its size is undefined")
            if counts
            else 1
        )
        size = element * (count if isinstance(count, int) else int(count[wave.active].max(initial=0)))
        start = align_up(wave.stack_top, alignment)
        wave.stack_top = start + size + 16
        return _allocated(site, wave, start, size)

    return site.computing(allocate)


@handles("stacksave")
def _save_stack(site: Site) -> Action:
    return site.computing(lambda wave: [Bits(site.output.width, wave.stack_top)])


handles("stackrestore lifetime.start")(lambda _: nothing)


@handles("lifetime.end")
def _end_of_life(site: Site) -> Action:
    """What an object held is undefined afterwards, since the back end may give its room to another."""
    if site.is_machine or not site.program.mode.is_reference:
        return nothing
    pointer = site.inputs[-1]
    segment = site.program.target.segments.get(pointer.type.address_space, "flat")

    def action(wave: Wave) -> None:
        address = pointer.read(wave)
        size = wave.run.allocations.size_at(addresses.flat(lanes.at(address.data, wave.first_lane), segment))
        if 0 < size <= _MAX_CLEARED and not address.shadow:
            access.write(wave, access.locate(wave, address, size, access.Rules(segment)), _UNDEFINED_BYTE)

    return action


@handles("amdgcn.is.shared amdgcn.is.private")
def _is_in_segment(site: Site) -> Action:
    aperture = Bits(32, (addresses.LOCAL if site.operation.endswith("shared") else addresses.PRIVATE) >> 32)
    return elementwise(site, lambda pointer: pointer.field(32, 32).equals(aperture))


@handles("wave.address")
def _lane_address(site: Site) -> Action:
    shift = Bits(32, site.decoder.convention.stack_scale.bit_length() - 1)
    return elementwise(site, lambda pointer: pointer >> shift)
