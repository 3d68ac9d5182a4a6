"""Pair a function with the registers and the scheduler that answer a question."""

from mirtool.sim import storage
from mirtool.sim.program import Program
from mirtool.sim.run import Converging, Scheduler, UnderExec


def meaning(program: Program) -> Scheduler:
    """What the function is meant to do: each lane keeps its own copy of every value."""
    if program.steers_exec:
        return UnderExec(program, storage.private(program))
    return Converging(program, {})


def hardware(program: Program) -> Scheduler:
    """What a wave would do with this MIR."""
    return UnderExec(program, storage.hardware(program))
