"""Spell what the simulator computes: numbers with their marks, addresses, lanes and inputs."""

from collections.abc import Sequence
from itertools import groupby

from mirtool.ir.model import Instruction
from mirtool.ir.types import Type
from mirtool.render.json_format import Json, instruction_fields
from mirtool.render.plain import shorten
from mirtool.sim import addresses
from mirtool.sim.decode.constants import scalars_of
from mirtool.sim.launch import Input, Launch
from mirtool.sim.values import formats, lanes
from mirtool.sim.values.bits import Bits, concatenate

ENDINGS = {
    "step bound": "did not end within the step bound",
    "undefined branch": "branched on an undefined value",
    "undefined behaviour": "had undefined behaviour",
    "split branch": "reached a plain branch on which its lanes disagree, which a wave cannot take",
    "vector mask": "steered EXEC with a mask that is not in a scalar register",
    "unsaved register": "returned without restoring what its caller keeps in a register",
    "lost lanes": "ended while some lanes were still waiting",
    "cannot run": "came to an instruction that mirtool cannot run",
}
_MAX_LISTED = 12
_MAX_TEXT = 72


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def some(items: Sequence[str]) -> list[str]:
    more = len(items) - _MAX_LISTED
    return [*items[:_MAX_LISTED], *[f"and {more} more"] * (more > 0)]


def lines(texts: Sequence[str]) -> str:
    return "".join(f"{text}\n" for text in texts)


def brief(instruction: Instruction) -> str:
    return shorten(instruction.text.strip().partition(" :: ")[0].partition(", implicit-def")[0], _MAX_TEXT)


def at(instruction: Instruction) -> str:
    return f"{instruction.function.source.name}:{instruction.line}: {brief(instruction)}"


def optional_instruction(instruction: Instruction | None) -> Json | None:
    return instruction_fields(instruction) if instruction else None


def number(value: int) -> str:
    return str(value) if value < 1 << 16 else hex(value)


def scalar(x: Bits, lane: int, type: Type | None = None, undefined: str = "?") -> str:
    """`~` follows a number that is made up, and `?` one that is partly undefined."""
    own = x.lane(lane)
    unsure, made_up, poison, _ = own.marks
    if poison or unsure == lanes.ones(x.width):
        return "poison" if poison else undefined
    format = formats.BY_NAME.get(type.name) if type and type.kind == "float" else None
    text = (
        f"{format.numbers(own)[0]:.{format.fraction_bits // 3 + 2}g}"
        if format
        else number(own.data ^ own.data & unsure)
    )
    return (
        text
        + "." * bool(format and text.lstrip("-").isdecimal())
        + "?" * bool(unsure and not format)
        + "~" * bool(made_up)
    )


def value(scalars: Sequence[Bits], lane: int, type: Type) -> str:
    if type.kind not in ("vector", "array", "struct"):
        return scalar(concatenate(scalars), lane, type)
    texts = [scalar(x, lane, own) for x, own in zip(scalars[:8], scalars_of(type), strict=False)]
    return f"<{','.join(texts + ['...'] * (len(scalars) > 8))}>"


def json_number(value: int) -> int | str:
    """Many readers of JSON would round a larger one."""
    return value if value < 1 << 53 else hex(value)


def json_value(scalars: Sequence[Bits], lane: int) -> int | str | None:
    """All its bits as one number. None if any is undefined."""
    whole = concatenate([x.lane(lane) for x in scalars]) if scalars else Bits(1, 0)
    return None if whole.marks.undefined or whole.marks.poison else json_number(whole.data)


def lane_ranges(mask: int) -> str:
    runs = [
        [lane for _, lane in run]
        for _, run in groupby(enumerate(lanes.lanes_in(mask)), lambda pair: pair[1] - pair[0])
    ]
    return ",".join(some([f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs])) or "none"


def address(where: int, launch: Launch, thread: int) -> str:
    """From the pointer argument or the variable that it is nearest to."""
    bases = [(start, f"@{name}") for name, start in launch.symbols.items()]
    for given in launch.inputs.values():
        if given.type.kind == "pointer":
            segment = launch.target.segments.get(given.type.address_space, "global")
            start = lanes.at(given.values[0].data, thread)
            aperture = {"local": addresses.LOCAL, "private": addresses.PRIVATE + (thread << 32)}.get(
                segment, 0
            )
            bases.append((start + aperture, given.name))
    distance, name = min(
        ((where - start, name) for start, name in bases), key=lambda pair: abs(pair[0]), default=(1 << 64, "")
    )
    if abs(distance) < 1 << 24:
        return f"{name} {'-' if distance < 0 else '+'} {abs(distance)}" if distance else name
    spaces = {addresses.LOCAL >> 48: "local address", addresses.PRIVATE >> 48: "private address"}
    return (
        f"{spaces[where >> 48]} {number(where & lanes.ones(32))}"
        if where >> 48 in spaces
        else f"address {number(where)}"
    )


def inputs_text(inputs: Sequence[Input], threads: Sequence[int]) -> str:
    """What those threads get. One number stands for them all."""

    def spell(given: Input) -> str:
        texts = [value(given.values, thread, given.type) for thread in threads]
        return f"{given.name}={texts[0] if len(set(texts)) == 1 else ','.join(texts)}"

    return " ".join(some([spell(given) for given in inputs if given.values])) or "none"


def inputs_fields(inputs: Sequence[Input], launch: Launch, wave: int) -> Json:
    threads = [wave * launch.wave_size + lane for lane in lanes.lanes_in(launch.launched(wave))]
    return {given.name: [json_value(given.values, thread) for thread in threads] for given in inputs}


def launch_text(launch: Launch, thread: int) -> str:
    """Which work-item that thread is. Empty where the function has no ids."""
    if (
        not launch.bounds.has_group
        or launch.threads == 1
        or (launch.target.function.is_machine and not launch.target.function.definition.source)
    ):
        return ""
    wave, lane = divmod(thread, launch.wave_size)
    axes = "xyz"[: 3 if launch.group_size[2] > 1 else 2 if launch.group_size[1] > 1 else 1]
    item = ",".join(str(lanes.at(launch.special(f"workitem.id.{axis}", wave), lane)) for axis in axes)
    group = ",".join(str(launch.special(f"workgroup.id.{axis}", wave)) for axis in "xyz")
    return f"work-item {item} of {'x'.join(map(str, launch.group_size[: len(axes)]))}, in work-group {group}"
