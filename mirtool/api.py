"""mirtool for Python programs. The commands use these same functions.

Any fault in the input raises `InputError`. See docs/python-api.md.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypedDict, Unpack

from mirtool.analysis.cfg.cycles import Cycle, Cycles
from mirtool.analysis.cfg.wellformed import undominated_error
from mirtool.analysis.divergence.solver import analyze_uniformity
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Block, Function, Instruction, Value
from mirtool.ir.module import Definition, Module
from mirtool.ir.source import InputError
from mirtool.syntax import documents
from mirtool.syntax.builder import seldom_collecting
from mirtool.syntax.files import File, parse, read
from mirtool.targets.base import FROM_FILE, TargetOptions
from mirtool.targets.select import target_for

if TYPE_CHECKING:
    from mirtool.analysis.checks.barriers import Arrival, Hazard
    from mirtool.analysis.checks.lint import Findings
    from mirtool.analysis.checks.regressions import Regression
    from mirtool.analysis.checks.sinking import Sinking, SinkVerdict
    from mirtool.analysis.divergence.explain import Explanation
    from mirtool.analysis.inspection import Inspection, LineAnswer
    from mirtool.sim.simulate import Simulation
    from mirtool.syntax.edits import Edits
    from mirtool.validate.bisect import Bisection
    from mirtool.validate.compilation import Compilation
    from mirtool.validate.crosscheck import Comparison
    from mirtool.validate.fuzz import Campaign
    from mirtool.validate.llvm_tools import Llvm
    from mirtool.validate.pairing import Pair
    from mirtool.validate.reduce import Reduction
    from mirtool.validate.verify import Verification
    from mirtool.validate.witness import Witness

__all__ = [
    "Block",
    "Cycle",
    "Cycles",
    "File",
    "Function",
    "InputError",
    "Instruction",
    "TargetOptions",
    "Uniformity",
    "Value",
    "arrival",
    "bisect",
    "check_sink",
    "compilation",
    "crosscheck",
    "cycles",
    "explain",
    "explain_line",
    "first_appearances",
    "fuzz",
    "hazards",
    "inspect",
    "lint",
    "llvm",
    "lower",
    "pairs",
    "parse",
    "random_kernel",
    "read",
    "reduction",
    "regressions",
    "simulate",
    "sink_candidates",
    "uniformity",
    "verify",
    "witness",
]


class SimulationOptions(TypedDict, total=False):
    lanes: int | None
    given: Mapping[str, Sequence[int]]
    show: Collection[str]
    on_hardware: bool
    seed: int
    run: int
    max_steps: int


def cycles(function: Function) -> Cycles:
    return Cycles(function)


def uniformity(function: Function, target: TargetOptions = FROM_FILE) -> Uniformity:
    result = analyze_uniformity(function, target_for(function, target))
    for value, user in result.undominated_uses:
        # llc does not check the order inside a block, and its own tests get it wrong.
        if value.definition and (value.definition.block is not user.block or user.shape.is_phi):
            raise undominated_error(value, user)
    return result


@seldom_collecting()
def lower(file: File, target: TargetOptions = FROM_FILE, *, function: str | None = None) -> str:
    """The whole file with divergence lowered in each function, or in the named one."""
    from mirtool.syntax.edits import Edits

    edits = Edits(file.source)
    for each in file.functions(function):
        lower_into(edits, each, target)
    return edits.apply()


def lower_into(edits: Edits, function: Function, target: TargetOptions) -> Function:
    from mirtool.transforms.lowering import HOW_TO_MAKE_MIR, lower_divergence

    _require_machine(function, HOW_TO_MAKE_MIR)
    lower_divergence(uniformity(function, target), edits)
    return function


def check_sink(instruction: Instruction, block: Block, target: TargetOptions = FROM_FILE) -> SinkVerdict:
    """May the instruction move to that block?"""
    return _sinking(instruction.block.function, target).check(instruction, block)


def sink_candidates(function: Function, target: TargetOptions = FROM_FILE) -> list[SinkVerdict]:
    """The verdict on each instruction in a cycle whose uses all lie outside it."""
    return list(_sinking(function, target).candidates())


def _sinking(function: Function, target: TargetOptions) -> Sinking:
    from mirtool.analysis.checks.sinking import Sinking

    _require_machine(function, "make it with: llc -stop-before=machine-sink FILE.ll -o FILE.mir")
    return Sinking(uniformity(function, target))


def lint(function: Function, target: TargetOptions = FROM_FILE) -> Findings:
    """The values that their registers cannot hold. False if there are none."""
    from mirtool.analysis.checks.lint import lint

    _require_machine(function, "for LLVM IR, ask for the file's hazards")
    return lint(analyze_uniformity(function, target_for(function, target)))


@seldom_collecting()
def inspect(
    file: File,
    target: TargetOptions = FROM_FILE,
    *,
    function: str | None = None,
    workgroup_size: Sequence[int] = (),
    trusts_callers: bool = False,
) -> list[Inspection]:
    """Of each kernel and of all that it calls. In a module with no kernel, of each function.

    With `trusts_callers`, a function whose callers are not in the module gets uniform arguments.
    """
    from mirtool.analysis.inspection import inspect

    if not (
        len(workgroup_size) <= 3 and min(workgroup_size, default=1) > 0 and math.prod(workgroup_size) <= 4096
    ):
        raise InputError("a work-group has one to three dimensions, and from 1 to 4096 threads")
    chosen: dict[Module, list[Definition]] = {}
    for definition in file.definitions(function):
        if definition.module.is_machine and not definition.source:
            line = definition.line if definition.module.title else 0
            raise InputError("this is Machine IR, and LLVM IR is needed", file.source, line)
        definition = definition.source or definition
        chosen.setdefault(definition.module, []).append(definition)
    return [
        found
        for module, wanted in chosen.items()
        for found in inspect(
            module, wanted if function else None, target, tuple(workgroup_size), trusts_callers=trusts_callers
        )
    ]


def hazards(
    file: File,
    target: TargetOptions = FROM_FILE,
    *,
    function: str | None = None,
    workgroup_size: Sequence[int] = (),
) -> list[Hazard]:
    """The barriers of LLVM IR that some threads miss, and the shuffles and votes that some lanes do."""
    found = inspect(file, target, function=function, workgroup_size=workgroup_size, trusts_callers=True)
    return [hazard for each in found for hazard in each.hazards]


def regressions(old: Sequence[Inspection], new: Sequence[Inspection]) -> list[Regression]:
    from mirtool.analysis.checks.regressions import regressions

    return regressions(old, new)


def explain_line(inspections: Sequence[Inspection], file: str, line: int) -> list[LineAnswer]:
    """What is on that line of the source. `file` is the end of its path."""
    from mirtool.analysis.inspection import on_line

    return on_line(inspections, file, line)


def arrival(
    call: Instruction, target: TargetOptions = FROM_FILE, *, workgroup_size: Sequence[int] = ()
) -> Arrival | None:
    """Who reaches a barrier or another convergent call of LLVM IR. None for any other instruction."""
    function = call.function
    if function.is_machine or call.opcode != "call":
        return None
    from mirtool.analysis.inspection import arrival_at

    return arrival_at(call, target, tuple(workgroup_size))


def first_appearances(results: Iterable[Findings]) -> Iterator[Findings]:
    """Of what `lint` finds in each dump of a log, only what each pass brought in."""
    from mirtool.analysis.checks.lint import first_appearances

    return first_appearances(results)


def explain(subject: Value | Instruction | Block, uniformity: Uniformity) -> Explanation:
    """Why a value, an instruction or a block's branch has the verdict that it has."""
    from mirtool.analysis.divergence.explain import explain

    return explain(subject, uniformity)


def witness(
    subject: Value | Instruction | Block, uniformity: Uniformity, *, seed: int = 0, or_doubtful: bool = False
) -> Witness | None:
    """Inputs on which two converged lanes disagree about it. None proves nothing.

    With `or_doubtful`, it may instead be a run that rests on made-up results. Its `opaque` lists them.
    """
    from mirtool.validate.witness import find_witness, telling_subject

    shown = telling_subject(subject, uniformity)
    found = find_witness(uniformity.function, shown, uniformity.target.options, seed=seed)
    return found if found and (found.is_proof or or_doubtful) else None


def llvm(folder: str | None = None, timeout: float = 60) -> Llvm:
    """The LLVM whose programs are in `folder`, or else on the PATH."""
    from mirtool.validate.llvm_tools import Llvm

    return Llvm(folder, timeout)


def crosscheck(result: Uniformity, installed: Llvm | None = None) -> Comparison:
    """Where an installed LLVM gives other verdicts."""
    from mirtool.validate.crosscheck import compare

    return compare(result, (installed or llvm()).verdicts(result.function, result.target.options))


def pairs(before: File, after: File, function: str | None = None) -> list[Pair]:
    """The functions of two files, not yet read, matched by name. One that a file lacks is None."""
    from mirtool.validate.pairing import pair_by_name

    def definitions(file: File) -> list[Definition]:
        try:
            return [each if each.has_body else each.source or each for each in file.definitions()]
        except documents.NoFunctions:
            return []

    by_name = pair_by_name(definitions(before), definitions(after))
    if function is None:
        return [pair for named in by_name.values() for pair in named]
    if function.removeprefix("@") not in by_name:
        raise before.source.unknown_name("function", function.removeprefix("@"), by_name)
    return by_name[function.removeprefix("@")]


@seldom_collecting()
def verify(
    before: Function,
    after: Function,
    target: TargetOptions = FROM_FILE,
    *,
    runs: int | None = None,
    lanes: int | None = None,
    seed: int = 0,
) -> Verification:
    """Run both functions, and compare what each lane stores and returns."""
    from mirtool.validate.verify import verify

    return verify(before, after, target, runs=runs, lanes=lanes, seed=seed)


@seldom_collecting()
def simulate(
    function: Function, target: TargetOptions = FROM_FILE, **options: Unpack[SimulationOptions]
) -> Simulation:
    """One run, with a trace of its steps."""
    from mirtool.sim.simulate import simulate
    from mirtool.validate.verify import check_form

    check_form(function)
    return simulate(function, target, **options)


def compilation(
    file: File, flags: Sequence[str] = (), installed: Llvm | None = None, target: TargetOptions = FROM_FILE
) -> Compilation:
    """The passes that a log shows, or that llc runs on any other file when it gets these flags."""
    from mirtool.validate.compilation import Compilation

    file.definitions()
    return Compilation(file.modules, flags, installed or llvm(), target)


def function_names(compiled: Compilation, function: str | None = None) -> list[str]:
    """All of them, or the one that is asked for."""
    if function is None:
        return [*compiled.functions]
    if function.removeprefix("@") not in compiled.functions:
        raise compiled.source.unknown_name("function", function.removeprefix("@"), compiled.functions)
    return [function.removeprefix("@")]


@seldom_collecting()
def bisect(
    file: File,
    flags: Sequence[str] = (),
    target: TargetOptions = FROM_FILE,
    *,
    function: str | None = None,
    installed: Llvm | None = None,
    seed: int = 0,
) -> list[Bisection]:
    """For each function, the first pass that makes it wrong. To learn of a crash too, use `compilation`."""
    compiled = compilation(file, flags, installed, target)
    return [compiled.bisect(name, seed=seed) for name in function_names(compiled, function)]


def random_kernel(seed: int, number: int = 0) -> str:
    """The LLVM IR of the kernel that `fuzz` tries under that number."""
    from mirtool.validate.kernels import generator, writer

    return writer.module_text([writer.function_text(generator.random_kernel(seed, number))])


def fuzz(
    flags: Sequence[str] = (),
    target: TargetOptions = FROM_FILE,
    *,
    installed: Llvm | None = None,
    seed: int = 0,
    count: int | None = None,
    seconds: float | None = None,
    jobs: int | None = None,
) -> Campaign:
    """Iterate over it to run it. It yields its `findings` each time that they change."""
    from mirtool.validate.fuzz import Campaign

    return Campaign(installed or llvm(timeout=20), flags, target, seed, count, seconds, jobs)


def reduction(
    file: File,
    flags: Sequence[str] = (),
    target: TargetOptions = FROM_FILE,
    *,
    function: str | None = None,
    installed: Llvm | None = None,
    seed: int = 0,
) -> Reduction:
    """Iterate over it to run it. It yields smaller and smaller LLVM IR that the same pass breaks."""
    from mirtool.validate.faults import Compiler
    from mirtool.validate.reduce import Reduction

    names = [definition.name for definition in file.definitions(function)]
    return Reduction(file.modules, Compiler(installed or llvm(), tuple(flags), target), names, seed)


def _require_machine(function: Function, hint: str) -> None:
    if not function.is_machine:
        title = function.definition.module.title
        line = function.definition.line if title else 0  # Outside a log, saying it once is enough.
        raise InputError("this is LLVM IR, and Machine IR is needed", function.source, line, hint=hint)
