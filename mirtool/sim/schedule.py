"""Decide which lanes run which block next. There are two ways, for two kinds of control flow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mirtool.ir.model import Block
from mirtool.sim.endless import Watch
from mirtool.sim.flow import is_allocated
from mirtool.sim.launch import Launch
from mirtool.sim.memory import Memory
from mirtool.sim.program import MALFORMED, Call, CannotRun, Move, Program, Request, Step, Unsupported, why_not
from mirtool.sim.values.lanes import lowest
from mirtool.sim.wave import Run, Stop, TraceEntry, Wave

MAX_CALL_DEPTH = 48
MAX_TRACE = 400_000
_STEPS_UNWATCHED = 150

Barriers = Iterator[None]  # A wave runs as a generator, which yields when it waits at a barrier.


def default_bound(program: Program) -> int:
    """Straight code always fits, and the cost of a run stays linear in the size of the function."""
    return 5000 + 8 * program.size


def run_group(
    program: Program, launch: Launch, start: Callable[[Wave], None], bound: int, trace: bool
) -> Run:
    """The waves take turns, from barrier to barrier. `start` gives each its arguments. `bound` is for
    each."""
    run = Run(program, launch, Memory(launch.image), bound * len(launch.waves), [] if trace else None)
    waves = [Wave(run, index) for index in launch.waves]
    wave = waves[0]
    try:
        with np.errstate(all="ignore"):
            for wave in waves:
                start(wave)
            running = {wave: _run_function(program, wave) for wave in waves}
            while running:
                for wave in [*running]:
                    if next(running[wave], run) is run:
                        del running[wave]
                run.epoch += 1
    except (Stop, CannotRun, Unsupported, *MALFORMED) as stop:
        ended = stop if isinstance(stop, Stop) else Stop("cannot run", 0, why_not(stop))
        run.ending, run.reason = ended.ending, ended.reason
        run.culprit = wave.index * wave.size + lowest(ended.lanes or wave.exec)
        run.last = (
            stop.instruction
            if isinstance(stop, CannotRun)
            else wave.step.instruction
            if hasattr(wave, "step")
            else None
        )
    for wave in waves:
        vars(wave).clear()  # It is part of reference cycles, which would keep the whole run in memory.
    return run


def _run_function(program: Program, wave: Wave) -> Barriers:
    wave.frame, wave.stack_top = wave.stack_top, wave.stack_top + program.frame_size
    return _under_exec(program, wave) if program.steers_exec else _converging(program, wave)


def _enter(program: Program, block: Block, wave: Wave) -> list[Step]:
    run, steps = wave.run, program.steps[block]
    run.blocks.add(block)
    run.steps += len(steps) + 1
    if run.steps > run.bound:
        raise Stop("step bound")
    if run.trace is None:
        return program.working_steps[block]
    return [replace(step, action=partial(_traced, step, run.trace)) for step in steps]


def _traced(step: Step, trace: list[TraceEntry], wave: Wave) -> Request | None:
    if len(trace) > MAX_TRACE:
        raise Stop("step bound")
    before, inputs = wave.exec, [place.read_all(wave) for place in step.inputs]
    wave.step, wave.sent = step, {}
    request = step.action(wave)
    for place in step.outputs if step.kind in ("source", "effect", "copy") else ():
        if place.name in wave.launch.options.given:
            place.write(wave, wave.own_part(wave.launch.given(place.name, place.width)))
    outputs = [place.read_all(wave) for place in step.outputs] if not isinstance(request, list) else []
    lanes = wave.exec if step.kind == "wake" else before
    trace.append(TraceEntry(step, wave.index, lanes, inputs, outputs, wave.sent))
    return request


def _call(calls: list[Call], wave: Wave) -> Barriers:
    if wave.depth >= MAX_CALL_DEPTH:
        raise Stop("step bound")
    step, everyone = wave.step, wave.exec
    saved = wave.registers, wave.returned, wave.frame, wave.stack_top
    wave.depth += 1
    for call in calls:
        wave.set_exec(call.lanes)
        wave.registers, wave.returned = call.enter(wave), []
        yield from _run_function(call.program, wave)
        wave.registers, wave.step = saved[0], step
        wave.set_exec(call.lanes & ~wave.finished)
        call.leave(wave)
        _, wave.returned, wave.frame, wave.stack_top = saved
    wave.depth -= 1
    wave.set_exec(everyone & ~wave.finished)
    if wave.run.trace is not None:
        outputs = [place.read_all(wave) for place in step.outputs]
        wave.run.trace.append(TraceEntry(step, wave.index, wave.exec, [], outputs, {}))


def take_edge(moves: Sequence[Move], wave: Wave, *, whole: bool) -> None:
    """A vector phi is a copy on the edge, made by each active lane as it leaves, though it may wait there.

    Any other phi is one copy, from the block that the wave as a `whole` comes from.
    """
    if not whole:
        moves = [move for move in moves if move.result.bank == "vector"]
    elif not wave.exec:
        moves = [move for move in moves if move.result.bank != "vector"]
    for write, value in [(write, read(wave)) for _, _, read, write in moves]:
        write(wave, value)


def fall_through(block: Block) -> Block | None:
    """Allocated code goes on to the next block, even where a late pass has lost that edge."""
    blocks = block.function.blocks
    following = blocks[block.index + 1] if block.index + 1 < len(blocks) else None
    return following if following in block.successors or is_allocated(block.function) else None


def _under_exec(program: Program, wave: Wave) -> Barriers:
    """The hardware's way: one program counter, while instructions turn lanes off and on."""
    block = program.function.entry
    while True:
        target = None
        for step in _enter(program, block, wave):
            wave.step = step
            request = step.action(wave)
            if request is None:
                continue
            if isinstance(request, Block):
                target = request
                break
            if isinstance(request, list):
                yield from _call(request, wave)
            elif request == "barrier":
                yield
            elif request == "return":
                return
            elif request:
                ((target, lanes), *others) = request.items()
                if others or lanes != wave.exec:
                    raise Stop("split branch", wave.exec & ~lanes)
                break
        target = target or fall_through(block)
        if target is None or target not in program.steps:
            raise Stop("undefined behaviour", reason="it runs off the end of its block")
        if moves := program.moves.get((block, target)):
            take_edge(moves, wave, whole=True)
        block = target


def _converging(program: Program, wave: Wave) -> Barriers:
    """LLVM's maximal convergence: lanes run a block together if they are in the same pass of each cycle.

    A lane's place is (header, passes, ..., header, passes, block), with blocks as ranks in reverse postorder.
    Every edge leads to a later place, so by running the earliest first we let all who can meet do so.
    """
    nesting, entry = program.nesting, program.function.entry
    waiting = {nesting.place((), entry): (entry, wave.exec)}
    # What AFTER does in a loop too long may be the counterexample, and a trace is there to show a loop.
    is_watched = program.mode.is_reference and not program.function.is_machine and wave.run.trace is None
    watch, unwatched = Watch(program) if is_watched else None, wave.run.steps + _STEPS_UNWATCHED
    while waiting:
        place = min(waiting)
        block, lanes = waiting.pop(place)
        if watch and wave.run.steps > unwatched and watch.is_endless(block, lanes, wave.registers):
            raise Stop("step bound")
        if wave.exec != lanes:
            wave.set_exec(lanes)
        leaving: dict[Block, int] = {}
        for step in _enter(program, block, wave):
            wave.step = step
            request = step.action(wave)
            if request is None:
                continue
            if isinstance(request, list):
                yield from _call(request, wave)
            elif request == "barrier":
                yield
            elif request == "return":
                break
            else:
                staying = wave.exec
                for target, lanes in request.items() if isinstance(request, dict) else ((request, staying),):
                    leaving[target] = leaving.get(target, 0) | lanes
                    staying &= ~lanes
                if not staying:
                    break
                wave.set_exec(staying)
        else:
            if wave.exec:
                if (following := fall_through(block)) is None:
                    raise Stop("undefined behaviour", reason="it runs off the end of its block")
                leaving[following] = leaving.get(following, 0) | wave.exec
        if not waiting and len(leaving) == 1:
            place = ()  # Passes count only between lanes that are apart. Without them, places recur.
        for target, lanes in leaving.items():
            if lanes:
                if moves := program.moves.get((block, target)):
                    wave.set_exec(lanes)
                    take_edge(moves, wave, whole=True)
                later = nesting.place(place, target)
                waiting[later] = target, lanes | waiting[later][1] if later in waiting else lanes
    wave.set_exec(0)
