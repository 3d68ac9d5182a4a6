"""Find the values in Machine IR that their registers cannot hold."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeVar

from mirtool.analysis.checks.joins import lost_inputs
from mirtool.analysis.checks.registers import Registers
from mirtool.analysis.checks.stale_reads import StaleRead, stale_physical_reads, stale_reads, unlowered_phis
from mirtool.analysis.divergence.explain import Fact, cause_of, fact_of, source_of
from mirtool.analysis.divergence.uniformity import Uniformity
from mirtool.ir.model import Instruction, Value
from mirtool.ir.operands import PhysicalRegister
from mirtool.targets import lane_bits
from mirtool.targets.rules import Rank, Rule

Kind = Literal[
    "scalar",  # It is read after a divergent exit.
    "mask",  # Likewise.
    "phi",  # A divergent boolean phi has not been lowered.
    "scalar-phi",
    "unmerged-join",
    "divergent-in-scalar",
    "mask-width",
    "mask-in-vector-phi",
    "use-before-definition",
]


class Finding(NamedTuple):
    """`register` is the one at fault. `origin` is the branch, source or definition that shows it."""

    kind: Kind
    instruction: Instruction
    register: Value | PhysicalRegister
    origin: Instruction | None = None
    read: StaleRead | None = None
    is_pending: bool = False  # Code is like this until a later pass of llc mends it.


class Findings(NamedTuple):
    uniformity: Uniformity
    all: list[Finding]  # In the order of the file.

    def __bool__(self) -> bool:
        return bool(self.all)

    @property
    def name_in_log(self) -> str | None:
        function = self.uniformity.function
        return function.name if function.definition.module.title else None

    def only(self, kept: list[Finding]) -> "Findings":
        return self._replace(all=kept)

    @property
    def reads(self) -> list[StaleRead]:
        return [finding.read for finding in self.all if finding.read]

    @property
    def phis(self) -> list[Instruction]:
        return [finding.instruction for finding in self.all if finding.kind == "phi"]


class _LikeFindings(Protocol):
    """The command line has them as text already."""

    @property
    def name_in_log(self) -> str | None: ...
    @property
    def all(self) -> list[Any]: ...
    def only(self, kept: list[Any]) -> Self: ...


Dump = TypeVar("Dump", bound=_LikeFindings)


def lint(uniformity: Uniformity) -> Findings:
    registers = Registers(uniformity)
    found = [
        *_stale_reads(registers),
        *_joins(registers),
        *_divergent_scalars(registers),
        *_mask_widths(registers),
        *_masks_in_vector_phis(registers),
        *(Finding("use-before-definition", user, v, v.definition) for v, user in uniformity.undominated_uses),
    ]
    return Findings(uniformity, sorted(found, key=lambda finding: finding.instruction.line))


def first_appearances(results: Iterable[Dump]) -> Iterator[Dump]:
    """Blame passes: in a log, only the dumps in which a function gains a kind of finding.

    What is pending counts only if the function's last dump still has it.
    """
    known: dict[str, set[Kind]] = {}
    pending: dict[str, Dump] = {}
    for findings in results:
        name = findings.name_in_log
        if name is None:
            yield from [findings] if findings.all else []
            continue
        final = [finding for finding in findings.all if not finding.is_pending]
        if new := [finding for finding in final if finding.kind not in known.get(name, ())]:
            yield findings.only(new)
        known[name] = {finding.kind for finding in final}
        if len(final) < len(findings.all):
            pending.setdefault(name, findings.only([each for each in findings.all if each.is_pending]))
        else:
            pending.pop(name, None)
    yield from pending.values()


def _stale_reads(registers: Registers) -> Iterator[Finding]:
    for read in (*stale_reads(registers), *stale_physical_reads(registers)):
        is_pending = isinstance(read.register, Value) and registers.is_generic(read.register)
        yield Finding(read.kind, read.user, read.register, read.definition, read, is_pending)


def _joins(registers: Registers) -> Iterator[Finding]:
    for phi in unlowered_phis(registers):
        yield Finding("phi", phi, phi.results[0], is_pending=registers.is_generic(phi.results[0]))
    for phi, value, branch in lost_inputs(registers):
        if registers.is_lane_mask(phi.results[0]):
            yield Finding("unmerged-join", phi, value, branch)
        else:
            yield Finding("scalar-phi", phi, phi.results[0], branch)


def _divergent_scalars(registers: Registers) -> Iterator[Finding]:
    """Only where lanes certainly differ: LLVM may know a value to be uniform that we cannot rule out."""
    result, target = registers.uniformity, registers.target
    sources: dict[Fact, Fact] = {}
    for instruction, cause in result.causes.items():
        scalars = [
            v for v in instruction.results if target.bank(v) == "scalar" and v not in target.control_masks
        ]
        description = target.describe(instruction)
        if not scalars or description.writes_mask or description.control or description.asserts_uniform:
            continue
        divergent: list[Fact] = [
            fact_of(value)
            for value in instruction.reads
            if result.is_divergent(value)
            and not (lane_bits.holds_lane_bits(target, value) and lane_bits.is_mask_logic(description))
        ]
        if isinstance(cause, Rule) and (description.unit == "generic" or description.operation == "copy"):
            divergent.append(instruction)
        for origin in (source_of(fact, result, sources) for fact in divergent):
            rule = cause_of(origin, result)
            if isinstance(rule, Rule) and rule.rank is Rank.CERTAIN and isinstance(origin, Instruction):
                # SelectionDAG leaves these for si-fix-sgpr-copies.
                is_pending = not description.unit and not scalars[0].type.bits
                yield Finding("divergent-in-scalar", instruction, scalars[0], origin, is_pending=is_pending)
                break


def _mask_widths(registers: Registers) -> Iterator[Finding]:
    """An operation on lane masks takes as many bits as the wave has lanes, and those of EXEC."""
    target = registers.target
    claim = next(target.wave_size_claims(), None)
    if claim is None:
        return
    whole = target.physical_register(target.mask_syntax(claim.size).exec)
    for instruction in registers.uniformity.function.instructions():
        description = target.describe(instruction)
        if (
            description.unit != "scalar"
            or not lane_bits.is_mask_logic(description)
            or not instruction.results
        ):
            continue
        mask = instruction.results[0]
        read = [
            o.register for o in instruction.shape.operands if o.register and o.is_exec and not o.is_implicit
        ]
        if read and mask in registers.read_as_masks and (description.width != claim.size or read[0] != whole):
            yield Finding("mask-width", instruction, read[0])


def _masks_in_vector_phis(registers: Registers) -> Iterator[Finding]:
    target = registers.target
    for block in registers.uniformity.function.blocks:
        for phi in block.phis:
            if target.bank(phi.results[0]) == "vector" and not lane_bits.holds_lane_bits(
                target, phi.results[0]
            ):
                for value in dict.fromkeys(phi.reads):
                    if target.bank(value) == "mask" or registers.is_made_of_masks(value):
                        yield Finding("mask-in-vector-phi", phi, value, value.definition)
