"""What a function's processor and features mean for divergence."""

import re
from collections.abc import Mapping

from mirtool.targets.base import TargetOptions

# Global, region, local, constant, 32-bit constant and the buffer spaces. Any other may be private.
SHARED_ADDRESS_SPACES = frozenset({1, 2, 3, 4, 6, 7, 8, 9})
FLAT, PRIVATE = 0, 5


class Subtarget:
    """As in LLVM, a function's own processor wins over -mcpu, and -mattr comes after its own features."""

    def __init__(self, attributes: Mapping[str, str], options: TargetOptions) -> None:
        self.cpu = attributes.get("target-cpu") or options.cpu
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
    def _has_wave32(self) -> bool:
        return bool(re.match(r"gfx1\d", self.cpu))

    @property
    def flat_scratch_holds_lane(self) -> bool:
        """Whether a private pointer cast to a flat one has the lane number in it."""
        setting = self._feature("globally-addressable-scratch")
        return self.cpu.startswith(("gfx125", "gfx13")) if setting is None else setting
