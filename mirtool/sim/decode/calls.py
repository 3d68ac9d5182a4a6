"""Calls and returns.

A machine function's callee runs as its LLVM IR, with the arguments that the calling convention finds in
registers. So each function is judged by itself, and at any stage.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

from mirtool.ir.module import Parameter, Signature
from mirtool.ir.operands import Global, PhysicalRegister
from mirtool.ir.types import OPAQUE, VOID, integer
from mirtool.sim import access, addresses, passing
from mirtool.sim.decode import promises
from mirtool.sim.decode.constants import scalars_of
from mirtool.sim.decode.control import end_lanes
from mirtool.sim.decode.foreign import ForeignCall, memory_effects
from mirtool.sim.decode.memory import by_value, copy_bytes, pointer_in
from mirtool.sim.decode.site import Site, handles
from mirtool.sim.decode.unknown import Unknown
from mirtool.sim.program import Action, Call, Place, Program, Request
from mirtool.sim.values import lanes
from mirtool.sim.values.bits import Bits, blend
from mirtool.sim.wave import Stop, Wave
from mirtool.targets.description import Effect
from mirtool.targets.launch import CallingConvention

Arguments = Callable[[Wave], list[Sequence[Bits]]]
Deliver = Callable[[Wave, Sequence[Bits]], None]


def _call_of(site: Site, callee: Program, arguments: Arguments, deliver: Deliver) -> Callable[[Wave], Call]:
    def enter(wave: Wave) -> dict[str, Bits]:
        parameters = callee.function.definition.signature.parameters
        given = arguments(wave)
        if [[x.width for x in scalars] for scalars in given] != [
            [*place.widths] for place in callee.parameters
        ]:
            raise site.cannot_run("its arguments do not fit its callee")
        registers: dict[str, Bits] = {}
        for parameter, place, check, scalars in zip(
            parameters, callee.parameters, callee.checks, given, strict=True
        ):
            if "byval" in parameter.attributes:
                scalars = [_own_copy(site, wave, parameter, place, scalars[0])]
            registers.update(zip(place.keys, check(wave, scalars) if check else scalars, strict=True))
        return registers

    return lambda wave: Call(callee, wave.exec, enter, lambda wave: deliver(wave, wave.returned))


def _own_copy(site: Site, wave: Wave, parameter: Parameter, place: Place, pointer: Bits) -> Bits:
    size = site.layout.size(site.decoder.module.parse_type(parameter.attributes["byval"]))
    start = -(-wave.stack_top // 256) * 256
    wave.stack_top = start + size + 16
    wave.run.allocate(addresses.PRIVATE + start, size)
    segment, _ = pointer_in(site, place)
    copy = Bits(pointer.width, start + addresses.PRIVATE * (segment == "flat"))
    if size:
        copy_bytes(wave, copy, pointer, size, [access.Rules(segment)] * 2)
    return copy


def _convention_in(words: Iterable[str]) -> str:
    return next(
        (word for word in words if re.fullmatch(r"(?:amdgpu|spir|ptx)_\w+|(?!ccc)[a-z_]+cc", word)), ""
    )


def _calling(
    site: Site, name: str, signature: Signature | None, arguments: Arguments, deliver: Deliver
) -> Action:
    """A callee that has no body is an unknown operation."""
    callee, declared = site.decoder.callee(name), site.decoder.module.declaration(name)
    if (
        declared
        and not site.is_machine
        and _convention_in(site.instruction.flags) != _convention_in(declared.attributes)
    ):
        return lambda wave: wave.forbid(True, "its callee has another calling convention")
    if callee:
        call = _call_of(site, callee, arguments, deliver)
        return lambda wave: [call(wave)] if wave.exec else None
    attributes = {**(signature.attributes if signature else {})}
    if not site.is_machine:
        attributes |= site.decoder.module.call_attributes(site.instruction)
    memory = memory_effects(attributes)
    is_pure = not any("write" in each for each in memory.values())
    effects = (Effect.NONE if is_pure else Effect.WRITES) | (
        Effect.NONE if {*memory.values()} == {"none"} else Effect.READS
    )
    if site.decoder.module.is_excerpt and not declared:
        raise site.cannot_run("the log does not show its callee")
    is_variadic = (
        declared
        and not site.is_machine
        and len(declared.parameters) < len(site.explicit) - (not site.instruction.callee)
    )
    unknown = Unknown(site, f"call {name}" + " ..." * bool(is_variadic), effects, not is_pure)
    widths = [*map(site.places.constants.width, scalars_of(signature.result if signature else VOID))]
    foreign = ForeignCall(site, unknown, declared.parameters if declared else (), memory)
    return lambda wave: deliver(wave, foreign.run(wave, arguments(wave), widths))


@handles("call tail.call")
def _call(site: Site) -> Action:
    if site.is_machine:
        return _machine_call(site)
    name, places = site.instruction.callee, site.inputs
    operands = site.explicit[not name :]
    checks = [
        promises.check_for(
            promises.attributes_in([f.format(*site.instruction.words) for f in o.flags]),
            o.type,
            site.instruction,
        )
        for o in operands
    ]
    signature = Signature({}, result=site.output.type if site.outputs else VOID)

    def arguments(wave: Wave) -> list[Sequence[Bits]]:
        values = (place.read_all(wave) for place in places[not name :])
        return [
            check(wave, scalars) if check else scalars for check, scalars in zip(checks, values, strict=True)
        ]

    def deliver(wave: Wave, scalars: Sequence[Bits]) -> None:
        if site.outputs and wave.exec:
            if [x.width for x in scalars] != [*site.output.widths]:
                raise site.cannot_run("its result does not fit its callee")
            site.output.write_all(wave, scalars)

    if name:
        return _calling(site, name, signature, arguments, deliver)
    return _indirect(site, places[0].read, lambda name: _calling(site, name, signature, arguments, deliver))


def _indirect(site: Site, pointer: Callable[[Wave], Bits], calling: Callable[[str], Action]) -> Action:
    known: dict[str, Action] = {}

    def action(wave: Wave) -> Request | None:
        calls: list[Call] = []

        def call(address: int) -> None:
            name = wave.launch.function_at(address)
            if not name:
                raise site.cannot_run("it calls a function that is not known")
            request = (known.get(name) or known.setdefault(name, calling(name)))(wave)
            calls.extend(request if isinstance(request, list) else ())

        by_value(wave, wave.decided(pointer(wave), "undefined behaviour", "its callee is undefined"), call)
        return calls or None

    return action


def _machine_call(site: Site) -> Action:
    pointer, is_tail = site.inputs[0], site.operation == "tail.call"
    site.inputs, site.outputs, site.kind = [pointer], [], "effect"
    stack = site.decoder.convention

    def calling(name: str) -> Action:
        signature = site.decoder.module.declaration(name)
        if signature is None:
            return _call_of_unknown_type(site, name)
        convention = site.machine.calling_convention(signature)
        passer = passing.Passer(site.machine, site.places.constants.width)
        if not convention.arguments and signature.parameters:
            raise site.cannot_run("it calls a kernel")
        if signature.result != VOID and not convention.results:
            raise site.cannot_run("its callee returns its result through memory")

        def arguments(wave: Wave) -> list[Sequence[Bits]]:
            _check_ids(site, wave, convention)
            base = (
                addresses.STACK_POINTER
                if is_tail
                else passing.unit(wave, "$sgpr32").data // stack.stack_scale
            )
            return [
                passer.read(wave, p, places, base)
                for p, places in zip(signature.parameters, convention.arguments, strict=True)
            ]

        result = Parameter("", signature.result, signature.attributes)
        # A callee in the module may be known to leave more registers alone than its convention says.
        is_standard = not (named and site.decoder.module.definition(name)) or "csr_" in site.instruction.text
        clobbered = convention.clobbered if is_standard and not is_tail else frozenset()

        @cache
        def lost() -> list[str]:
            return sorted(
                clobbered.intersection(key for place in site.program.places.values() for key in place.keys)
            )

        def deliver(wave: Wave, scalars: Sequence[Bits]) -> None:
            passing.clobber(wave, lost(), convention.once_preserved)
            passer.write(wave, result, convention.results, scalars, 0)

        return _calling(site, name, signature, arguments, deliver)

    named = next((operand.name for operand in site.instruction.operands if isinstance(operand, Global)), "")
    if named and site.decoder.module.declaration(named):
        site.decoder.callee(named)
    is_bare = named and not site.program.function.definition.source
    call = calling(named) if is_bare else _indirect(site, pointer.read, calling)
    if is_tail:
        site.decoder.add_late(partial(_machine_return, site))
    return call


def _check_ids(site: Site, wave: Wave, convention: CallingConvention) -> None:
    """The callee's LLVM IR gets its ids from the launch, and so would hide wrong ones in the registers."""
    for content, units, low in convention.special:
        if ".id." in content and content in site.program.features and not units[0].startswith("$ttmp"):
            passed = passing.unit(wave, units[0]).field(low, 10 if "workitem" in content else 32)
            if wave.active_among(passed.data != wave.launch.special(content, wave.index)):
                raise site.cannot_run(f"it does not pass its callee the right {content}")


def _call_of_unknown_type(site: Site, name: str) -> Action:
    """With no LLVM IR, the registers that it lists are all there is to go by."""
    shape = site.instruction.shape
    inputs = [site.place(o) for o in shape.operands if o.is_implicit and o.register and o.register.is_vector]
    outputs = [
        site.places.of_result(site.instruction, r)
        for r in shape.results
        if r.is_implicit and r.register and r.register.is_vector
    ]
    return Unknown(site, f"call {name}", Effect.READS | Effect.WRITES, True).action(inputs, outputs)


@handles("ret")
def _return(site: Site) -> Action:
    site.kind = "effect"
    return _machine_return(site) if site.is_machine else _ir_return(site)


def _is_extended(signature: Signature) -> bool:
    """Whether the caller may rely on all 32 bits of a narrower result."""
    is_narrow = signature.result.kind == "integer" and signature.result.bits < 32
    return is_narrow and not signature.attributes.keys().isdisjoint(("zeroext", "signext"))


def _extended(result: Bits, signature: Signature) -> Bits:
    return (result.sext if "signext" in signature.attributes else result.zext)(32).depending_on(result)


def _ir_return(site: Site) -> Action:
    values, signature = site.inputs, site.program.function.definition.signature
    check = promises.check_for(
        {k: v for k, v in signature.attributes.items() if k != "align"}, signature.result, site.instruction
    )
    is_scalar = [
        site.program.target.returns_as_scalar(type) for value in values for type in scalars_of(value.type)
    ]

    def action(wave: Wave) -> Request:
        if lost := wave.exec & wave.parked:
            raise Stop("lost lanes", lost)
        scalars = values[0].read_all(wave) if values else []
        scalars = check(wave, scalars) if check else scalars
        if wave.depth:
            wave.returned = [*map(partial(blend, wave.active), scalars, wave.returned or scalars)]
            return "return"
        for x, is_shared in zip(scalars, is_scalar, strict=True):
            if is_shared and site.program.mode.is_reference:
                wave.forbid(
                    x.data != lanes.at(x.data, wave.first_lane),
                    "its lanes return different values in a scalar register",
                )
        if scalars:
            wave.observe(
                "return", "", [_extended(scalars[0], signature)] if _is_extended(signature) else scalars
            )
        wave.finished |= wave.exec
        return "return"

    return action


def _may_be_result(register: PhysicalRegister | None, convention: CallingConvention) -> bool:
    """A return also lists what it has restored, and where it goes."""
    return not register or (
        not register.role and bool(register.units) and register.units[0] not in convention.preserved
    )


def _machine_return(site: Site) -> Action:
    """With no type to go by, it returns the registers that it lists."""
    signature, convention = site.program.function.definition.signature, site.decoder.convention
    is_typed = signature.result not in (VOID, OPAQUE)
    if is_typed and not convention.results and scalars_of(signature.result):
        raise site.cannot_run("the function returns its result through memory")
    listed = [o for o in site.instruction.shape.operands if o.kind != "constant" and "undef" not in o.flags]
    site.inputs = [
        site.place(o) for o in listed if site.operation == "ret" and _may_be_result(o.register, convention)
    ]
    passer = passing.Passer(site.machine, site.places.constants.width)
    is_end = site.instruction.opcode.startswith("S_ENDPGM")
    mode, source = site.program.mode, site.program.function.definition.source
    # The callers of an internal function may be told which registers it changes.
    restores = (
        (mode.has_prologue or "return" in site.description.encoding)
        and source
        and not (mode.is_reference or is_end)
        and not signature.is_internal
    )

    def action(wave: Wave) -> Request:
        lost = wave.launched & ~wave.finished & ~wave.exec
        if lost and site.program.steers_exec and (not is_end or site.decoder.has_masks):
            raise Stop("lost lanes", lost)
        if is_typed and not is_end:
            wave.observe(
                "return",
                "",
                passer.read(
                    wave,
                    Parameter("", integer(32) if _is_extended(signature) else signature.result, {}),
                    convention.results,
                    0,
                ),
            )
        elif site.inputs:
            wave.observe("return", "registers", [place.read(wave) for place in site.inputs])
        if restores:
            passing.check_restored(wave, convention.preserved)
        end_lanes(wave, wave.exec)
        return "return"

    return action
