"""What a callee with no body may do to the memory that its pointer arguments lead to.

It reads the rest of a private object, since no other comparison covers that. In every other run it also
writes made-up bytes. The reference settles how many, as only LLVM IR says where an object ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mirtool.ir.module import Attributes, Parameter
from mirtool.sim import access, addresses
from mirtool.sim.decode.site import Site
from mirtool.sim.decode.unknown import Unknown
from mirtool.sim.program import Unsupported
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, concatenate
from mirtool.sim.wave import Wave

_MOST_BYTES, _WORD = 64, 4
_NOT_READ = {"readnone", "writeonly", "sret", "initializes", "dead_on_unwind"}
_NOT_WRITTEN = {"readnone", "readonly", "byval"}


class _Pointer(NamedTuple):
    position: int
    rules: access.Rules
    is_read: bool
    is_written: bool


def memory_effects(attributes: Attributes) -> dict[str, str]:
    """As in `memory(read, argmem: readwrite)`, by the kind of memory. The empty kind stands for the rest."""
    older = "none" if "readnone" in attributes else "read" if "readonly" in attributes else "readwrite"
    entries = (entry.rpartition(":") for entry in attributes.get("memory", older).split(","))
    return {"": "none"} | {kind.strip(): effect.strip() for kind, _, effect in entries}


class ForeignCall:
    def __init__(
        self, site: Site, unknown: Unknown, parameters: Sequence[Parameter], effects: dict[str, str]
    ) -> None:
        self._unknown, self._pointers = unknown, list[_Pointer]()
        effect = effects.get("argmem", effects[""])
        for position, parameter in enumerate(parameters):
            space = parameter.type.address_space
            segment = site.program.target.segments.get(space) if parameter.type.kind == "pointer" else None
            if segment and site.layout.width(parameter.type) <= 64:
                is_read = "read" in effect and _NOT_READ.isdisjoint(parameter.attributes)
                is_written = "write" in effect and _NOT_WRITTEN.isdisjoint(parameter.attributes)
                is_written &= site.program.target.space_of(space) != "constant"
                self._pointers.append(_Pointer(position, access.Rules(segment), is_read, is_written))

    def run(self, wave: Wave, arguments: Sequence[Sequence[Bits]], widths: Sequence[int]) -> list[Bits]:
        operands = {k: concatenate(scalars) for k, scalars in enumerate(arguments) if scalars}
        written: list[tuple[Bits, int, access.Rules]] = []
        for each in self._pointers if wave.exec else ():
            if each.position >= len(arguments):
                continue
            pointer = arguments[each.position][0]
            read, size = self._agreed_extents(wave, pointer, each)
            if read:  # Its content stands for the object, whose place is our choice.
                (operands[each.position],) = access.load(wave, pointer, [8 * read], each.rules)
            written += [(pointer, 8 * size, each.rules)] if size else ()
        results = self._unknown.run(wave, [*operands.values()], [*widths, *(n for _, n, _ in written)])
        for (pointer, _, rules), content in zip(written, results[len(widths) :], strict=True):
            access.overwrite(wave, pointer, content, rules)
        return results[: len(widths)]

    def _agreed_extents(self, wave: Wave, pointer: Bits, argument: _Pointer) -> tuple[int, int]:
        """A lane makes the same calls on both sides, though perhaps not with the same other lanes."""
        if not self._unknown.has_effects:  # Such calls may be merged, and so have no match.
            return _extents(wave, pointer, argument)
        name, known = self._unknown.name, wave.launch.extents
        counts = wave.counts.get(name, 0)
        calls = [
            (name, argument.position, wave.index, k, lanes.at(counts, k)) for k in lanes.lanes_in(wave.exec)
        ]
        if wave.run.program.mode.is_reference and calls[0] not in known:
            known.update(dict.fromkeys(calls, _extents(wave, pointer, argument)))
        found, *others = {known.get(call, (0, 0)) for call in calls}
        if others:
            raise Unsupported("its lanes pass objects of different sizes to a function with no body")
        return found


def _extents(wave: Wave, pointer: Bits, argument: _Pointer) -> tuple[int, int]:
    """How many bytes it reads, and how many it writes."""
    if pointer.shadow:
        return 0, 0
    span, objects = addresses.span(pointer, argument.rules.segment, wave.exec), wave.run.allocations
    is_read, is_written = argument.is_read, argument.is_written and wave.launch.recipe.run % 2 == 1
    if objects.holds(span.low, span.high + 1):
        size = min(objects.end_of(span.low) - span.high, _MOST_BYTES)
        is_read &= span.low >= addresses.PRIVATE
        is_written &= not objects.is_constant(span.low)
    else:
        is_in_buffers = (
            lanes.at(addresses.buffer_of(span.each), wave.first_lane) and span.high < addresses.LOCAL
        )
        size, is_read = _WORD if is_in_buffers and span.low >= _WORD << 10 else 0, False
    return size if is_read else 0, size if is_written else 0
