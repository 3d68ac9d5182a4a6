"""Decode a function, and those that it calls."""

from collections.abc import Callable
from functools import cached_property

from mirtool.ir.model import Block, Function, Instruction
from mirtool.ir.operands import Global
from mirtool.sim import banks
from mirtool.sim.decode import (  # noqa: F401 - Each adds its handlers.
    calls,
    control,
    exec_flow,
    lanes,
    memory,
    moves,
    pointers,
    promises,
    unknown,
    warps,
)
from mirtool.sim.decode.arithmetic import computed_operation
from mirtool.sim.decode.constants import Constants
from mirtool.sim.decode.operands import MachinePlaces, Places
from mirtool.sim.decode.selected import accesses, operations, registers  # noqa: F401
from mirtool.sim.decode.site import HANDLERS, Site, nothing
from mirtool.sim.flow import flood, is_allocated
from mirtool.sim.program import (
    MALFORMED,
    Action,
    CannotRun,
    Mode,
    Place,
    Program,
    Request,
    Step,
    Unsupported,
    move,
    why_not,
)
from mirtool.sim.schedule import fall_through
from mirtool.sim.wave import Wave
from mirtool.targets.base import TargetOptions
from mirtool.targets.launch import CallingConvention
from mirtool.targets.machine import MachineTarget
from mirtool.targets.select import target_for


def decode(function: Function, options: TargetOptions, mode: Mode) -> Program:
    """An instruction that we cannot run stops a run only if a lane comes to it."""
    decoder = FunctionDecoder(function, options, mode, {}, None)
    pending = [decoder]
    while pending:
        pending += pending.pop().decode()
    return decoder.program


def has_explicit_exec(function: Function) -> bool:
    """The legalizer makes it so. MIR that was written by hand, with no LLVM IR, is taken to be past that."""
    return "legalized" in function.definition.frame.properties or function.definition.source is None


class FunctionDecoder:
    def __init__(
        self,
        function: Function,
        options: TargetOptions,
        mode: Mode,
        known: dict[str, Program],
        caller: "FunctionDecoder | None",
    ) -> None:
        target = target_for(function, options)
        self.program = program = Program(function, target, mode, False)
        self.module = function.definition.module.ir
        self.wave_size = mode.wave_size
        self._options = target.options
        self._known = program.callees = known
        self._callees: list[FunctionDecoder] | None = []
        self._steps: list[Step] = []
        self._late: list[Callable[[], Action]] = []
        if caller:
            program.features, program.constants = caller.program.features, caller.program.constants
        self._constants: Constants = caller._constants if caller else Constants(program)
        self.places = Places(program, self._constants)
        if isinstance(target, MachineTarget):
            program.steers_exec = (
                (has_explicit_exec(function) or is_allocated(function)) and mode.checks_exec
            ) or any(map(exec_flow.steers_exec, function.instructions()))
            self.places = MachinePlaces(
                program, self._constants, target, banks.of_generic_registers(target, mode.infers_banks)
            )

    @cached_property
    def convention(self) -> CallingConvention:
        target = self.program.target
        return target.calling_convention() if isinstance(target, MachineTarget) else CallingConvention()

    @property
    def is_shader(self) -> bool:
        bounds = self.program.bounds
        return bounds.is_entry_point and not bounds.is_kernel

    @cached_property
    def has_masks(self) -> bool:
        """Whether its control flow is still in pseudos. Once those are lowered, a wave may end with lanes
        off."""
        return bool(self.program.target.control_masks)

    def callee(self, name: str) -> Program | None:
        """None if the module has no body for it."""
        alias = self.module.variable(name)
        name = alias.initializer.name if alias and isinstance(alias.initializer, Global) else name
        if name not in self._known:
            definition = self.module.definition(name)
            if definition is None:
                return None
            mode = self.program.mode._replace(infers_banks=False)
            decoder = FunctionDecoder(definition.parse(), self._options, mode, self._known, self)
            self._known[name] = decoder.program
            if self._callees is None:  # A run has found it through a pointer.
                pending = [decoder]
                while pending:
                    pending += pending.pop().decode()
            else:
                self._callees.append(decoder)
        return self._known[name]

    def decode(self) -> list["FunctionDecoder"]:
        """Returns those of the callees that are still to be decoded."""
        program, function = self.program, self.program.function
        reached = flood(function.entry, _next_blocks)
        self._read_parameters()
        for block in filter(reached.__contains__, function.blocks):
            self._steps = program.steps[block] = []
            for instruction in block.instructions:
                self._decode_instruction(instruction)
            if function.is_machine and not block.successors and not block.instructions and self.is_shader:
                self._end_shader(block)
        callees, self._callees = self._callees or [], None
        return callees

    def _read_parameters(self) -> None:
        function = self.program.function
        first = next(function.instructions(), None)
        if function.is_machine or first is None:
            return
        if self.program.target.layout.is_big_endian:
            raise CannotRun(first, "its module is big-endian")
        try:
            for argument, parameter in zip(
                function.arguments, function.definition.signature.parameters, strict=True
            ):
                place = self.places.of_value(argument)
                self.program.parameters.append(place)
                self.program.checks.append(promises.check_for(parameter.attributes, place.type, first))
        except Unsupported as error:
            raise CannotRun(first, "its function has an argument whose type is not supported") from error

    def _end_shader(self, block: Block) -> None:
        """A shader that returns values ends by running into its epilogue, which is not here."""
        last = next((b.instructions[-1] for b in reversed(block.function.blocks) if b.instructions), None)
        if last:
            site = Site(self, last)
            site.operation = "tail.call"
            self._steps.append(Step(last, HANDLERS["ret"](site) or nothing, kind="effect"))

    def _decode_instruction(self, instruction: Instruction) -> None:
        site, self._late = Site(self, instruction), []
        try:
            action = self._phi(site) if instruction.shape.is_phi else self._action(site)
            late = [Step(instruction, make(), kind="effect") for make in self._late] if self._late else ()
        except (CannotRun, Unsupported, *MALFORMED) as error:
            self._steps.append(Step(instruction, _refusal(CannotRun(instruction, why_not(error)), site)))
            return
        if action is not nothing:
            self._steps += [Step(instruction, action, site.inputs, site.outputs, site.kind), *late]

    def _action(self, site: Site) -> Action:
        description = site.description
        reads_exec = site.is_machine and any(o.register and o.is_exec for o in site.explicit)
        if reads_exec or (description.is_convergent and not description.control):
            self.program.features.add("across lanes")
        if description.access:
            return accesses.target_access(site)
        if (description.sources and "indirect" not in description.encoding) or description.halves:
            return operations.alu_instruction(site)
        handler = HANDLERS.get(site.operation)
        is_computed = not site.is_machine or site.instruction.callee or description.unit == "generic"
        action = (
            handler(site) if handler else computed_operation(site) if is_computed else None
        ) or unknown.unknown_operation(site)
        if site.is_machine:
            return action
        if site.instruction.results and (site.instruction.shape.attachments or site.instruction.shape.callee):
            action = _keeping_promises(site, action)
        return (
            control.under_token(site, action)
            if site.instruction.opcode in ("call", "invoke", "callbr")
            else action
        )

    def _phi(self, site: Site) -> Action:
        """The moves are made on the edges. The step only puts their result in the trace."""
        phi, result = site.instruction, site.output
        site.kind, site.inputs = "phi", []
        sources = [*zip(phi.shape.operands[::2], phi.targets, strict=True)]
        defined = {
            phi.decode(o): o
            for o, _ in sources
            if site.is_machine and not self.program.target.is_undefined(phi.decode(o))
        }
        defined.pop(phi.results[0], None)
        for operand, block in sources:
            # The wave may come by an edge that has no value, while the lanes that waited need theirs.
            if (
                result.bank != "vector"
                and len(defined) == 1
                and self.program.target.is_undefined(phi.decode(operand))
            ):
                (operand,) = defined.values()
            sides = site.place(operand), result
            if isinstance(self.places, MachinePlaces):
                sides = moves.fitted(*sides, self.places)
            self.program.moves.setdefault((block, phi.block), []).append(move(*sides))
        return lambda _: None

    def add_early(self, step: Step, needs: Place) -> None:
        """At the top of the block, but after whatever there writes what it needs."""
        writers = [
            k
            for k, earlier in enumerate(self._steps)
            if any(set(o.keys) & set(needs.keys) for o in earlier.outputs)
        ]
        last = max(
            (k for k, earlier in enumerate(self._steps) if earlier.kind == "wake" or k in writers), default=-1
        )
        is_computed = any(self._steps[k].kind not in ("phi", "copy") for k in writers)
        self._steps.insert(len(self._steps) if is_computed else last + 1, step)

    def add_late(self, make: Callable[[], Action]) -> None:
        """One more step for the same instruction."""
        self._late.append(make)


def _next_blocks(block: Block) -> list[Block]:
    following = None if block.terminators else fall_through(block)
    return block.successors or [*filter(None, [following])]


def _refusal(error: CannotRun, site: Site) -> Action:
    needs_lanes = site.description.unit in ("vector", "generic") and not site.instruction.shape.is_terminator

    def refuse(wave: Wave) -> None:
        if wave.exec or not needs_lanes:
            raise error

    return refuse


def _keeping_promises(site: Site, action: Action) -> Action:
    result = site.output
    check = promises.check_for(promises.promised_by(site.instruction), result.type, site.instruction)
    if check is None:
        return action

    def checked(wave: Wave) -> None:
        result.write_all(wave, check(wave, result.read_all(wave)))

    if site.operation == "call":
        site.decoder.add_late(lambda: checked)
        return action

    def both(wave: Wave) -> Request | None:
        request = action(wave)
        checked(wave)
        return request

    return both
