#!/usr/bin/env python3
"""Check the simulator's arithmetic against LLVM's, on seeded random straight-line IR.

lli runs each function on this machine, and every value that mirtool is sure of has to be the same. With
--llc, each is instead compiled for a GPU, and `verify` has to pass: that checks the semantics of the selected
opcodes.
"""

import argparse
import random
import subprocess
import sys
from collections import Counter

from mirtool import api
from mirtool.render.verification import verification_text
from mirtool.sim.values.bits import concatenate

WIDTHS = {"i1": 1, "i8": 8, "i13": 13, "i16": 16, "i32": 32, "i64": 64, "i128": 128}
WIDTHS |= {"half": 16, "float": 32, "double": 64}
VECTORS = [(2, "i16"), (4, "i8"), (2, "i32"), (2, "half"), (2, "float")]
TYPES = [*WIDTHS, "i32", "i32", "float", *(f"<{count} x {scalar}>" for count, scalar in VECTORS)]
BINARY = ["add", "sub", "mul", "and", "or", "xor", "add nsw", "sub nuw", "or disjoint"]
INTEGER_CALLS = {
    1: ["ctpop", "bitreverse"],
    2: ["smin", "smax", "umin", "umax", "uadd.sat", "sadd.sat", "usub.sat", "ssub.sat"],
    3: ["fshl", "fshr"],
}
FLOAT_CALLS = {
    1: ["fabs", "floor", "ceil", "trunc", "rint", "round", "sqrt"],
    2: ["copysign", "minnum", "maxnum", "minimum", "maximum"],
    3: ["fma"],
}
INTEGER_PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
FLOAT_PREDICATES = [
    "ord",
    "uno",
    *(kind + name for kind in "ou" for name in ("eq", "ne", "lt", "le", "gt", "ge")),
]
CPUS = ["gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200"]
ARGUMENTS = ["%a", "%b", "%c"]
INPUTS = 8


def split(type: str) -> tuple[int, str]:
    """The length, which is 0 for a scalar, and the scalar type."""
    return (int(type[1]), type[5:-1]) if type[0] == "<" else (0, type)


def like(type: str, scalar: str) -> str:
    return f"<{split(type)[0]} x {scalar}>" if type[0] == "<" else scalar


def width(type: str) -> int:
    count, scalar = split(type)
    return max(count, 1) * WIDTHS[scalar]


def suffix(type: str) -> str:
    count, scalar = split(type)
    return f"v{count}" * bool(count) + (scalar if scalar[0] == "i" else f"f{WIDTHS[scalar]}")


class Generator:
    """A body that takes three i64 and stores every value, each as an i128 of its own."""

    def __init__(self, rng: random.Random, length: int, space: str) -> None:
        self.rng = rng
        self.lines: list[str] = []
        self.values: list[tuple[str, str]] = [(name, "i64") for name in ARGUMENTS]
        results = [self.operation(rng.choice(TYPES)) for _ in range(length)]
        self.stored = [self.as_integer(*result, "i128") for result in results]
        for k, name in enumerate(self.stored):
            self.lines += [f"%p{k} = getelementptr i128, ptr {space} %out, i32 {k}"]
            self.lines += [f"store i128 {name}, ptr {space} %p{k}"]

    def emit(self, text: str, type: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        self.values += [(name, type)] * (type in TYPES)
        return name

    def as_integer(self, name: str, type: str, wanted: str) -> str:
        bits, size = width(type), int(wanted[1:])
        name = self.emit(f"bitcast {type} {name} to i{bits}", "")
        return (
            name
            if bits == size
            else self.emit(f"{'zext' if bits < size else 'trunc'} i{bits} {name} to {wanted}", "")
        )

    def constant(self, type: str, number: int) -> str:
        return f"splat ({split(type)[1]} {number})" if type[0] == "<" else str(number)

    def operand(self, type: str) -> str:
        known = [name for name, own in self.values if own == type]
        if split(type)[1][0] == "i" and type != "i1" and self.rng.random() < 0.15:
            return self.constant(type, self.rng.choice([0, 1, -1, 3, 8, 16, 24, 64, 127, -128]))
        if known and self.rng.random() < 0.7:
            return self.rng.choice(known[-4:])
        bits = self.as_integer(*self.rng.choice(self.values[:3]), f"i{width(type)}")
        return self.emit(f"bitcast i{width(type)} {bits} to {type}", type)

    def call(self, name: str, type: str, count: int, more: str = "", result: str = "") -> str:
        operands = ", ".join(f"{type} {self.operand(type)}" for _ in range(count))
        return self.emit(
            f"call {result or type} @llvm.{name}.{suffix(type)}({operands}{more})", result or type
        )

    def operation(self, type: str) -> tuple[str, str]:
        rng, (count, scalar) = self.rng, split(type)
        is_integer, flag, kind = scalar[0] == "i", like(type, "i1"), rng.randrange(10)
        if kind == 0:
            compare = (
                f"icmp {rng.choice(INTEGER_PREDICATES)}"
                if is_integer
                else f"fcmp {rng.choice(FLOAT_PREDICATES)}"
            )
            condition = self.emit(f"{compare} {type} {self.operand(type)}, {self.operand(type)}", flag)
            return self.emit(
                f"select {flag} {condition}, {type} {self.operand(type)}, {type} {self.operand(type)}", type
            ), type
        if kind == 1 and count:
            mask = ", ".join(f"i32 {rng.randrange(2 * count)}" for _ in range(count))
            text = (
                f"shufflevector {type} {self.operand(type)}, {type} {self.operand(type)}, <{count} x i32> "
                f"<{mask}>"
            )
            index = self.emit(f"and i32 {self.operand('i32')}, {count - 1}", "i32")
            return self.emit(f"extractelement {type} {self.emit(text, type)}, i32 {index}", scalar), scalar
        if kind in (2, 3):
            return self.conversion(type), type
        if kind in (4, 5):
            arity, names = rng.choice([*(INTEGER_CALLS if is_integer else FLOAT_CALLS).items()])
            return self.call(rng.choice(names), type, arity), type
        if not is_integer:
            return self.emit(
                f"{rng.choice(['fadd', 'fsub', 'fmul', 'fdiv'])} {type} {self.operand(type)}, "
                f"{self.operand(type)}",
                type,
            ), type
        return self.integer_operation(type, kind)

    def integer_operation(self, type: str, kind: int) -> tuple[str, str]:
        rng, x, y, bits = self.rng, self.operand(type), self.operand(type), WIDTHS[split(type)[1]]
        if kind == 6 and bits > 1:
            amount = self.emit(
                f"and {type} {y}, {self.constant(type, (1 << bits.bit_length() - 1) - 1)}", type
            )
            return self.emit(f"{rng.choice(['shl', 'lshr', 'ashr'])} {type} {x}, {amount}", type), type
        if kind == 7 and 1 < bits < 128:
            low = self.emit(
                f"lshr {type} {self.emit(f'freeze {type} {y}', type)}, {self.constant(type, 1)}", type
            )
            divisor = self.emit(f"or {type} {low}, {self.constant(type, 1)}", type)
            return self.emit(
                f"{rng.choice(['udiv', 'sdiv', 'urem', 'srem'])} {type} {x}, {divisor}", type
            ), type
        if kind == 8 and type[0] == "i" and 1 < bits < 128:
            if rng.random() < 0.5:
                return self.call(rng.choice(["ctlz", "cttz", "abs"]), type, 1, ", i1 false"), type
            pair, name = f"{{{type}, i1}}", rng.choice("us") + rng.choice(["add", "sub", "mul"])
            return self.emit(
                f"extractvalue {pair} {self.call(f'{name}.with.overflow', type, 2, result=pair)}, 1", "i1"
            ), "i1"
        return self.emit(f"{rng.choice(BINARY)} {type} {x}, {y}", type), type

    def conversion(self, type: str) -> str:
        scalar = split(type)[1]
        others = [
            each
            for each in WIDTHS
            if each != scalar and ("i128" not in (each, scalar) or each[0] == scalar[0])
        ]
        # llc turns a float into an i1 by comparing it with 1, which is wrong for 1.5.
        other = self.rng.choice([each for each in others if scalar != "i1" or each[0] == "i"])
        grows = WIDTHS[other] < WIDTHS[scalar]
        names = {
            (True, True): ["zext", "sext"] if grows else ["trunc"],
            (True, False): ["sitofp", "uitofp"],
            (False, True): ["fptosi", "fptoui"],
            (False, False): ["fpext" if grows else "fptrunc"],
        }[other[0] == "i", scalar[0] == "i"]
        given = like(type, other)
        return self.emit(f"{self.rng.choice(names)} {given} {self.operand(given)} to {type}", type)

    def function(self, space: str) -> str:
        body = "".join(f"  {line}\n" for line in self.lines)
        return f"define void @f(i64 %a, i64 %b, i64 %c, ptr {space} %out) noinline {{\n{body}  ret void\n}}\n"


def interesting(rng: random.Random) -> int:
    """Each part is a small number, a limit, or a float that is neither tiny nor huge."""
    parts = [
        0,
        1,
        5,
        0x7FFF,
        0x8000,
        0xFFFF,
        0x3C00,
        0x4049,
        0xC120,
        0x3FF8,
        *(rng.getrandbits(16) for _ in range(6)),
    ]
    return sum(rng.choice(parts) << shift for shift in range(0, 64, 16))


def run(command: list[str], text: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)


def against_lli(seed: str, folder: str | None, totals: Counter[str]) -> None:
    rng = random.Random(seed)
    generator = Generator(rng, 24, "")
    text, count = generator.function(""), len(generator.stored)
    inputs = [[interesting(rng) for _ in ARGUMENTS] for _ in range(INPUTS)]
    calls = "".join(
        f"  call void @f({', '.join(f'i64 u{number:#x}' for number in numbers)}, ptr @out)\n"
        f"  call i64 @write(i32 1, ptr @out, i64 {16 * count})\n"
        for numbers in inputs
    )
    main = f"@out = global [{count} x i128] zeroinitializer\ndeclare i64 @write(i32, ptr, i64)\n"
    main += f"define i32 @main() {{\n{calls}  ret i32 0\n}}\n"
    output = subprocess.run(
        [api.llvm(folder).program("lli"), "-O0"],
        input=(text + main).encode(),
        capture_output=True,
        check=True,
    ).stdout
    given = dict(zip(ARGUMENTS, zip(*inputs, strict=True), strict=True))
    simulation = api.simulate(api.parse(text).function(), api.TargetOptions("amdgcn"), given=given)
    ours = {
        p.name: concatenate(x)
        for _, e in simulation.shown
        for p, x in zip(e.step.outputs, e.outputs, strict=True)
    }
    for lane in range(INPUTS):
        for k, name in enumerate(generator.stored):
            own, start = ours[name].lane(lane), 16 * (lane * count + k)
            theirs = int.from_bytes(output[start : start + 16], "little")
            totals["unsure" if own.doubt else "compared"] += 1
            if (own.data ^ theirs) & ~own.doubt:
                totals["wrong"] += 1
                print(f"seed {seed}: {name} is {own.data:#x}, but lli has {theirs:#x}, on {inputs[lane]}")
                return


def against_llc(seed: str, folder: str | None, totals: Counter[str]) -> None:
    rng = random.Random(seed)
    text = 'target triple = "amdgcn-amd-amdhsa"\n' + Generator(rng, 10, "addrspace(1)").function(
        "addrspace(1)"
    )
    if rng.random() < 0.4:  # Then all is uniform, and goes to the scalar unit.
        text = text.replace("define void", "define amdgpu_kernel void")
    flags = [f"-mcpu={rng.choice(CPUS)}", rng.choice(["-O0", "-O3", "-O3"]), "-stop-after=branch-relaxation"]
    done = run([api.llvm(folder).program("llc"), *flags], text)
    if done.returncode:
        totals["not compiled"] += 1
        return
    result = api.verify(api.parse(text).function(), api.parse(done.stdout).function(), runs=12)
    totals[{"counterexample": "wrong", "passed": "compared"}.get(result.outcome, result.outcome)] += 1
    if result.counterexample:
        print(f"seed {seed}, llc {' '.join(flags)}: {verification_text(result)}", end="")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--llvm", metavar="BINDIR")
    parser.add_argument("--llc", action="store_true")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--count", type=int, default=100)
    options, totals = parser.parse_args(), Counter[str]()
    for index in range(options.count):
        (against_llc if options.llc else against_lli)(f"{options.seed}/{index}", options.llvm, totals)
    print(", ".join(f"{number} {outcome}" for outcome, number in sorted(totals.items())))
    return int(totals["wrong"] > 0 or not totals["compared"])


if __name__ == "__main__":
    sys.exit(main())
