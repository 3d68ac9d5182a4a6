"""The questions that analyses, the lowering and the simulator ask of a target."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

from mirtool.ir.layout import DataLayout, data_layout
from mirtool.ir.model import Function, Instruction, Operand, Value
from mirtool.ir.operands import InlineAssembly, Undefined
from mirtool.ir.types import Type
from mirtool.targets.common import intrinsics, opcodes
from mirtool.targets.description import Control, Description, Effect
from mirtool.targets.launch import KernelSegment, LaunchBounds, Segment
from mirtool.targets.rules import Rule, always_uniform

if TYPE_CHECKING:
    from mirtool.targets.builtins import Builtin

# A "mask" sits in a scalar register but holds one bit a lane. Generic registers have no bank yet.
Bank = Literal["scalar", "vector", "mask", "generic"]


class TargetOptions(NamedTuple):
    """LLVM's -mtriple, -mcpu and -mattr. What is left empty comes from the file."""

    triple: str = ""
    cpu: str = ""
    features: str = ""


FROM_FILE = TargetOptions()


class Target:
    """The rules for one function. This base class is a CPU, where nothing diverges."""

    default_layout: ClassVar[str] = ""
    segments: ClassVar[Mapping[int | None, Segment]] = {0: "flat"}
    null_is_all_ones: ClassVar[bool] = False  # In local and private memory, where 0 is an address.

    def __init__(self, function: Function, options: TargetOptions) -> None:
        self.function = function
        self.options = options

    @cached_property
    def layout(self) -> DataLayout:
        return data_layout(self.function.definition.module.ir.data_layout or self.default_layout)

    # How the function is run

    @property
    def is_kernel(self) -> bool:
        return False

    @property
    def runs_in_lockstep(self) -> bool:
        """Whether converged lanes make one access of a load, and not one each."""
        return False

    def launch_bounds(self) -> LaunchBounds:
        return LaunchBounds(32, max_threads=1)

    @property
    def permutes_within_halves(self) -> bool:
        """Whether each half of a large wave keeps to itself when lanes name each other by address."""
        return False

    @property
    def has_known_convention(self) -> bool:
        """Whether we can tell where machine code finds the arguments."""
        return True

    def returns_as_scalar(self, scalar: Type) -> bool:
        """Whether the whole wave has one register for a part of the result that has this type."""
        return False

    def kernel_segment(self) -> KernelSegment | None:
        """None unless the target has one that code can address."""
        return None

    def launch_field(self, pointer: str, offset: object, size: int) -> str:
        """The operation that gives what the runtime writes there. `pointer` is an operation too."""
        return ""

    # Descriptions

    @staticmethod
    def describe_opcode(opcode: str, /) -> Description:
        return opcodes.describe_instruction(opcode)

    @staticmethod
    def describe_intrinsic(name: str) -> Description:
        return intrinsics.describe(name)

    def describe(self, instruction: Instruction) -> Description:
        shape = instruction.shape
        if shape.callee:
            if (name := instruction.callee).startswith("llvm."):
                return self.describe_intrinsic(name)
        elif shape.opcode in ("call", "callbr") and isinstance(
            code := instruction.operand(0), InlineAssembly
        ):
            touches_memory = any(
                "*" in constraint or "memory" in constraint for constraint in code.constraints
            )
            has_effects = "sideeffect" in code.flags or touches_memory
            control: Control = "branch" if shape.is_terminator else ""
            return Description("assembly", "assembly", Effect.ANY if has_effects else Effect.NONE, control)
        return self.describe_opcode(shape.opcode)

    # Divergence

    def why_all_uniform(self) -> str:
        """Why no two lanes ever run this function together. Empty if they may."""
        return f"{self.options.triple} is not a GPU target, so threads do not run in waves"

    def argument_rule(self, position: int) -> Rule:
        return always_uniform(self.why_all_uniform())

    def rule(self, instruction: Instruction) -> Rule | None:
        """None if its results follow its operands."""
        return None

    def rules(self) -> Iterator[tuple[Instruction, Rule]]:
        """Each instruction that has a rule."""
        return iter(())

    def builtin(self, instruction: Instruction) -> "Builtin | None":
        """What a call of the library, an intrinsic or inline assembly means for a whole work-group."""
        return None

    def variable_builtin(self, instruction: Instruction) -> "Builtin | None":
        """The same of an instruction that names a variable which is a built-in."""
        return None

    def space_of(self, address_space: int | None) -> str:
        """`global`, `shared`, `constant` or `private`. Empty for a generic pointer, which may be any."""
        return ""

    def is_undefined(self, operand: Operand | None) -> bool:
        return isinstance(operand, Undefined)

    def phi_may_ignore_undefined(self, phi: Instruction) -> bool:
        return True

    # Registers, which only Machine IR has

    @cached_property
    def control_masks(self) -> dict[Value, None]:
        """The masks of the lanes that control flow has turned off."""
        return {}

    def bank(self, value: Value) -> Bank:
        return "generic"

    def may_mix_bits(self, value: Value) -> bool:
        """Whether a scalar, if read as a lane mask, may differ between lanes though its operands do not."""
        return False

    def reads_lane_bits(self, user: Instruction, value: Value) -> bool:
        """Whether `user` takes a scalar as one bit a lane, or passes it on as such."""
        return False

    def waits_for_loop(self, terminator: Instruction) -> bool:
        """Whether lanes that leave here wait while the others go round again, to the block that it names."""
        return False
