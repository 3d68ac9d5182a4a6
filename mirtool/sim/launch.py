"""All that one run starts from. Both sides of a comparison share it."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mirtool.ir.layout import align_up
from mirtool.ir.module import GlobalVariable
from mirtool.ir.types import Type, integer
from mirtool.sim import addresses
from mirtool.sim.cells import Cells, bytes_of
from mirtool.sim.inputs import LIMITS, Recipe
from mirtool.sim.memory import Filler, Image
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits
from mirtool.sim.values.lanes import Lanes, ones
from mirtool.sim.values.memo import shared
from mirtool.targets.base import Target
from mirtool.targets.launch import Field, LaunchBounds

_SHAPES = [(64, 1, 1), (128, 1, 1), (64, 1, 1), (256, 1, 1), (16, 4, 1), (64, 1, 1), (8, 4, 4), (37, 1, 1)]
_LARGE_SHAPES = [(1024, 1, 1), (32, 32, 1), (256, 1, 1), (3, 5, 7), (512, 1, 1)]
_FIXED = {
    "dimensions": 3,
    "amdgcn.dispatch.id": 7,
    "amdgcn.dispatch.ptr": addresses.DISPATCH_PACKET,
    "amdgcn.queue.ptr": addresses.QUEUE,
    "amdgcn.kernarg.segment.ptr": addresses.KERNEL_SEGMENT,
    "local.aperture": addresses.LOCAL >> 32,
    "private.aperture": addresses.PRIVATE >> 32,
    "return.address": addresses.CODE - 4,
}
_LANE_SPACING = {"local": 0x400, "private": 0}


class Input(NamedTuple):
    """An argument or a register. `values` has one for each of its scalars, with a number for each thread."""

    name: str
    type: Type
    values: list[Bits]


class Options(NamedTuple):
    lanes: int | None = None  # The size of the work-group, in place of one that we choose.
    runs_all_waves: bool = False  # It has barriers, so waves depend on each other.
    may_alias: bool = False
    has_more_axes: bool = False  # Code that asks only for its x is meant for groups that have only that.
    only_lane: int | None = None
    skips_not_taken: frozenset[str] = frozenset()  # Blocks that do not branch over code that no lane runs.
    moves_objects: bool = False  # Put the allocas and the local variables elsewhere.
    given: Mapping[str, Sequence[int]] = {}


@lru_cache(maxsize=1024)
def _thread_ids(group_size: tuple[int, ...], axis: int, wave: int, wave_size: int) -> Lanes:
    threads = lanes.lane_numbers(wave_size) + wave * wave_size
    return threads // math.prod(group_size[:axis]) % group_size[axis] if group_size[axis] > 1 else 0


class Launch:
    def __init__(self, recipe: Recipe, target: Target, bounds: LaunchBounds, options: Options) -> None:
        """`target` is that of the function whose types the inputs have."""
        self.recipe = recipe
        self.target = target
        self.bounds = bounds
        self.options = options
        self.wave_size = bounds.wave_size
        self.group_size = self._group_size()
        self.threads = (
            math.prod(self.group_size)
            if not options.lanes
            else min(options.lanes, math.prod(self.group_size))
        )
        count = -(-self.threads // self.wave_size)
        self.waves = range(count) if options.runs_all_waves else [(recipe.run + recipe.run // 8) % count]
        self.image = Image()
        self.has_segment = False  # Whether the kernel's arguments are in it.
        self.inputs: dict[str, Input] = {}
        self.symbols: dict[str, int] = {}
        self.extents: dict[tuple[object, ...], tuple[int, int]] = {}  # See `decode/foreign`.
        self._local_end = 0x100
        self._special: dict[tuple[str, int, int], Bits] = {}

    def varied(self, options: Options) -> "Launch":
        """With the same inputs, and the same work-group."""
        other = copy(self)
        other.options = options
        if options.moves_objects:
            other.symbols = {name: start for name, start in self.symbols.items() if start < addresses.LOCAL}
            other._local_end = 0x1114
        return other

    def _group_size(self) -> tuple[int, ...]:
        bounds, run = self.bounds, self.recipe.run
        if len(bounds.group_size) == 3 and 0 < math.prod(bounds.group_size) <= addresses.MAX_THREADS:
            return bounds.group_size
        shape = _SHAPES[run % len(_SHAPES)]
        if run >= len(_SHAPES) and run % 3 == 0 and not self.options.runs_all_waves:
            shape = _LARGE_SHAPES[run // 3 % len(_LARGE_SHAPES)]
        threads = self.options.lanes or math.prod(shape)
        allowed = min(max(threads, bounds.min_threads), max(bounds.max_threads, 1), addresses.MAX_THREADS)
        if bounds.whole_quads and not self.options.lanes:
            allowed = align_up(allowed, 4)
        return (
            shape
            if allowed == math.prod(shape) and self.options.has_more_axes and not self.options.lanes
            else (allowed, 1, 1)
        )

    def launched(self, wave: int) -> int:
        """The mask of its lanes."""
        if self.options.only_lane is not None:
            return 1 << self.options.only_lane
        return ones(min(self.threads - wave * self.wave_size, self.wave_size))

    # Ids and sizes

    def special(self, content: str, wave: int) -> Lanes:
        """What an operation such as `workitem.id.x` gives. What has no name is 0."""
        name, _, letter = content.rpartition(".")
        if letter in ("x", "y", "z"):
            axis = "xyz".index(letter)
            if name == "workitem.id":
                return _thread_ids(self.group_size, axis, wave, self.wave_size)
            size, groups = self.group_size[axis], self._groups(axis)
            own = self.recipe.noise(content) % groups * bool(self.recipe.run)
            return {
                "workgroup.id": own,
                "workgroup.size": size,
                "workgroup.count": groups,
                "grid.size": groups * size,
            }[name]
        if content == "amdgcn.implicitarg.ptr":
            segment = self.target.kernel_segment()
            return addresses.KERNEL_SEGMENT + (segment.implicit_offset if segment else 0)
        return {"wave.size": self.wave_size, "amdgcn.wave.id": wave}.get(content) or _FIXED.get(content, 0)

    def special_value(self, content: str, wave: int, width: int) -> Bits:
        key = content, wave, width
        if (value := self._special.get(key)) is None:
            value = self._special[key] = shared(Bits(width, self.special(content, wave) & ones(width)))
        return value

    def _groups(self, axis: int) -> int:
        """How many there are along it."""
        most = 1000 if self.recipe.flavour("groups") in ("wide", "hundred") else 4
        return 1 + int(self.recipe.noise("groups", axis)) % min(most, self.bounds.max_groups[axis])

    def write_fields(self, base: int, fields: Sequence[Field]) -> None:
        """They are in order. Few kernels read them, so they are worked out when one does."""

        def write(start: int, end: int) -> None:
            for offset, size, content in fields:
                if start - size < base + offset < end:
                    self.image.write(base + offset, self.special(content, 0).to_bytes(size, "little"))

        if fields:
            self.image.write_late(base + fields[0].offset, base + fields[-1].offset + fields[-1].size, write)

    # Arguments and registers

    def input(
        self, key: str, name: str, type: Type, scalars: Sequence[Type], is_uniform: bool, buffer: int
    ) -> Input:
        """`key` is an argument's position or a register's name. A pointer leads to the buffer of that
        number."""
        if key not in self.inputs:
            values = [
                self._scalar(f"{key}.{k}", name, scalar, is_uniform, buffer + 7 * k)
                for k, scalar in enumerate(scalars)
            ]
            self.inputs[key] = Input(name, type, values)
        return self.inputs[key]

    def _scalar(self, key: str, name: str, type: Type, is_uniform: bool, buffer: int) -> Bits:
        width, recipe = self.target.layout.width(type), self.recipe
        count = 0 if is_uniform else align_up(self.threads, self.wave_size)
        if name in self.options.given:
            return self.given(name, width)
        if type.kind == "pointer":
            segment = self.target.segments.get(type.address_space)
            spacing = _LANE_SPACING.get(segment or "", 0x1000)
            offset = lanes.lane_numbers(count) * spacing if count and width <= 64 else 0
            return Bits(width, offset + recipe.buffer(buffer, segment, width))
        # Some operands have to be uniform, though their types do not say so.
        if count and recipe.flavour(key) == "equal":
            count = 0
        if not is_uniform and not recipe.run and type.kind == "integer" and width <= 64:
            return Bits(width, lanes.lane_numbers(count) & ones(width) if count else 0)
        return recipe.argument(key, type, width, count)

    def given(self, name: str, width: int) -> Bits:
        """What the user has set, for all threads or for each."""
        numbers = [number & ones(width) for number in self.options.given[name]]
        each = np.resize(
            np.array(numbers, object if width > 64 else np.uint64), align_up(self.threads, self.wave_size)
        )
        return Bits(width, numbers[0] if len(numbers) == 1 else each)

    def filler(self, type: Type, count: int) -> Filler:
        """For memory that is first read as `count` scalars of this type."""
        width = self.target.layout.width(type)
        size, recipe = -(-width // 8), self.recipe
        # One number is drawn far faster than an array of one. But the limits are what all lanes share.
        is_plain = recipe.flavour("memory") not in LIMITS

        def fill(starts: Lanes) -> Cells:
            places = (
                starts if count == 1 else (starts[:, None] + np.arange(count, dtype=np.uint64) * size).ravel()
            )
            noise = recipe.noise("memory", places.item() if len(places) == 1 and is_plain else places)
            if type.kind == "pointer":
                numbers = recipe.loaded_pointer(self.target.segments.get(type.address_space), width, noise)
            else:
                numbers = recipe.number("memory", type, width, noise)
            numbers = lanes.as_array(numbers, len(places), width)
            if size <= 8:
                return bytes_of(numbers, size).reshape(len(starts), count * size)
            parts = [
                bytes_of(lanes.stored_for(numbers >> 8 * low & ones(64), 64), min(size - low, 8))
                for low in range(0, size, 8)
            ]
            return np.hstack(parts).reshape(len(starts), count * size)

        return fill

    def untyped_filler(self, size: int) -> Filler:
        return self.filler(integer(32), size // 4) if size % 4 == 0 else self.filler(integer(8), size)

    # Globals

    def address_of(self, name: str, variable: GlobalVariable | None, target: Target) -> int:
        """Its flat address. With no variable it is a function."""
        if name not in self.symbols:
            number = len(self.symbols)
            if variable is None:
                self.symbols[name] = addresses.CODE + (number << 12)
            elif target.segments.get(variable.address_space) != "local":
                self.symbols[name] = addresses.VARIABLES + number * addresses.VARIABLE_SPACING
            elif node := variable.attachments.get("absolute_symbol"):
                whole = target.function.definition.module.ir.whole
                start = next(iter(whole.metadata_node(node) if whole else ()), 0)
                return (
                    addresses.LOCAL
                    + addresses.LOCAL_VARIABLES_END // 4 * (not target.function.is_machine)
                    + (start if isinstance(start, int) else 0)
                )
            elif size := target.layout.size(variable.type):
                start = align_up(
                    self._local_end, max(variable.alignment, target.layout.alignment(variable.type), 16)
                )
                self.symbols[name], self._local_end = addresses.LOCAL + start, start + size + 0x100
            else:  # All that have no size are one block, which the launch adds.
                self.symbols[name] = (
                    addresses.LOCAL + addresses.LOCAL_VARIABLES_END // 2 + 0x1100 * self.options.moves_objects
                )
        return self.symbols[name]

    def function_at(self, address: int) -> str:
        """Empty if no function starts there."""
        return next(
            (name for name, start in self.symbols.items() if start == address < addresses.VARIABLES), ""
        )
