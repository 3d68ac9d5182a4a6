"""Decide which lanes run which block next. There are two ways, for two kinds of control flow."""

from collections.abc import Callable, Iterator

import numpy as np

from mirtool.ir.model import Block
from mirtool.sim.flow import is_allocated
from mirtool.sim.launch import Launch
from mirtool.sim.memory import Memory
from mirtool.sim.program import MALFORMED, Call, CannotRun, Program, Request, Step, Unsupported, why_not
from mirtool.sim.values.lanes import lowest
from mirtool.sim.wave import Run, Stop, TraceEntry, Wave

MAX_CALL_DEPTH = 48
MAX_TRACE = 400_000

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


def _run_block(program: Program, block: Block, wave: Wave) -> Iterator[Block | dict[Block, int] | str | None]:
    """Yields None at a barrier, and what else the scheduler has to do. That may leave the block."""
    run, steps = wave.run, program.steps[block]
    run.blocks.add(block)
    run.steps += len(steps) + 1
    if run.steps > run.bound:
        raise Stop("step bound")
    trace = run.trace
    for wave.step in steps if trace is not None else program.working_steps[block]:
        request = wave.step.action(wave) if trace is None else _traced(wave.step, wave, trace)
        if request is None:
            continue
        if isinstance(request, list):
            yield from _call(request, wave)
        else:
            yield None if request == "barrier" else request


def _traced(step: Step, wave: Wave, trace: list[TraceEntry]) -> Request | None:
    if len(trace) > MAX_TRACE:
        raise Stop("step bound")
    before, inputs = wave.exec, [place.read_all(wave) for place in step.inputs]
    wave.sent = {}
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


def take_edge(program: Program, wave: Wave, lanes: int, edge: tuple[Block, Block], *, whole: bool) -> None:
    """A vector phi is a copy on the edge, made by each lane as it leaves, though it may wait there.

    Any other phi is one copy, from the block that the wave as a `whole` comes from.
    """
    moves = program.moves.get(edge)
    if not moves:
        return
    before = wave.exec
    wave.set_exec(lanes)
    taken = [(result, source.read_all(wave)) for source, result in moves if whole or result.bank == "vector"]
    for result, scalars in taken:
        if lanes or result.bank != "vector":
            result.write_all(wave, scalars)
    wave.set_exec(before)


def fall_through(block: Block) -> Block | None:
    """Allocated code goes on to the next block, even where a late pass has lost that edge."""
    following = block.function.blocks[block.index + 1 : block.index + 2]
    return (
        following[0]
        if following and (following[0] in block.successors or is_allocated(block.function))
        else None
    )


def _under_exec(program: Program, wave: Wave) -> Barriers:
    """The hardware's way: one program counter, while instructions turn lanes off and on."""
    block: Block | None = program.function.entry
    while block:
        target = fall_through(block)
        for request in _run_block(program, block, wave):
            if request is None:
                yield
            elif request == "return":
                return
            elif isinstance(request, Block):
                target = request
                break
            elif isinstance(request, dict) and request:
                ((target, lanes), *others) = request.items()
                if others or lanes != wave.exec:
                    raise Stop("split branch", wave.exec & ~lanes)
                break
        if target is None or target not in program.steps:
            raise Stop("undefined behaviour", reason="it runs off the end of its block")
        take_edge(program, wave, wave.exec, (block, target), whole=True)
        block = target


def _converging(program: Program, wave: Wave) -> Barriers:
    """LLVM's maximal convergence: lanes run a block together if they are in the same pass of each cycle.

    A lane's place is (header, passes, ..., header, passes, block), with blocks as ranks in reverse postorder.
    Every edge leads to a later place, so by running the earliest first we let all who can meet do so.
    """
    nesting, entry = program.nesting, program.function.entry
    waiting = {nesting.place((), entry): (entry, wave.exec)}
    while waiting:
        place = min(waiting)
        block, lanes = waiting.pop(place)
        wave.set_exec(lanes)
        leaving: dict[Block, int] = {}
        for request in _run_block(program, block, wave):
            if request is None:
                yield
                continue
            staying = wave.exec if request != "return" else 0
            if not isinstance(request, str):
                for target, lanes in request.items() if isinstance(request, dict) else ((request, staying),):
                    leaving[target] = leaving.get(target, 0) | lanes
                    staying &= ~lanes
            wave.set_exec(staying)
            if not staying:
                break
        if wave.exec:
            if (target_block := fall_through(block)) is None:
                raise Stop("undefined behaviour", reason="it runs off the end of its block")
            leaving[target_block] = leaving.get(target_block, 0) | wave.exec
        for target, lanes in leaving.items():
            if lanes:
                take_edge(program, wave, lanes, (block, target), whole=True)
                later = nesting.place(place, target)
                waiting[later] = target, lanes | waiting.get(later, (target, 0))[1]
