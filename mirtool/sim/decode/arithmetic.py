"""What LLVM IR and generic MIR compute from scalars, one element at a time."""

from collections.abc import Callable, Sequence
from functools import cache, reduce

from mirtool.ir.model import Value
from mirtool.ir.types import BOOLEAN
from mirtool.sim.decode.alu import alu_for, float_type
from mirtool.sim.decode.site import Site, handles
from mirtool.sim.program import Action, Place
from mirtool.sim.steps import scalar_step
from mirtool.sim.values import integers, lanes
from mirtool.sim.values.bits import Bits, Origin, reshape
from mirtool.sim.values.integers import Function
from mirtool.sim.wave import Wave

_DIVISIONS = ("udiv", "sdiv", "urem", "srem", "udivrem", "sdivrem")
_FLOAT_PREDICATES = [
    "false",
    "oeq",
    "ogt",
    "oge",
    "olt",
    "ole",
    "one",
    "ord",
    "uno",
    "ueq",
    "ugt",
    "uge",
    "ult",
    "ule",
    "une",
    "true",
]
_INTEGER_PREDICATES = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]
_REDUCED = {"fmax": "maxnum", "fmin": "minnum", "fmaximum": "maximum", "fminimum": "minimum"}


def predicate_numbered(number: int) -> str:
    """The operation for one of LLVM's `CmpInst::Predicate`s."""
    return f"fcmp.{_FLOAT_PREDICATES[number]}" if number < 16 else _INTEGER_PREDICATES[number - 32]


def elementwise(site: Site, function: Function, inputs: Sequence[Place] | None = None) -> Action:
    """An input with one scalar goes to every element. Several results fill a struct, or several registers."""
    sources, outputs = site.inputs if inputs is None else inputs, site.outputs
    count = max((len(place.widths) for place in sources), default=1)
    widths = [width for output in outputs for width in output.widths]
    if count == 1 == len(widths):
        return scalar_step(function, sources, widths[0], outputs[0].write)

    def each(wave: Wave) -> None:
        columns = [
            scalars if len(scalars) > 1 else [*scalars] * count
            for scalars in (p.read_all(wave) for p in sources)
        ]
        rows = [*map(function, *columns)]
        results = (
            [x for column in zip(*rows, strict=True) for x in column] if type(rows[0]) is tuple else rows
        )
        if len(results) == len(outputs) > 1:
            wholes = zip(results, outputs, strict=True)
            results = [x for whole, place in wholes for x in reshape([whole.zext(place.width)], place.widths)]
        elif len(results) < len(widths):
            results = reshape(results, widths)
        results = [x.zext(width) for x, width in zip(results, widths, strict=False)]
        for place in outputs:
            place.write_all(wave, results[: len(place.widths)])
            del results[: len(place.widths)]

    return each


def computed_operation(site: Site) -> Action | None:
    """Any operation that the ALU has."""
    operation = site.operation.removeprefix("strict_")
    if not site.outputs or not site.inputs:
        return None
    function = integers.FUNCTIONS.get(operation) or alu_for(site).of_site(site, operation)
    if function is None:
        return None
    if site.is_strict:
        function = integers.with_poison(function, operation, site.instruction.flags)
    action = elementwise(site, function)
    return _checked_division(site, action) if site.is_strict and operation in _DIVISIONS else action


def _checked_division(site: Site, divide: Action) -> Action:
    dividends, divisors = site.inputs

    def action(wave: Wave) -> None:
        for x, y in zip(dividends.read_all(wave), divisors.read_all(wave), strict=True):
            divisor = wave.decided(y, "undefined behaviour", "its divisor is undefined")
            wave.forbid(divisor == 0, "it divides by zero")
            if site.operation[0] == "s":
                wave.forbid(
                    (divisor == lanes.ones(y.width)) & (x.data == 1 << x.width - 1), "its quotient overflows"
                )
        divide(wave)

    return action


@handles("icmp fcmp")
def _comparison(site: Site) -> Action | None:
    words = [*(symbol.strip('!"') for symbol in site.symbols), *site.instruction.flags]
    known = _FLOAT_PREDICATES if site.operation == "fcmp" else _INTEGER_PREDICATES
    predicate = next(word for word in words if word in known)
    site.operation = f"fcmp.{predicate}" if site.operation == "fcmp" else predicate
    return computed_operation(site)


@handles("ctlz cttz abs ctlz_zero_undef cttz_zero_undef")
def _with_poison_flag(site: Site) -> Action:
    operation = site.operation.removesuffix("_zero_undef")
    is_poison = operation != site.operation or (len(site.explicit) > 1 and site.number(1))
    function = integers.with_poison(
        integers.FUNCTIONS[operation], operation, ["poison"] * (site.is_strict and is_poison)
    )
    return elementwise(site, function, site.inputs[:1])


@handles("ucmp scmp")
def _three_way(site: Site) -> Action:
    compare, width = integers.FUNCTIONS[site.operation], site.output.widths[0]
    return elementwise(site, lambda x, y: compare(x, y).sext(width))


@handles("select")
def _select(site: Site) -> Action:
    scalar = site.output.type.scalar
    if scalar.kind == "float" and site.instruction.flags:
        alu = alu_for(site)
        return elementwise(site, lambda c, x, y: alu.floats.selected(c, x, y, alu.format(x.width)))
    return elementwise(site, integers.FUNCTIONS["select"])


@handles("zext ptrtoint ptrtoaddr inttoptr")
def _zero_extension(site: Site) -> Action:
    flags = site.instruction.flags * site.is_strict
    return elementwise(site, integers.with_poison(_zero_extended(site.output.widths[0]), "zext", flags))


@cache
def _zero_extended(width: int) -> Function:
    return lambda x: x.zext(width).with_whole_poison()


@handles("sext")
def _sign_extension(site: Site) -> Action:
    return elementwise(site, _sign_extended(site.output.widths[0]))


@cache
def _sign_extended(width: int) -> Function:
    return lambda x: x.sext(width)


@handles("trunc")
def _truncation(site: Site) -> Action:
    width, flags = site.output.widths[0], site.instruction.flags * site.is_strict
    extensions = [extend for flag, extend in (("nuw", Bits.zext), ("nsw", Bits.sext)) if flag in flags]
    return elementwise(site, _truncated(width, *extensions))


@cache
def _truncated(width: int, *extensions: Callable[[Bits, int], Bits]) -> Function:
    """It is poison unless each of the extensions undoes it."""

    def truncate(x: Bits) -> Bits:
        result = x.field(0, width)
        for extend in extensions:
            result = integers.poisoned(result, ~extend(result, x.width).equals(x))
        return result

    return truncate


@handles("anyext")
def _any_extension(site: Site) -> Action:
    source, width = site.inputs[0], site.output.widths[0]
    return site.computing(
        lambda wave: [
            reshape([x, wave.garbage(width - x.width, True)], [width])[0] for x in source.read_all(wave)
        ]
    )


@handles("fpext fptrunc fptosi fptoui sitofp uitofp fptosi.sat fptoui.sat")
def _conversion(site: Site) -> Action:
    name, given, wanted = site.operation, site.inputs[0].type.scalar, site.output.type.scalar
    if name.startswith("fp"):
        given = float_type(site, given)
    elif given.bits > 64:
        raise site.cannot_run("it converts an integer of more than 64 bits")
    if not name.startswith("fpto"):
        wanted = float_type(site, wanted)
    function = alu_for(site).conversion(given, wanted, "si" in name, name.endswith(".sat"))
    return elementwise(site, integers.with_poison(function, name, site.instruction.flags * site.is_strict))


@handles("addrspacecast amdgcn.addrspacecast.nonnull")
def _pointer_cast(site: Site) -> Action:
    return elementwise(site, site.places.constants.cast(site.inputs[0].type.scalar, site.output.type.scalar))


@handles("amdgcn.div.scale")
def _division_scale(site: Site) -> Action | None:
    """Unlike the opcode, the intrinsic has a flag for which of its two operands it scales."""
    site.inputs = [site.inputs[not site.number(2)]]
    return computed_operation(site)


@handles("amdgcn.make.buffer.rsrc")
def _buffer_resource(site: Site) -> Action:
    make, width = alu_for(site).of_site(site, site.operation), site.output.widths[0]
    assert make
    return elementwise(site, lambda *xs: make(*xs).zext(width) << Bits(width, width - 128))


@handles("freeze")
def _freeze(site: Site) -> Action:
    """Both sides make the same choice, so that it mostly cancels."""
    origin = Origin(site.instruction, "it may give any value for an undefined one", is_a_choice=True)
    source = site.inputs[0]

    def frozen(wave: Wave, x: Bits) -> Bits:
        if not x.shadow:
            return x
        doubt = x.shadow.undefined | x.shadow.poison
        choice = wave.launch.recipe.run % 2 * lanes.ones(x.width)
        kept = Bits(x.width, x.data & (doubt ^ lanes.ones(x.width)) | doubt & choice)
        return kept.marked(x.shadow.made_up != 0, "made_up", x.shadow.origin).marked(
            doubt != 0, "made_up", origin
        )

    return site.computing(lambda wave: [frozen(wave, x) for x in source.read_all(wave)])


def _reduction(site: Site) -> Action | None:
    name = site.operation.rpartition("_" if site.is_machine else ".")[2]
    function, sources = alu_for(site).function(_REDUCED.get(name, name)), site.inputs
    if function is None:
        return None
    combine: Callable[[Bits, Bits], Bits] = function
    return site.computing(
        lambda wave: [reduce(combine, [x for place in sources for x in place.read_all(wave)])]
    )


for _name in [
    "add",
    "mul",
    "and",
    "or",
    "xor",
    "smax",
    "smin",
    "umax",
    "umin",
    "fadd",
    "fmul",
    "fmax",
    "fmin",
    "fmaximum",
    "fminimum",
]:
    handles(f"vector.reduce.{_name} vecreduce_{_name} vecreduce_seq_{_name}")(_reduction)


@handles("is.constant")
def _is_constant(site: Site) -> Action:
    is_literal = not isinstance(site.instruction.operand(0), Value)
    answer = Bits(1, int(is_literal)).marked(
        True, "made_up", Origin(site.instruction, "the optimiser may decide either way", True)
    )
    assert site.output.type == BOOLEAN
    return site.computing(lambda _: [answer])
