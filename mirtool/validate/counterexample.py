"""A run that shows AFTER to be wrong, cut down to what a reader needs."""

from dataclasses import dataclass

from mirtool.ir.model import Instruction
from mirtool.sim.launch import Input, Launch
from mirtool.sim.values.lanes import ones
from mirtool.sim.wave import Ending, Run
from mirtool.validate.differences import Difference, Observation
from mirtool.validate.wrong_values import WrongValue, first_wrong_value, slice_of, wrong_operand


@dataclass(frozen=True, slots=True)
class Counterexample:
    reference: Run  # Of BEFORE.
    thread: int
    difference: Difference | None  # None if AFTER only stopped.
    ending: Ending  # Of AFTER.
    reason: str
    stopped_at: Instruction | None
    inputs: list[Input]  # Those that the lane's wrong result depends on.
    first_wrong: WrongValue | None
    instructions: list[Instruction]  # Those of AFTER that had a part in it, in the order of their first run.

    @property
    def launch(self) -> Launch:
        return self.reference.launch

    @property
    def run(self) -> int:
        """From 1, as `simulate` takes it."""
        return self.launch.recipe.run + 1

    @property
    def lane(self) -> int:
        return self.thread % self.launch.wave_size

    @property
    def expected(self) -> Observation | None:
        return self.difference.expected if self.difference else None

    @property
    def actual(self) -> Observation | None:
        return self.difference.actual if self.difference else None


def causes_of(
    old: Run, new: Run, namesake: Run, difference: Difference | None, thread: int
) -> tuple[list[Input], WrongValue | None, list[Instruction]]:
    """The last fields of a counterexample, from traced runs. `namesake` is a right one that names values as
    `new` does."""
    expected, actual = (difference.expected, difference.actual) if difference else (None, None)
    before = slice_of(old, thread, expected.position if expected else None)
    after = slice_of(new, thread, actual.position if actual else None)
    wrong = first_wrong_value(namesake, new, thread, after)
    if not wrong and difference and difference.aspect == "value" and expected and actual and after.entries:
        pairs = zip(expected.operands, actual.operands, strict=False)
        pair = next(((x, y) for x, y in pairs if x.data != y.data & ones(x.width)), None)
        wrong = pair and wrong_operand(new, thread, after, *pair)
    needed = {key.partition("#")[0] for key in before.open | after.open}
    # What is passed in memory or in registers has no name in a slice.
    is_unnamed = old.program.function.is_machine or "kernel segment" in old.program.features
    inputs = [
        each
        for each in old.launch.inputs.values()
        if each.name in needed or (is_unnamed and each.name[0] != "$")
    ]
    return inputs, wrong, [*dict.fromkeys(entry.step.instruction for entry in after.entries)]
