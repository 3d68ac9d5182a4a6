"""Make up what a function cannot compute: its arguments, its memory and its opaque instructions.

Each answer depends only on the seed and on the question. Two versions of a function therefore live in the
same world, however their registers are numbered.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from mirtool.sim.operands import fingerprint
from mirtool.sim.program import Register

MAX_LANES = 32  # The smaller wave, so that the width of a mask never matters.

# Loops of real code end only on small numbers, and some branches need large ones. Runs take turns.
_RANGES = (4, 8, 2, 100, 3, 16, 6, 1 << 32)
_ONES = (1 << 64) - 1
_fingerprint = lru_cache(maxsize=4096)(fingerprint)


def _scramble(*numbers: int) -> int:
    """Python hashes integers alike in every process. The rest is the finalizer of SplitMix64."""
    x = hash(numbers) & _ONES
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & _ONES
    x = (x ^ x >> 27) * 0x94D049BB133111EB & _ONES
    return x ^ x >> 31


class World:
    """`given` fixes inputs and opaque results by name. `literals` are numbers worth trying as inputs."""

    def __init__(
        self,
        seed: int,
        run: int,
        lanes: int,
        literals: Sequence[int] = (),
        given: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        if not 1 <= lanes <= MAX_LANES:
            raise ValueError(f"a wave has 1 to {MAX_LANES} lanes")
        self.lanes = lanes
        self.given = given or {}
        self._salt = _scramble(seed, run)
        self._range = _RANGES[run % len(_RANGES)]
        self._numbers_lanes = run % 3 == 0
        self._literals = literals if run % 5 in (2, 4) else ()

    def input(self, register: Register, key: str) -> list[int]:
        """What each lane finds in an argument or a physical register. `key` is its place or its name."""
        if register.name in self.given:
            return list(self.given[register.name])
        if register.variation != "lane":
            return [self.answer(register, key)] * self.lanes
        if self._numbers_lanes:
            return [lane % (1 << register.bits) for lane in range(self.lanes)]
        return [self.answer(register, key, lane) for lane in range(self.lanes)]

    def answer(self, register: Register, question: str, *details: int) -> int:
        """A number that fits the register, and is often small."""
        noise = _scramble(self._salt, _fingerprint(question), *details)
        if register.bits == 1:
            return noise & 1
        # Wide loads hold several 32-bit arguments, but a 64-bit number is small only if its top is zero.
        element = register.element_bits or register.bits
        stride = 64 if element == 64 and noise & 1 else min(element, 32)
        number = 0
        for low in range(0, register.bits, stride):
            number |= self._small(_scramble(noise, low) if low else noise >> 1) % (1 << stride) << low
        return number % (1 << register.bits)

    def noise(self, register: Register, question: str, *details: int) -> int:
        """A number that hardly ever repeats, so that a wrong operand gives a wrong result."""
        return _scramble(self._salt, _fingerprint(question), *details) % (1 << register.bits)

    def _small(self, noise: int) -> int:
        noise, choice = divmod(noise, 8)
        if self._literals and choice < 3:
            noise, index = divmod(noise, len(self._literals))
            return self._literals[index] + (0, 0, 1, -1)[noise % 4]
        return noise % self._range
