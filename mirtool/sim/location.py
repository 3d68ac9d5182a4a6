"""Where the active lanes' pointers lead, and whether they may. Nothing here depends on what memory holds."""

from mirtool.sim import addresses
from mirtool.sim.addresses import LOCAL, PRIVATE, Allocations
from mirtool.sim.memory import Footprint
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits
from mirtool.sim.values.lanes import Flags
from mirtool.sim.wave import Setting, Stop
from mirtool.targets.launch import Segment

_OUTSIDE = "it is out of bounds"


class Location:
    """It raises `Stop` for an access that is undefined behaviour."""

    def __init__(
        self,
        pointer: Bits,
        size: int,
        segment: Segment,
        alignment: int,
        mask: int,
        setting: Setting,
        objects: Allocations,
    ) -> None:
        self._size, self._mask, self._setting = size, mask, setting
        span = self._span = addresses.span(pointer, segment, mask)
        if span.bits & alignment - 1:
            self._forbid(span.each % alignment != 0, "its address is not aligned as it says")
        self._is_private: Flags = segment == "private" or (
            segment == "flat" and span.within(PRIVATE, PRIVATE + (1 << 32))
        )
        self.is_own: Flags = False  # In memory that starts out undefined, and ends with the function.
        if segment != "global" and span.high >= LOCAL:
            start = addresses.STACK_POINTER * (not setting.is_entry_point)
            self.is_own = span.within(PRIVATE + start, PRIVATE + addresses.STACK_END)
            if setting.owns_local_variables:
                self.is_own = self.is_own | span.within(LOCAL, LOCAL + addresses.LOCAL_VARIABLES_END)
        if not setting.is_machine:
            self._check_bounds(segment, objects)
        self.is_constant = setting.is_reference and (
            lanes.any_set(span.within(addresses.DISPATCH_PACKET, addresses.CODE_END))
            or (objects and objects.is_constant(lanes.at(span.each, lanes.lowest(mask))))
        )
        self.touched = self._footprint(mask)
        self.shared = self._without(self._is_private)  # What another thread could see.
        self.lasting = self._without(self.is_own)

    def _footprint(self, mask: int) -> Footprint:
        setting = self._setting
        return Footprint(self._span, self._size, self._is_private, setting.first_thread, mask, setting.lanes)

    def _without(self, flags: Flags) -> Footprint | None:
        if type(flags) is bool:
            return None if flags or not self._mask else self.touched
        mask = self._mask & ~lanes.mask_of(flags, self._setting.lanes)
        return self._footprint(mask) if mask else None

    def _forbid(self, flags: Flags, reason: str) -> None:
        if culprits := lanes.mask_of(flags, self._setting.lanes) & self._mask:
            raise Stop("undefined behaviour", culprits, reason)

    def _check_bounds(self, segment: Segment, objects: Allocations) -> None:
        """The back end widens aligned loads on purpose, so in AFTER only the first byte has to be inside."""
        span, each, size = self._span, self._span.each, self._size if self._setting.is_reference else 1
        if segment == "flat":
            self._forbid(span.within(0, 4096), "its pointer is null")
        if segment == "local" and span.high + size > LOCAL + (1 << 32):
            self._forbid(each + size > LOCAL + (1 << 32), _OUTSIDE)
        if self._is_private is not False and span.high >= PRIVATE + addresses.PRIVATE_END:
            self._forbid(self._is_private & (each & lanes.ones(32) >= addresses.PRIVATE_END), _OUTSIDE)
        is_near = objects and (self.is_own is not False or objects.is_near(span.low, span.high))
        if is_near and not objects.holds(span.low, span.high + size):
            self._forbid(self.is_own & objects.is_outside(each), _OUTSIDE)
            self._forbid(objects.leaves_object(each, each, size), _OUTSIDE)
