"""Operations that only move bits: copies, constants, casts that change nothing, and parts of larger
values."""

from collections.abc import Sequence

from mirtool.ir.model import Value
from mirtool.ir.operands import Aggregate, Integer
from mirtool.ir.types import BOOLEAN, Type
from mirtool.sim.decode.constants import scalars_of
from mirtool.sim.decode.operands import MachinePlaces
from mirtool.sim.decode.site import Site, handles, nothing
from mirtool.sim.places import Constant, Exec, LaneBits, View
from mirtool.sim.program import Action, Place, move
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, reshape, select
from mirtool.sim.wave import Wave


@handles("nop debug")
def _no_code(site: Site) -> Action:
    """A wait or a sleep does nothing here, but a pass on LLVM IR still has to keep it. llc adds its own."""
    name = site.instruction.callee
    if site.is_machine or not name.startswith("llvm.amdgcn.s.") or "barrier" in name:
        return nothing
    site.kind, operands = "effect", site.inputs
    return lambda wave: wave.observe("hint", name, [operand.read(wave) for operand in operands])


def fitted(source: Place, result: Place, places: MachinePlaces) -> tuple[Place, Place]:
    """The two sides of a machine copy, such that they have the same scalars."""
    if isinstance(source, LaneBits) and (isinstance(result, LaneBits) or result.type != BOOLEAN):
        source, result = source.whole, places.bits(result)
    elif result.type == BOOLEAN != source.type:
        source, result = (
            (source, result.whole) if isinstance(result, LaneBits) else (places.boolean(source), result)
        )
    elif source.type == BOOLEAN != result.type and result.bank == "scalar":
        result = places.boolean(result)
    return source if source.widths == result.widths else View(source, result.type, result.widths), result


def _copying(source: Place, result: Place) -> Action:
    _, _, read, write = move(source, result)
    return lambda wave: write(wave, read(wave))


def with_all_lanes(action: Action) -> Action:
    def whole(wave: Wave) -> None:
        before = wave.exec
        wave.set_exec(-1)
        action(wave)
        wave.set_exec(before)

    return whole


@handles("copy")
def _copy(site: Site) -> Action:
    places, source, result = site.places, site.inputs[0], site.output
    assert isinstance(places, MachinePlaces)
    site.kind = "copy"
    if source.name[0] == "$" and result.value and result.type.kind != "opaque":
        site.program.register_types.update({key: (result.type, k) for k, key in enumerate(source.keys)})
    if "$scc" in (source.name, result.name):
        return _copy_of_condition(source, result, places)
    if isinstance(source, Exec) and result.type == BOOLEAN:
        result = places.bits(result) if result.bank == "mask" else result
    action = _copying(*fitted(source, result, places))
    return with_all_lanes(action) if "wwm" in site.description.encoding else action


def _copy_of_condition(source: Place, result: Place, places: MachinePlaces) -> Action:
    """To SelectionDAG, a copy of SCC is a lane mask. To all else it is 0 or 1."""
    if source.name == "$scc":
        extend = Bits.sext if places.is_from_dag else Bits.zext
        return lambda wave: result.write(wave, extend(source.read(wave), result.width))
    if not places.is_from_dag:
        return lambda wave: result.write(wave, source.read(wave).is_nonzero())
    mask = places.boolean(source)
    return lambda wave: result.write(wave, mask.read(wave))


@handles("expect amdgcn.wqm amdgcn.softwqm")
def _same(site: Site) -> Action:
    site.kind = "copy"
    return _copying(site.inputs[0], site.output)


@handles("constant frame_index global_value")
def _constant(site: Site) -> Action:
    site.kind = "constant"
    source, result = site.inputs[0], site.output
    if isinstance(result, LaneBits):
        return lambda wave: result.whole.write(wave, source.read(wave).sext(result.whole.width))
    return _copying(
        source if source.widths == result.widths else View(source, result.type, result.widths), result
    )


@handles("undefined")
def _undefined(site: Site) -> Action:
    """On a machine, a register just keeps what it has."""
    site.kind = "constant"
    result = site.output
    if site.is_machine and not site.program.mode.is_reference:
        return nothing
    is_uniform = result.bank != "vector"
    return site.computing(lambda wave: [wave.garbage(width, is_uniform) for width in result.widths])


def regrouped(scalars: Sequence[Bits], widths: Sequence[int], is_ir: bool) -> list[Bits]:
    """In LLVM IR, one bit of poison spoils a whole element."""
    parts = reshape(scalars, widths)
    return [part.with_whole_poison() for part in parts] if is_ir else parts


@handles("bitcast merge_values unmerge_values build_vector concat_vectors build_vector_trunc")
def _regroup(site: Site) -> Action:
    sources, results = site.inputs, site.outputs
    widths = [width for result in results for width in result.widths]
    kept = widths[0] if site.operation.endswith("trunc") else 0

    def action(wave: Wave) -> None:
        scalars = [x.field(0, kept) if kept else x for source in sources for x in source.read_all(wave)]
        parts = regrouped(scalars, widths, not site.is_machine)
        for result in results:
            result.write_all(wave, parts[: len(result.widths)])
            del parts[: len(result.widths)]

    return action


@handles("extract")
def _extract_bits(site: Site) -> Action:
    return _copying(View(site.inputs[0], site.output.type, site.output.widths, site.number(1)), site.output)


@handles("insert")
def _insert_bits(site: Site) -> Action:
    (whole, part, _), low, result = site.inputs, site.number(2), site.output
    end = low + part.width

    def inserted(wave: Wave) -> list[Bits]:
        old = whole.read(wave)
        pieces = (old.field(0, low), part.read(wave), old.field(end, old.width - end))
        return reshape([piece for piece in pieces if piece.width], result.widths)

    return site.computing(inserted)


def _span(type: Type, indices: Sequence[int]) -> slice:
    """Which scalars of an aggregate a field has."""
    start = 0
    for index in indices:
        before = range(index) if type.kind == "struct" else [0]
        start += sum(len(scalars_of(type.element(k))) for k in before) * (
            1 if type.kind == "struct" else index
        )
        type = type.element(index)
    return slice(start, start + len(scalars_of(type)))


@handles("extractvalue")
def _extract_value(site: Site) -> Action:
    whole = site.inputs[0]
    span = _span(whole.type, [*map(site.number, range(1, len(site.explicit)))])
    return site.computing(lambda wave: whole.read_all(wave)[span])


@handles("insertvalue")
def _insert_value(site: Site) -> Action:
    whole, part = site.inputs[:2]
    span = _span(whole.type, [*map(site.number, range(2, len(site.explicit)))])
    return site.computing(
        lambda wave: [*(old := whole.read_all(wave))[: span.start], *part.read_all(wave), *old[span.stop :]]
    )


def _out_of_range(x: Bits, index: Bits, count: int, is_strict: bool) -> Bits:
    return x.marked(is_strict and index.data >= count, "poison").depending_on(index)


def element_at(elements: Sequence[Bits], index: Bits) -> Bits:
    """The first, if there is none at that index."""
    if lanes.is_uniform(index.data):
        return elements[index.data if index.data < len(elements) else 0]
    chosen = elements[0]
    for k, element in enumerate(elements[1:], 1):
        chosen = select(Bits(1, lanes.from_flags(index.data == k)), element, chosen)
    return chosen


def with_element(elements: Sequence[Bits], index: Bits, new: Bits) -> list[Bits]:
    return [select(Bits(1, lanes.from_flags(index.data == k)), new, old) for k, old in enumerate(elements)]


@handles("extractelement")
def _extract_element(site: Site) -> Action:
    vector, position = site.inputs

    def extracted(wave: Wave) -> list[Bits]:
        elements, index = vector.read_all(wave), position.read(wave)
        return [_out_of_range(element_at(elements, index), index, len(elements), site.is_strict)]

    return site.computing(extracted)


@handles("insertelement")
def _insert_element(site: Site) -> Action:
    vector, element, position = site.inputs
    count = len(vector.widths)

    def inserted(wave: Wave) -> list[Bits]:
        elements, index, new = vector.read_all(wave), position.read(wave), element.read(wave)
        if isinstance(position, Constant) and position.number is not None and index.data < count:
            return [*elements[: index.data], new, *elements[index.data + 1 :]]
        return [_out_of_range(x, index, count, site.is_strict) for x in with_element(elements, index, new)]

    return site.computing(inserted)


@handles("shufflevector")
def _shuffle(site: Site) -> Action:
    first, second = site.inputs = [*map(site.place, site.explicit[:2])]
    mask, widths = site.instruction.operand(2), site.output.widths
    given = (
        [Integer(0, BOOLEAN)]
        if mask == Aggregate((), getattr(mask, "type", BOOLEAN))
        else getattr(mask, "elements", [mask])
    )
    picks = [
        each.value if isinstance(each, Integer) else -1 for each in [*given] * (len(widths) // len(given))
    ]
    assert not isinstance(mask, Value)

    def shuffled(wave: Wave) -> list[Bits]:
        both = [*first.read_all(wave), *second.read_all(wave)]
        return [
            both[k] if k >= 0 else wave.garbage(widths[0], True).marked(site.is_strict, "poison")
            for k in picks
        ]

    return site.computing(shuffled)


@handles("vector.reverse")
def _reverse(site: Site) -> Action:
    source = site.inputs[0]
    return site.computing(lambda wave: source.read_all(wave)[::-1])


@handles("vector.extract")
def _extract_vector(site: Site) -> Action:
    source, start = site.inputs[0], site.number(1)
    return site.computing(lambda wave: source.read_all(wave)[start : start + len(site.output.widths)])


@handles("vector.insert")
def _insert_vector(site: Site) -> Action:
    (whole, part, _), start = site.inputs, site.number(2)
    return site.computing(
        lambda wave: [
            *(old := whole.read_all(wave))[:start],
            *part.read_all(wave),
            *old[start + len(part.widths) :],
        ]
    )


@handles("reg_sequence insert_subreg")
def _register_sequence(site: Site) -> Action:
    places, result = site.places, site.output
    assert isinstance(places, MachinePlaces)
    sources = site.inputs = [*map(places.bits, site.inputs)]
    targets = [places.part(site.instruction, result, name) for name in site.symbols]
    if site.operation == "insert_subreg":
        targets.insert(0, result)
    moves = [
        (View(source, target.type, target.widths), target)
        for source, target in zip(sources, targets, strict=True)
    ]

    def action(wave: Wave) -> None:
        for target, scalars in [(target, source.read_all(wave)) for source, target in moves]:
            target.write_all(wave, scalars)

    return action
