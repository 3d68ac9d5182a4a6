"""What a function's processor and features mean for divergence."""

import re
from collections.abc import Mapping

from mirtool.targets.base import TargetOptions

# Global, region, local, constant, 32-bit constant and the buffer spaces. Any other may be private.
SHARED_ADDRESS_SPACES = frozenset({1, 2, 3, 4, 6, 7, 8, 9})
FLAT, GLOBAL, REGION, LOCAL, CONSTANT, PRIVATE = range(6)
LAYOUT = (
    "e-p:64:64-p2:32:32-p3:32:32-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32"
    "-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-A5"
)
_NAMED = {
    **dict.fromkeys(("tahiti", "pitcairn", "verde", "oland", "hainan"), 6),
    **dict.fromkeys(("kaveri", "hawaii", "kabini", "mullins", "bonaire"), 7),
    **dict.fromkeys(
        ("carrizo", "iceland", "tonga", "fiji", "polaris10", "polaris11", "stoney", "tongapro"), 8
    ),
}


def may_alias(first: int | None, second: int | None) -> bool:
    """Region, local and private memory each stand alone. A flat address reaches all but region memory."""
    if first == second or not (SHARED_ADDRESS_SPACES | {FLAT, PRIVATE}).issuperset((first, second)):
        return True
    if REGION in (first, second):
        return False
    return FLAT in (first, second) or {first, second}.isdisjoint((LOCAL, PRIVATE))


def _processor_in(triple: str) -> str:
    """After LLVM 22 a triple may name it: `amdgpu10.30` is gfx1030."""
    version = re.match(r"amdgpu(\d[\w.]*)", triple)
    return f"gfx{version[1].replace('.', '')}" if version else ""


class Subtarget:
    """As in LLVM, a function's own processor wins over -mcpu, and -mattr comes after its own features."""

    def __init__(self, attributes: Mapping[str, str], options: TargetOptions) -> None:
        self.cpu = attributes.get("target-cpu") or options.cpu or _processor_in(options.triple)
        self.features = f"{attributes.get('target-features', '')},{options.features}".split(",")

    def _feature(self, name: str) -> bool | None:
        settings = [feature[0] == "+" for feature in self.features if feature[1:] == name]
        return settings[-1] if settings else None

    @property
    def required_wave_sizes(self) -> set[int]:
        """The sizes that the features ask for, or that are the processor's only one."""
        sizes = {size for size in (32, 64) if self._feature(f"wavefrontsize{size}")}
        if self._feature("wavefrontsize32") is False:
            sizes.add(64)
        if self.cpu.startswith("gfx125"):
            sizes.add(32)
        elif self.cpu and not self.cpu.startswith("generic") and not self._has_wave32:
            sizes.add(64)
        return sizes

    @property
    def wave_size(self) -> int:
        return max(self.required_wave_sizes, default=32 if self._has_wave32 else 64)

    @property
    def generation(self) -> int:
        """9 for gfx90a, and 10 for gfx1030. 0 if no processor is given."""
        if self.cpu in _NAMED:
            return _NAMED[self.cpu]
        found = re.match(r"gfx(1\d|\d)", self.cpu)
        return int(found[1]) if found else 0

    @property
    def _has_wave32(self) -> bool:
        return self.generation >= 10

    @property
    def _is_cdna3_or_later(self) -> bool:
        return self.cpu.startswith(("gfx94", "gfx95", "gfx9-4"))

    @property
    def has_architected_scratch(self) -> bool:
        return self.generation >= 11 or self._is_cdna3_or_later

    @property
    def uses_flat_scratch(self) -> bool:
        """Whether the stack is reached by scratch instructions, and not through a buffer."""
        return self.has_architected_scratch or bool(self._feature("enable-flat-scratch"))

    @property
    def stack_scale(self) -> int:
        return 1 if self.uses_flat_scratch else self.wave_size

    @property
    def has_architected_ids(self) -> bool:
        return self.generation >= 12 or bool(self._feature("architected-sgprs"))

    @property
    def packs_work_item_ids(self) -> bool:
        return self.has_architected_scratch or self.cpu == "gfx90a"

    @property
    def pads_user_sgprs(self) -> bool:
        return self.cpu in ("gfx1100", "gfx1102", "gfx11-generic") and self.wave_size == 32

    @property
    def preloads_arguments(self) -> bool:
        return self._is_cdna3_or_later or self.cpu.startswith(("gfx90a", "gfx125"))

    @property
    def max_user_sgprs(self) -> int:
        return 32 if self.cpu.startswith("gfx125") else 16

    @property
    def flat_scratch_holds_lane(self) -> bool:
        """Whether a private pointer cast to a flat one has the lane number in it."""
        setting = self._feature("globally-addressable-scratch")
        return self.cpu.startswith(("gfx125", "gfx13")) if setting is None else setting
