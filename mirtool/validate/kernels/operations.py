"""The operations that a random kernel is made of. Each is defined for all values of its operands.

A type is named as in an intrinsic's suffix: `i32`, `f16`, `v2i16`. In an operation's code, `{r}` is its
result, `{r}.x` a temporary, and `{0}` its first operand. Its lines are parted by semicolons.
"""

from collections.abc import Iterator, Mapping
from itertools import permutations, product
from typing import NamedTuple

INTEGERS = ("i8", "i16", "i32", "i64")
VECTORS = ("v2i16", "v4i8", "v2i32")
FLOATS = {"f16": "half", "f32": "float", "f64": "double"}
SLOTS = 32  # Each work-item has so many of 8 bytes for its integers, and as many for its floats.
ARRAY_LENGTH = 8


def element_of(type: str) -> str:
    return type[2:] if type in VECTORS else type


def length_of(type: str) -> int:
    return int(type[1]) if type in VECTORS else 1


def width_of(type: str) -> int:
    """Of one element."""
    return int(element_of(type)[1:])


def spelled(type: str) -> str:
    return f"<{length_of(type)} x {element_of(type)}>" if type in VECTORS else FLOATS.get(type, type)


def splat(number: int, type: str) -> int:
    """A constant has all the bits of its value."""
    width = width_of(type)
    return sum(number % (1 << width) << k * width for k in range(length_of(type)))


class Guard(NamedTuple):
    """These steps keep an operand in range. A constant that is not among the `forbidden` needs none."""

    steps: tuple[tuple[str, int], ...]
    forbidden: tuple[int, ...] = ()

    def fit(self, number: int) -> int:
        if self.forbidden and number not in self.forbidden:
            return number
        for opcode, bits in self.steps:
            number = number & bits if opcode == "and" else number | bits
        return number


class Operation(NamedTuple):
    """`result` is empty if it only writes memory. `implicit` names the kernel's own values that follow its
    operands."""

    name: str
    family: str
    result: str
    operands: tuple[str, ...]
    code: str
    guards: Mapping[int, Guard] = {}
    implicit: tuple[str, ...] = ()


def below(limit: int) -> Guard:
    return Guard((("and", limit - 1),))


_UNSIGNED_DIVISOR = Guard((("or", 1),), (0,))
_SIGNED_DIVISOR = Guard((("and", -2), ("or", 2)), (0, -1))
_PREDICATES = "eq ne ult ule ugt uge slt sle sgt sge"
_FLOAT_PREDICATES = "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno"


def copy(type: str) -> Operation:
    """It takes no instruction, and so gives phis their constants."""
    return Operation("copy", "basic", type, (type,), "")


def binary(name: str, type: str, family: str = "basic", guard: Guard | None = None) -> Operation:
    code = f"{{r}} = {name} {spelled(type)} {{0}}, {{1}}"
    return Operation(name, family, type, (type, type), code, {1: guard} if guard else {})


def compare(predicate: str, type: str) -> Operation:
    name = "fcmp" if type in FLOATS else "icmp"
    return Operation(
        name, "basic", "i1", (type, type), f"{{r}} = {name} {predicate} {spelled(type)} {{0}}, {{1}}"
    )


def select(type: str) -> Operation:
    code = f"{{r}} = select i1 {{0}}, {spelled(type)} {{1}}, {spelled(type)} {{2}}"
    return Operation("select", "basic", type, ("i1", type, type), code)


def store(type: str) -> Operation:
    """To a slot of the work-item's own."""
    code = f"store {spelled(type)} {{1}}" if type != "i1" else "{r}.x = zext i1 {1} to i32; store i32 {r}.x"
    code = f"{_own_slot(type, 2)}; {code}, ptr addrspace(1) {{r}}.p"
    return Operation("store", "basic", "", ("i32", type), code, {0: below(SLOTS)}, ("i32.id",))


# Whether any of some bits is set. Unlike most comparisons, it goes both ways whatever the inputs are.
TEST = Operation(
    "test", "basic", "i1", ("i32", "i32"), "{r}.x = and i32 {0}, {1}; {r} = icmp ne i32 {r}.x, 0"
)


def _own_slot(type: str, id_position: int) -> str:
    """A NaN's bits are not defined, so no float is ever read back as an integer."""
    row = f"[2 x [{SLOTS} x i64]], ptr addrspace(1) %out, i32 {{{id_position}}}"
    return f"{{r}}.p = getelementptr {row}, i32 {int(type in FLOATS)}, i32 {{0}}"


def _intrinsic(name: str, type: str, family: str, count: int, last: str = "") -> Operation:
    arguments = ", ".join(f"{spelled(type)} {{{k}}}" for k in range(count)) + last
    code = f"{{r}} = call {spelled(type)} @llvm.{name}.{type}({arguments})"
    return Operation(name, family, type, (type,) * count, code)


def _cast(name: str, given: str, wanted: str) -> Operation:
    code = f"{{r}} = {name} {spelled(given)} {{0}} to {spelled(wanted)}"
    return Operation(name, "basic", wanted, (given,), code)


def _integer_operations(type: str) -> Iterator[Operation]:
    width = width_of(type)
    yield from (binary(name, type) for name in ("add", "sub", "mul", "and", "or", "xor"))
    yield from (binary(name, type, "shifts", below(width)) for name in ("shl", "lshr", "ashr"))
    yield from (_intrinsic(name, type, "shifts", 3) for name in ("fshl", "fshr"))
    yield from (binary(name, type, "division", _UNSIGNED_DIVISOR) for name in ("udiv", "urem"))
    yield from (binary(name, type, "division", _SIGNED_DIVISOR) for name in ("sdiv", "srem"))
    yield from (
        _intrinsic(name, type, "bits", 1) for name in ("ctpop", "bitreverse", *["bswap"] * (width > 8))
    )
    yield from (_intrinsic(name, type, "bits", 1, ", i1 false") for name in ("ctlz", "cttz", "abs"))
    for sign, name in product("su", ("min", "max", "add.sat", "sub.sat")):
        yield _intrinsic(sign + name, type, "limits", 2)


def _scalar_operations(type: str) -> Iterator[Operation]:
    yield from (compare(predicate, type) for predicate in _PREDICATES.split())
    pair, wide = f"{{{{ {type}, i1 }}}}", f"i{2 * width_of(type)}"
    for sign, name in product("su", ("add", "sub", "mul")):
        name = f"{sign}{name}.with.overflow"
        code = f"{{r}}.x = call {pair} @llvm.{name}.{type}({type} {{0}}, {type} {{1}}); "
        yield Operation(name, "carries", "i1", (type, type), f"{code}{{r}} = extractvalue {pair} {{r}}.x, 1")
    for cast in ("zext", "sext"):
        code = "".join(f"{{r}}.{k} = {cast} {type} {{{k}}} to {wide}; " for k in range(2))
        code += f"{{r}}.x = mul {wide} {{r}}.0, {{r}}.1; {{r}}.y = lshr {wide} {{r}}.x, {width_of(type)}; "
        yield Operation(
            "mulh", "carries", type, (type, type), f"{code}{{r}} = trunc {wide} {{r}}.y to {type}"
        )


def _vector_operations(type: str) -> Iterator[Operation]:
    vector, element, length = spelled(type), element_of(type), length_of(type)
    whole, index = f"i{length * width_of(type)}", below(length)
    yield from (_cast("bitcast", *pair) for pair in permutations((type, whole)))
    code = f"{{r}} = extractelement {vector} {{0}}, i32 {{1}}"
    yield Operation("extractelement", "basic", element, (type, "i32"), code, {1: index})
    code = f"{{r}} = insertelement {vector} {{0}}, {element} {{1}}, i32 {{2}}"
    yield Operation("insertelement", "basic", type, (type, element, "i32"), code, {2: index})
    for step in (-1, 3):
        mask = ", ".join(f"i32 {(1 + step * k) % (2 * length)}" for k in range(length))
        code = f"{{r}} = shufflevector {vector} {{0}}, {vector} {{1}}, <{length} x i32> <{mask}>"
        yield Operation("shufflevector", "basic", type, (type, type), code)


def _float_operations(type: str) -> Iterator[Operation]:
    """Only those that IEEE 754 defines exactly."""
    yield from (binary(name, type) for name in ("fadd", "fsub", "fmul"))
    yield Operation("fneg", "basic", type, (type,), f"{{r}} = fneg {spelled(type)} {{0}}")
    yield from (
        _intrinsic(name, type, "basic", 1) for name in ("fabs", "floor", "ceil", "trunc", "roundeven")
    )
    yield _intrinsic("fma", type, "basic", 3)
    yield from (compare(predicate, type) for predicate in _FLOAT_PREDICATES.split())
    for other in (each for each in FLOATS if each != type):
        yield _cast("fpext" if width_of(other) > width_of(type) else "fptrunc", type, other)
    for integer, sign in product(INTEGERS, "su"):
        yield _cast(f"{sign}itofp", integer, type)
        code = f"{{r}} = call {integer} @llvm.fpto{sign}i.sat.{integer}.{type}({spelled(type)} {{0}})"
        yield Operation(f"fpto{sign}i.sat", "basic", integer, (type,), code)


def _memory_operations(type: str) -> Iterator[Operation]:
    slot, index, load = {0: below(SLOTS)}, {0: below(ARRAY_LENGTH)}, f"{{r}} = load {spelled(type)}"
    code = f"{_own_slot(type, 1)}; {load}, ptr addrspace(1) {{r}}.p"
    yield Operation("load", "loads", type, ("i32",), code, slot, ("i32.id",))
    code = f"{{r}}.p = getelementptr {spelled(type)}, ptr addrspace(1) %in, i32 {{0}}; "
    yield Operation("load.shared", "loads", type, ("i32",), f"{code}{load}, ptr addrspace(1) {{r}}.p", slot)
    element, array = f"{{r}}.p = getelementptr {spelled(type)}, ptr addrspace(5)", (f"array.{type}",)
    code = f"{element} {{1}}, i32 {{0}}; {load}, ptr addrspace(5) {{r}}.p"
    yield Operation("load.private", "arrays", type, ("i32",), code, index, array)
    code = f"{element} {{2}}, i32 {{0}}; store {spelled(type)} {{1}}, ptr addrspace(5) {{r}}.p"
    yield Operation("store.private", "arrays", "", ("i32", type), code, index, array)


def _across_lanes() -> Iterator[Operation]:
    """In a cycle, LLVM does not say which lanes run together. So there, no result may depend on that."""
    ballot, first = (
        "call i64 @llvm.amdgcn.ballot.i64(i1 {0})",
        "call i32 @llvm.amdgcn.readfirstlane.i32(i32 {0})",
    )
    yield Operation("ballot", "together", "i64", ("i1",), f"{{r}} = {ballot}")
    yield Operation("readfirstlane", "together", "i32", ("i32",), f"{{r}} = {first}")
    code = f"{{r}}.x = {ballot}; {{r}} = icmp ne i64 {{r}}.x, 0"
    yield Operation("ballot", "together", "i1", ("i1",), code)
    code = f"{{r}}.x = {ballot}; {{r}}.y = lshr i64 {{r}}.x, {{1}}; {{r}} = trunc i64 {{r}}.y to i1"
    yield Operation("ballot.own", "lanes", "i1", ("i1",), code, implicit=("i64.lane",))
    yield Operation("readfirstlane.argument", "lanes", "i32", (), f"{{r}} = {first}", implicit=("i32.a",))


def _all_operations() -> Iterator[Operation]:
    yield TEST
    yield from (binary(name, "i1") for name in ("and", "or", "xor"))
    for type in ("i1", *INTEGERS, *VECTORS, *FLOATS):
        yield from (copy(type), select(type))
    for narrow, wide in permutations(("i1", *INTEGERS), 2):
        if width_of(narrow) < width_of(wide):
            yield from (
                _cast("zext", narrow, wide),
                _cast("sext", narrow, wide),
                _cast("trunc", wide, narrow),
            )
    for types, operations in (
        (INTEGERS + VECTORS, _integer_operations),
        (INTEGERS + VECTORS, _memory_operations),
        (INTEGERS, _scalar_operations),
        (VECTORS, _vector_operations),
        (FLOATS, _float_operations),
    ):
        for type in types:
            yield from operations(type)
    yield from _across_lanes()


OPERATIONS = tuple(_all_operations())

# What the entry block computes, if anything reads it. `{r}` is the only result.
PRELUDE = {
    "i32.id": "{r} = call i32 @llvm.amdgcn.workitem.id.x()",
    "i64.lane": "{r}.x = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0); "
    "{r}.y = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 {r}.x); {r} = zext i32 {r}.y to i64",
    **{
        f"array.{type}": f"{{r}} = alloca [{ARRAY_LENGTH} x {spelled(type)}], addrspace(5); "
        f"store [{ARRAY_LENGTH} x {spelled(type)}] zeroinitializer, ptr addrspace(5) {{r}}"
        for type in INTEGERS + VECTORS
    },
}
ARGUMENTS = {"i32.a": "%a", "i32.b": "%b", "i64.c": "%c", "i16.d": "%d"}
