"""Choose the runs to try on a function, and run it on them."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from itertools import count

from mirtool.ir.model import Block, Function
from mirtool.sim.entry import Entry
from mirtool.sim.inputs import Recipe
from mirtool.sim.launch import Launch, Options
from mirtool.sim.program import CannotRun, Program, Unsupported
from mirtool.sim.schedule import default_bound, run_group
from mirtool.sim.wave import Run
from mirtool.targets.base import TargetOptions
from mirtool.targets.machine import MachineTarget
from mirtool.targets.select import target_for

_SHORT_RUNS, _LONG_RUNS, _LONG_STEPS = 8, 2, 60_000
_PROMISES_NO_ALIAS = (
    "noalias",
    "!tbaa",
    "invariant",
    "readonly",
    "writeonly",
    "noclobber",
    "addrspace(4)",
    "addrspace(6)",
)


def wave_size_of(functions: Sequence[Function], options: TargetOptions) -> int:
    """MIR is written for one size, so it has the first word."""
    targets = [target_for(function, options) for function in functions]
    claims = (
        claim.size
        for target in targets
        if isinstance(target, MachineTarget)
        for claim in target.wave_size_claims()
    )
    return next(claims, targets[-1].launch_bounds().wave_size)


class Runner:
    """`reference` is the program that names the inputs, if that is another."""

    def __init__(self, program: Program, reference: Program | None = None) -> None:
        self.program = program
        try:
            self._entry = Entry(program, reference or program)
        except Unsupported as error:
            raise CannotRun(next(program.function.instructions()), str(error)) from error

    def run(self, launch: Launch, bound: int = 0, *, trace: bool = False) -> Run:
        return run_group(self.program, launch, self._entry.start, bound or default_bound(self.program), trace)


class Trials(Runner):
    """The runs of a reference. They depend only on it and on the seed, and each is made once."""

    def __init__(self, program: Program, seed: int, lanes: int | None = None, max_steps: int = 0) -> None:
        super().__init__(program)
        self._max_steps = max_steps
        self.seed = seed
        self._lanes = lanes
        self._bounds = program.bounds._replace(wave_size=program.mode.wave_size)
        if program.target.why_all_uniform():
            self._bounds = self._bounds._replace(max_threads=1)
        self._constants = sorted(program.constants)
        self._made: list[Run] = []
        self._source = self._runs()
        self._may_alias = not (program.function.is_machine or program.mentions(_PROMISES_NO_ALIAS))

    def launch(
        self, recipe: Recipe, given: Mapping[str, Sequence[int]] | None = None, lanes: int | None = None
    ) -> Launch:
        features = self.program.features
        options = Options(
            lanes or self._lanes,
            "barrier" in features,
            self._may_alias and recipe.run % 8 == 5,
            "more axes" in features,
            given=given or {},
        )
        return Launch(recipe, self.program.target, self._bounds, options)

    def recipe(self, run: int) -> Recipe:
        return Recipe(self.seed, (run,), self._constants)

    def numbered(self, numbers: Iterable[int]) -> Iterator[Run]:
        """Each on its own inputs. The first eight are the same as when all runs are made."""
        return (self.run(self.launch(self.recipe(number)), self._max_steps) for number in numbers)

    def _runs(self) -> Generator[Run, None, None]:
        """While some block is still to be reached, every other run varies the last that found a new one.

        A loop with a large constant count outlasts every run. Then a few long runs replace the rest.
        """
        reached: set[Block] = set()
        best, all_too_long = self.recipe(0), True
        for number in count():
            is_long = all_too_long and number >= _SHORT_RUNS
            if is_long and number >= _SHORT_RUNS + _LONG_RUNS:
                return
            recipe = self.recipe(number)
            if (
                number >= _SHORT_RUNS
                and number % 2
                and reached
                and not reached.issuperset(self.program.steps)
            ):
                recipe = best._replace(lineage=(*best.lineage, number))
            run = self.run(
                self.launch(recipe), self._max_steps or default_bound(self.program) + _LONG_STEPS * is_long
            )
            all_too_long &= is_long or run.ending == "step bound"
            if run.ending == "finished" and not reached.issuperset(run.blocks):
                best = recipe
                reached |= run.blocks
            yield run

    def discard(self) -> None:
        """Free the runs at once. Python's cycle collector would let many pile up."""
        self._source.close()
        for run in self._made:
            run.launch.image.discard()
        self._made.clear()

    def __iter__(self) -> Iterator[Run]:
        for number in count():
            if number == len(self._made):
                if (run := next(self._source, None)) is None:
                    return
                self._made.append(run)
            yield self._made[number]
