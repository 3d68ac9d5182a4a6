"""The simulator's arithmetic and memory, against their definitions."""

import math
import random
import struct
from fractions import Fraction

import numpy as np
import pytest
from running import ir, results

from mirtool import api
from mirtool.sim.values import integers, memo
from mirtool.sim.values.bits import Bits, Shadow

LANES = 32


def signed(x, n):
    return x - (x >> n - 1 << n)


def clamp(x, low, high):
    return max(low, min(x, high))


def toward_zero(x, y):
    return int(Fraction(x, y)) if y else None


def fits(x, n):
    return x if -(1 << n - 1) <= x < 1 << n - 1 else None


# From the LangRef. None is poison.
DEFINITIONS = {
    "add": lambda x, y, n: x + y,
    "add nuw": lambda x, y, n: x + y if x + y < 1 << n else None,
    "sub nsw": lambda x, y, n: fits(signed(x, n) - signed(y, n), n),
    "mul": lambda x, y, n: x * y,
    "mul nsw": lambda x, y, n: fits(signed(x, n) * signed(y, n), n),
    "shl": lambda x, y, n: x << y if y < n else None,
    "shl nsw": lambda x, y, n: fits(signed(x, n) << y, n) if y < n else None,
    "lshr exact": lambda x, y, n: x >> y if y < n and x % (1 << y) == 0 else None,
    "ashr": lambda x, y, n: signed(x, n) >> y if y < n else None,
    "or disjoint": lambda x, y, n: None if x & y else x | y,
    "@smin": lambda x, y, n: min(signed(x, n), signed(y, n)),
    "@umax": lambda x, y, n: max(x, y),
    "@uadd.sat": lambda x, y, n: min(x + y, (1 << n) - 1),
    "@ssub.sat": lambda x, y, n: clamp(signed(x, n) - signed(y, n), -(1 << n - 1), (1 << n - 1) - 1),
}


def samples(rng, n):
    edges = [0, 1, 2, n - 1, n, (1 << n) - 1, 1 << n - 1, (1 << n - 1) - 1]
    return [rng.choice([*edges, *(rng.getrandbits(n) for _ in edges)]) % (1 << n) for _ in range(LANES)]


@pytest.mark.parametrize("operation", DEFINITIONS)
@pytest.mark.parametrize("n", [3, 8, 32, 33, 64, 100])
def test_an_integer_instruction_is_as_the_langref_says(operation, n):
    rng, type = random.Random(f"{operation}{n}"), f"i{n}"
    call = f"call {type} @llvm.{operation[1:]}.{type}({type} %x, {type} %y)"
    text = call if operation[0] == "@" else f"{operation} {type} %x, %y"
    function = ir(f"define void @f({type} %x, {type} %y) {{\n%r = {text}\nret void\n}}")
    xs, ys = samples(rng, n), samples(rng, n)
    wanted = [
        r if (r := DEFINITIONS[operation](x, y, n)) is None else r % (1 << n)
        for x, y in zip(xs, ys, strict=True)
    ]
    assert results(function, "%r", given={"x": xs, "y": ys}) == wanted
    # One number for the whole wave takes another path.
    assert [
        results(function, "%r", lanes=1, given={"x": [x], "y": [y]})[0]
        for x, y in zip(xs[:4], ys, strict=False)
    ] == wanted[:4]


@pytest.mark.parametrize("n", [8, 64])
def test_a_signed_division_rounds_toward_zero(n):
    rng = random.Random(n)
    xs, ys = samples(rng, n), [y if 0 < y < (1 << n) - 1 else 3 for y in samples(rng, n)]
    function = ir(f"define void @f(i{n} %x, i{n} %y) {{\n%r = sdiv i{n} %x, %y\nret void\n}}")
    wanted = [toward_zero(signed(x, n), signed(y, n)) % (1 << n) for x, y in zip(xs, ys, strict=True)]
    assert results(function, "%r", given={"x": xs, "y": ys}) == wanted


def test_poison_fills_a_wider_value():
    function = ir(
        "define void @f() {\n%p = shl i8 1, 9\n%w = zext i8 %p to i32\n%r = lshr i32 %w, 16\nret void\n}"
    )
    assert results(function, "%r", lanes=1) == [None]


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "and",
        "or",
        "xor",
        "andn2",
        "shl",
        "ashr",
        "smin",
        "ult",
        "fshl",
        "uadd.sat",
        "select",
    ],
)
def test_no_undefined_bit_can_change_a_sure_one(name):
    rng, function = random.Random(name), integers.FUNCTIONS[name]
    count = 3 if name in ("fshl", "select") else 2
    for _ in range(60):
        data, masks = (
            [rng.getrandbits(8) & rng.choice([0, 3, 0x80, 0xFF][low:]) for _ in range(count)]
            for low in (3, 0)
        )
        result = function(
            *(Bits(8, x, Shadow(mask) if mask else None) for x, mask in zip(data, masks, strict=True))
        )
        noise = np.array([rng.getrandbits(8 * count) for _ in range(LANES)], np.uint64)
        others = function(
            *(Bits(8, x ^ noise >> 8 * k & mask) for k, (x, mask) in enumerate(zip(data, masks, strict=True)))
        )
        assert not ((others.data ^ result.data) & (result.doubt ^ 0xFF)).any()


def test_a_merge_gets_rid_of_garbage():
    garbage = Bits(8, 0x5A, Shadow(undefined=0xFF))
    merged = garbage & Bits(8, 0x0F) | Bits(8, 0x03)
    assert (merged.data & 0xF3, merged.doubt) == (0x03, 0x0C)


FORMATS = {"half": ("e", 16, 11, -14), "float": ("f", 32, 24, -126), "double": ("d", 64, 53, -1022)}


def rounded(exact, precision, lowest):
    """To nearest, ties to even."""
    exponent = max(math.frexp(exact)[1] - 1, lowest)
    unit = Fraction(2) ** (exponent - precision + 1)
    return float(round(exact / unit) * unit)


@pytest.mark.parametrize("type", FORMATS)
@pytest.mark.parametrize("operation", ["fadd", "fmul", "fdiv", "fma"])
def test_a_float_is_rounded_once(type, operation):
    rng, (letter, n, precision, lowest) = random.Random(type + operation), FORMATS[type]

    def bits(number):
        return int.from_bytes(struct.pack(f"<{letter}", number), "little")

    xs, ys, zs = (
        [rounded(Fraction(rng.uniform(0.1, 9)), precision, lowest) for _ in range(LANES)] for _ in range(3)
    )
    zs[::2] = [
        -rounded(Fraction(x) * Fraction(y), precision, lowest) for x, y in zip(xs[::2], ys[::2], strict=True)
    ]
    exact = {
        "fadd": lambda x, y, z: x + y,
        "fmul": lambda x, y, z: x * y,
        "fdiv": lambda x, y, z: x / y,
        "fma": lambda x, y, z: x * y + z,
    }
    text = (
        f"call {type} @llvm.fma.f{n}({type} %x, {type} %y, {type} %z)"
        if operation == "fma"
        else f"{operation} {type} %x, %y"
    )
    function = ir(f"define void @f({type} %x, {type} %y, {type} %z) {{\n%r = {text}\nret void\n}}")
    wanted = [
        bits(rounded(exact[operation](*map(Fraction, each)), precision, lowest))
        for each in zip(xs, ys, zs, strict=True)
    ]
    assert (
        results(
            function,
            "%r",
            given={name: [*map(bits, numbers)] for name, numbers in zip("xyz", (xs, ys, zs), strict=True)},
        )
        == wanted
    )


@pytest.mark.parametrize("seed", range(10))
def test_each_lane_has_its_own_bytes(seed):
    """Half the accesses go through a flat pointer. The last load reads all of the alloca."""
    rng, memories = random.Random(seed), [bytearray(300) for _ in range(LANES)]
    lines = ["%own = alloca [300 x i8], addrspace(5)", "%flat = addrspacecast ptr addrspace(5) %own to ptr"]
    lines += ["call void @llvm.memset.p0.i64(ptr %flat, i8 0, i64 300, i1 false)"]
    for k in range(12):
        size, offset, number = rng.choice([1, 2, 3, 4, 8, 16]), rng.randrange(250), rng.getrandbits(128)
        type, base = rng.choice([("ptr", "%flat"), ("ptr addrspace(5)", "%own")])
        lines += [f"%o{k} = add i32 %lane, {offset}", f"%p{k} = getelementptr i8, {type} {base}, i32 %o{k}"]
        lines += [f"store i{8 * size} {number % (1 << 8 * size)}, {type} %p{k}, align 1"]
        for lane, memory in enumerate(memories):
            memory[lane + offset : lane + offset + size] = number.to_bytes(16, "little")[:size]
    body = "\n".join([*lines, "%r = load <75 x i32>, ptr %flat, align 1", "ret void"])
    found = results(ir(f"define void @f(i32 %lane) {{\n{body}\n}}"), "%r", given={"lane": range(LANES)})
    assert found == [int.from_bytes(memory, "little") for memory in memories]


def test_lanes_take_turns_at_an_atomic():
    body = (
        "%at = getelementptr i32, ptr addrspace(1) @g, i32 %k\n"
        "%r = atomicrmw add ptr addrspace(1) %at, i32 %x monotonic"
    )
    function = ir(
        "@g = addrspace(1) global [2 x i32] [i32 100, i32 200]\n"
        f"define void @f(i32 %k, i32 %x) {{\n{body}\nret void\n}}"
    )
    assert results(function, "%r", given={"k": [0, 1, 0, 0, 1], "x": [1, 2, 3, 4, 5]}) == [
        100,
        200,
        101,
        104,
        202,
    ]


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        ("amdgcn.mbcnt.lo(i32 5, i32 1)", [1, 2, 2, 3]),
        ("amdgcn.readlane.i32(i32 %x, i32 2)", [30] * 4),
        ("amdgcn.readlane.i32(i32 %x, i32 9)", [None] * 4),
        ("amdgcn.writelane.i32(i32 7, i32 1, i32 %x)", [10, 7, 30, 40]),
        ("amdgcn.update.dpp.i32(i32 7, i32 %x, i32 273, i32 15, i32 15, i1 false)", [7, 10, 20, 30]),
        ("amdgcn.update.dpp.i32(i32 7, i32 %x, i32 257, i32 15, i32 15, i1 true)", [20, 30, 40, 0]),
        ("amdgcn.update.dpp.i32(i32 7, i32 %x, i32 27, i32 15, i32 15, i1 false)", [40, 30, 20, 10]),
        ("amdgcn.ds.bpermute(i32 %x, i32 %x)", [30, 0, 0, 0]),
        ("amdgcn.ds.swizzle(i32 %x, i32 1055)", [20, 10, 40, 30]),
        ("amdgcn.permlane16.i32(i32 7, i32 %x, i32 36866, i32 0, i1 false, i1 false)", [30, 10, 10, 7]),
        ("amdgcn.wave.reduce.umax.i32(i32 %x, i32 0)", [40] * 4),
        ("nvvm.shfl.sync.bfly.i32(i32 15, i32 %x, i32 1, i32 31)", [20, 10, 40, 30]),
        ("nvvm.shfl.sync.up.i32(i32 15, i32 %x, i32 1, i32 0)", [10, 10, 20, 30]),
        ("nvvm.shfl.sync.down.i32(i32 15, i32 %x, i32 1, i32 7711)", [20, 20, 40, 40]),
        ("nvvm.vote.ballot.sync(i32 15, i1 %big)", [12] * 4),
    ],
)
def test_an_operation_across_lanes(call, wanted):
    header = f'target triple = "{"nvptx64" if "nvvm" in call else "amdgcn"}"\n'
    function = ir(
        f"define void @f(i32 %x) {{\n%big = icmp ugt i32 %x, 25\n%r = call i32 @llvm.{call}\nret void\n}}",
        header,
    )
    assert results(function, "%r", given={"x": [10, 20, 30, 40]}) == wanted


@pytest.mark.parametrize("number", range(8))
def test_what_is_remembered_is_what_would_be_computed(monkeypatch, number):
    def stores():
        run = api.simulate(api.parse(api.random_kernel(5, number)).function(), run=number).run
        return [(each.threads.tolist(), each.stored.tolist()) for each in run.memory.results]

    remembered = [stores(), stores()]
    monkeypatch.setattr(memo, "_MOST_REMEMBERED", -1)
    memo.results.clear()
    assert remembered == [stores()] * 2 and remembered[0]
