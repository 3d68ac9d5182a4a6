"""AMDGPU's calling conventions and kernel segments, as AMDGPUUsage gives them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import count

from mirtool.ir.layout import DataLayout, align_up
from mirtool.ir.module import IrModule, MachineFrame, Signature
from mirtool.ir.types import Type
from mirtool.targets.amdgpu.registers import physical_register
from mirtool.targets.amdgpu.subtarget import Subtarget
from mirtool.targets.launch import CallingConvention, Field, KernelSegment, Location, SpecialInput

KERNELS = ("amdgpu_kernel", "spir_kernel")
SHADERS = tuple(f"amdgpu_{stage}s" for stage in "vlhegpc")


def _per_axis(content: str, offset: int, size: int) -> list[Field]:
    return [Field(offset + size * k, size, content and f"{content}.{axis}") for k, axis in enumerate("xyz")]


_DISPATCH = [*_per_axis("workgroup.size", 4, 2), Field(10, 2, ""), *_per_axis("grid.size", 12, 4)]
_QUEUE = [Field(64, 4, "local.aperture"), Field(68, 4, "private.aperture")]
# Of code object 5. An empty content is 0: the remainders of the grid's size, and its offsets.
_IMPLICIT = [
    *(*_per_axis("workgroup.count", 0, 4), *_per_axis("workgroup.size", 12, 2), *_per_axis("", 18, 2)),
    *(*_per_axis("", 40, 8), Field(64, 2, "dimensions")),
    *(Field(192, 4, "private.aperture"), Field(196, 4, "local.aperture"), Field(200, 8, "amdgcn.queue.ptr")),
]
RUNTIME_FIELDS = {"amdgcn.dispatch.ptr": _DISPATCH, "amdgcn.implicitarg.ptr": _IMPLICIT}
_BEFORE_ARGUMENTS = [
    *_per_axis("workgroup.count", 0, 4),
    *_per_axis("grid.size", 12, 4),
    *_per_axis("workgroup.size", 24, 4),
]

# By the name that MIR has for it: its content, the attribute that turns it off, and its place in a function.
_SPECIAL = {
    "dispatchPtr": ("amdgcn.dispatch.ptr", "dispatch-ptr", "$sgpr4_sgpr5"),
    "queuePtr": ("amdgcn.queue.ptr", "queue-ptr", "$sgpr6_sgpr7"),
    "kernargSegmentPtr": ("amdgcn.kernarg.segment.ptr", "", ""),
    "implicitArgPtr": ("amdgcn.implicitarg.ptr", "implicitarg-ptr", "$sgpr8_sgpr9"),
    "dispatchID": ("amdgcn.dispatch.id", "dispatch-id", "$sgpr10_sgpr11"),
    **{
        f"workGroupID{a.upper()}": (f"workgroup.id.{a}", f"workgroup-id-{a}", f"$sgpr{12 + k}")
        for k, a in enumerate("xyz")
    },
    "LDSKernelId": ("", "lds-kernel-id", "$sgpr15"),
    **{f"workItemID{a.upper()}": (f"workitem.id.{a}", f"workitem-id-{a}", "$vgpr31") for a in "xyz"},
}
_ARCHITECTED = [
    SpecialInput("workgroup.id.x", ("$ttmp9",)),
    SpecialInput("workgroup.id.y", ("$ttmp7",)),
    SpecialInput("workgroup.id.z", ("$ttmp7",), 16),
    SpecialInput("amdgcn.wave.id", ("$ttmp8",), 25),
]
_HIGH_SCALARS = frozenset(f"$sgpr{number}" for number in range(30, 106))
_ALLOCATED = frozenset(
    [*(f"$sgpr{number}" for number in range(4, 106)), *(f"$vgpr{number}" for number in range(256))]
)


@cache
def _preserved(is_graphics: bool) -> frozenset[str]:
    """Most are in stripes of eight."""
    striped = [*range(35, 40), *(number for number in range(48, 106) if number % 16 < 8 or number > 103)]
    scalars = [*range(30, 35), *([*range(4, 30), *range(64, 106)] if is_graphics else striped)]
    vectors = (number for number in range(40, 256) if number % 16 >= 8)
    return frozenset([*(f"$sgpr{number}" for number in scalars), *(f"$vgpr{number}" for number in vectors)])


def unused_inputs(signature: Signature) -> frozenset[str]:
    return frozenset(
        content
        for content, word, _ in _SPECIAL.values()
        if word and f"amdgpu-no-{word}" in signature.attributes
    )


def kernel_segment(signature: Signature, module: IrModule, layout: DataLayout, system: str) -> KernelSegment:
    start = 0 if system in ("amdhsa", "amdpal", "mesa3d") else 36
    offsets, end = [], 0
    for parameter in signature.parameters:
        by_reference = parameter.attributes.get("byref")
        type = module.parse_type(by_reference) if by_reference else parameter.type
        alignment = int(parameter.attributes.get("align") or 0) if by_reference else 0
        end = align_up(end, alignment or layout.alignment(type))
        offsets.append(start + end)
        end += layout.size(type)
    implicit = start + align_up(end, 8 if system == "amdhsa" else 4)
    fields = [field._replace(offset=implicit + field.offset) for field in _IMPLICIT]
    return KernelSegment(offsets, _BEFORE_ARGUMENTS * bool(start) + fields, implicit, _DISPATCH, _QUEUE)


def register_parts(type: Type, layout: DataLayout) -> list[tuple[Type, int]]:
    """The scalar type and the number of bits in each register that a value is passed in."""
    if type.kind in ("struct", "array"):
        return [part for index in range(type.size) for part in register_parts(type.element(index), layout)]
    scalar, length = type.scalar, max(type.length, 1)
    width = layout.width(scalar)
    if width == 16:
        width, length = 16 * length, 1
    return [(scalar, min(32, width - low)) for _ in range(length) for low in range(0, width, 32)]


def returns_as_scalar(signature: Signature, scalar: Type) -> bool:
    """A shader does so with integers, and the halves of a double count as those."""
    return not signature.attributes.keys().isdisjoint(SHADERS) and (
        scalar.kind != "float" or scalar.bits > 32
    )


class Convention:
    def __init__(self, signature: Signature, layout: DataLayout, subtarget: Subtarget, system: str) -> None:
        self._signature = signature
        self._attributes = signature.attributes
        self._layout = layout
        self._subtarget = subtarget
        self._system = system
        self._is_kernel = not self._attributes.keys().isdisjoint(KERNELS)
        self._is_shader = not self._attributes.keys().isdisjoint(SHADERS)

    def of(self, frame: MachineFrame, module: IrModule, is_used: Sequence[bool]) -> CallingConvention:
        """Where MIR does not list its special inputs, they are where llc would put them."""
        subtarget = self._subtarget
        special = _listed(frame.info)
        preloaded: dict[str, int] = {}
        arguments: list[list[Location]] = []
        if self._is_kernel:
            computed, preloaded = self._kernel_inputs(module)
            special = special or computed
        elif self._is_shader:
            arguments = self._shader_arguments(is_used)
        else:
            # MIR lists even those that the function does without, whose registers then hold arguments.
            unused = unused_inputs(self._signature)
            special = [each for each in special or self._function_inputs() if each.content not in unused]
            arguments = self._function_arguments(special, module)
        special = [*special, *_ARCHITECTED * subtarget.has_architected_ids]
        if self._is_kernel or self._is_shader:
            return CallingConvention(arguments, self._results(), special, preloaded, subtarget.stack_scale)
        stack = [
            SpecialInput("stack.pointer", ("$sgpr32",)),
            SpecialInput("return.address", ("$sgpr30", "$sgpr31")),
        ]
        results = self._results()
        preserved = _preserved("amdgpu_gfx" in self._attributes) - {place.unit for place in results}
        return CallingConvention(
            arguments,
            results,
            special + stack,
            {},
            subtarget.stack_scale,
            preserved,
            _ALLOCATED - preserved,
            _HIGH_SCALARS,
        )

    def _needs(self, name: str) -> bool:
        return f"amdgpu-no-{_SPECIAL[name][1]}" not in self._attributes

    def _work_item_ids(self, first: int, is_packed: bool) -> list[SpecialInput]:
        return [
            SpecialInput(f"workitem.id.{axis}", (f"$vgpr{first + k * (not is_packed)}",), 10 * k * is_packed)
            for k, axis in enumerate("xyz")
            if axis == "x" or self._needs(f"workItemID{axis.upper()}") or self._needs("workItemIDZ")
        ]

    def _function_inputs(self) -> list[SpecialInput]:
        if "amdgpu_gfx" in self._attributes:
            return []
        scalars = (
            name for name, (_, _, place) in _SPECIAL.items() if place.startswith("$s") and self._needs(name)
        )
        found = [
            SpecialInput(_SPECIAL[name][0], physical_register(_SPECIAL[name][2]).units) for name in scalars
        ]
        return found + self._work_item_ids(31, True)

    def _kernel_inputs(self, module: IrModule) -> tuple[list[SpecialInput], dict[str, int]]:
        subtarget, numbers = self._subtarget, count()

        def take(content: str, size: int) -> list[SpecialInput]:
            return [SpecialInput(content, tuple(f"$sgpr{next(numbers)}" for _ in range(size)))] * bool(size)

        is_hsa = self._system in ("amdhsa", "mesa3d")
        found = take("", 4 * (is_hsa and not subtarget.uses_flat_scratch))
        has_implicit = (
            self._needs("implicitArgPtr") and self._attributes.get("amdgpu-implicitarg-num-bytes") != "0"
        )
        has_segment = bool(self._signature.parameters) or has_implicit
        for name in ("dispatchPtr", "queuePtr", "kernargSegmentPtr", "dispatchID"):
            is_needed = has_segment if name == "kernargSegmentPtr" else self._needs(name)
            found += take(_SPECIAL[name][0], 2 * is_needed)
        may_init = (is_hsa or subtarget.uses_flat_scratch) and not subtarget.has_architected_scratch
        wants_init = subtarget.uses_flat_scratch or "amdgpu-no-flat-scratch-init" not in self._attributes
        found += take("", 2 * (may_init and wants_init))
        preloaded = self._preloaded(module, numbers)
        axes = [a for a in "xyz" if a == "x" or self._needs(f"workGroupID{a.upper()}")]
        if not subtarget.has_architected_ids:
            first = max(next(numbers), (16 - len(axes)) * subtarget.pads_user_sgprs)
            found += [
                SpecialInput(f"workgroup.id.{axis}", (f"$sgpr{first + k}",)) for k, axis in enumerate(axes)
            ]
        return found + self._work_item_ids(0, subtarget.packs_work_item_ids), preloaded

    def _preloaded(self, module: IrModule, numbers: Iterator[int]) -> dict[str, int]:
        """The leading `inreg` arguments also come in registers, just as they lie in the segment."""
        offsets = kernel_segment(self._signature, module, self._layout, self._system).offsets
        end = 0
        for parameter, offset in zip(self._signature.parameters, offsets, strict=True):
            if "inreg" not in parameter.attributes or not self._subtarget.preloads_arguments:
                break
            end = offset + self._layout.size(parameter.type)
        preloaded = {}
        for offset in range(0, end, 4):
            if (number := next(numbers)) < self._subtarget.max_user_sgprs:
                preloaded[f"$sgpr{number}"] = offset
        return preloaded

    def _shader_arguments(self, is_used: Sequence[bool]) -> list[list[Location]]:
        """A pixel shader gets only those of its first 16 inputs that it uses, and always one to interpolate
        with."""
        parameters = self._signature.parameters
        enabled = int(self._attributes.get("InitialPSInputAddr") or 0)
        inputs = [
            position for position, parameter in enumerate(parameters) if "inreg" not in parameter.attributes
        ]
        skipped: set[int] = set()
        scalars, vectors = count(), count()
        if "amdgpu_ps" in self._attributes:
            enabled |= sum(is_used[position] << k for k, position in enumerate(inputs[:16]))
            skipped = {position for k, position in enumerate(inputs[:16]) if not enabled >> k & 1}
            vectors = count(2 * (not enabled & 0x7F or (not enabled & 0xF and enabled >> 11 & 1)))
        return [
            [
                Location(
                    f"$sgpr{next(scalars)}" if "inreg" in parameter.attributes else f"$vgpr{next(vectors)}"
                )
                for _ in register_parts(parameter.type, self._layout) * (position not in skipped)
            ]
            for position, parameter in enumerate(parameters)
        ]

    def _function_arguments(self, special: Sequence[SpecialInput], module: IrModule) -> list[list[Location]]:
        is_graphics = "amdgpu_gfx" in self._attributes
        taken = {unit for each in special for unit in each.units}
        first = 4 if is_graphics or not self._subtarget.uses_flat_scratch else 0
        scalars = (unit for number in range(first, 30) if (unit := f"$sgpr{number}") not in taken)
        vectors = (f"$vgpr{number}" for number in range(31 + is_graphics))
        arguments, end = [], 0
        for parameter in self._signature.parameters:
            places = []
            if copied := parameter.attributes.get("byval"):
                type = module.parse_type(copied)
                end = align_up(
                    end, max(int(parameter.attributes.get("align") or self._layout.alignment(type)), 4)
                )
                places.append(Location("", end))
                end += max(self._layout.size(type), 4)
            for part, _ in () if copied else register_parts(parameter.type, self._layout):
                units = scalars if "inreg" in parameter.attributes else vectors
                # The graphics convention has no rule that puts a plain i1 in a register.
                is_stacked = is_graphics and part.bits == 1 and parameter.type.kind != "vector"
                unit = "" if is_stacked else next(units, "")
                end = align_up(end, 4)
                places.append(Location(unit, end))
                end += 4 * (not unit)
            arguments.append(places)
        return arguments

    def _results(self) -> list[Location]:
        """What does not fit registers has no place here."""
        scalars, vectors = count(), count()
        parts = register_parts(self._signature.result, self._layout)
        if len(parts) > 32 and not self._is_shader and "amdgpu_gfx" not in self._attributes:
            return []
        return [
            Location(
                f"$sgpr{next(scalars)}"
                if returns_as_scalar(self._signature, type)
                else f"$vgpr{next(vectors)}"
            )
            for type, _ in parts
        ]


def _listed(info: Mapping[str, str]) -> list[SpecialInput]:
    found = []
    for name, (content, _, _) in _SPECIAL.items():
        if place := re.search(r"(\$\w+)(?:.*mask: *(\d{1,10}))?", info.get(name, "")):
            mask = int(place[2] or 1)
            found.append(
                SpecialInput(content, physical_register(place[1]).units, (mask & -mask).bit_length() - 1)
            )
    return found
