"""Write planned lane masks as Machine IR, in the idiom of LLVM's own lowering."""

from collections.abc import Mapping
from itertools import count

from mirtool.analysis.cfg.ssa import Phi
from mirtool.ir.model import Block, Function
from mirtool.syntax.edits import Edits
from mirtool.targets.machine import MaskSyntax
from mirtool.transforms.lane_masks import Assignment, Mask


class MaskWriter:
    def __init__(self, function: Function, edits: Edits, syntax: MaskSyntax) -> None:
        self._edits = edits
        self.syntax = syntax
        names = (name[1:] for name in (*function.values, *function.definition.declared_registers))
        self._numbers = count(1 + max((int(name[:18]) for name in names if name.isdecimal()), default=-1))
        self._registers: dict[object, str] = {}
        self._unwritten: list[Assignment | Phi[Assignment]] = []
        self.wrote_phi = False

    def new_register(self) -> str:
        return f"%{next(self._numbers)}"

    def register(self, mask: Mask, block: Block) -> str:
        """A register that holds `mask` at the end of `block`, with all the code that it needs."""
        name = self._name(mask, block)
        while self._unwritten:
            node = self._unwritten.pop()
            if isinstance(node, Phi):
                self.wrote_phi = True
                inputs = {source: self._name(input, source) for source, input in node.inputs.items()}
                self._edits.add_phi(node.block, self.phi(self._registers[node], inputs))
            else:
                self._add(node.block, self._assignment(node), self._registers[node])
        return name

    def phi(self, result: str, inputs: Mapping[Block, str]) -> str:
        operands = ", ".join(f"{name}(s1), %{block.name}" for block, name in inputs.items())
        return f"{result}:{self.syntax.register_class}(s1) = PHI {operands}"

    def _name(self, mask: Mask, block: Block) -> str:
        if mask is None or isinstance(mask, bool):
            if (mask, block) not in self._registers:
                code = "IMPLICIT_DEF" if mask is None else self.syntax.move.format(-mask)
                self._registers[mask, block] = self._add(block, code)
            return self._registers[mask, block]
        if mask not in self._registers:
            self._registers[mask] = self.new_register()
            self._unwritten.append(mask)
        return self._registers[mask]

    def _assignment(self, assignment: Assignment) -> str:
        """The last instruction of `(previous & ~exec) | (current & exec)`, after adding those before it."""
        block, previous, current, active = (
            assignment.block,
            assignment.previous,
            assignment.current,
            self.syntax.exec,
        )
        if previous is None:
            return f"COPY {current}(s1)"
        if isinstance(previous, bool) and isinstance(current, bool):
            # Not a COPY of EXEC, which LLVM's older register bank selector takes for a scalar.
            return self.syntax.move.format(active) if current else self._logic("XOR", active, "-1")
        if isinstance(current, bool):
            return self._logic("OR" if current else "ANDN2", f"{self._name(previous, block)}(s1)", active)
        new = self._add(block, f"COPY {current}(s1)") + "(s1)"
        if isinstance(previous, bool):
            return self._logic("ORN2" if previous else "AND", new, active)
        kept = self._add(block, self._logic("ANDN2", f"{self._name(previous, block)}(s1)", active))
        taken = self._add(block, self._logic("AND", active, new))
        return self._logic("OR", f"{kept}(s1)", f"{taken}(s1)")

    def _logic(self, operation: str, first: str, second: str) -> str:
        return self.syntax.logic.format(operation, first, second)

    def _add(self, block: Block, code: str, result: str = "") -> str:
        result = result or self.new_register()
        self._edits.add_before_terminators(block, f"{result}:{self.syntax.register_class}(s1) = {code}")
        return result
