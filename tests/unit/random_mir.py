"""Random wave32 shaders in generic MIR, with control flow as the structurizer leaves it."""

import random

EXEC = "implicit-def $exec, implicit-def $scc, implicit $exec"
MASK = "sreg_32_xm0_xexec"
END_CF = "G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf)"


class Shader:
    """`numbers` and `flags` hold the s32 and s1 values that dominate the place where we are writing."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines, self.count, self.block = [], 0, None
        self.start(self.fresh())
        self.lane = self.define("s32", "COPY $vgpr0")
        self.out = self.define("p3", "COPY $vgpr1")
        self.constants = [self.define("s32", f"G_CONSTANT i32 {number}") for number in range(4)]
        self.bits = [self.define("s1", code) for code in ("G_CONSTANT i1 false", "G_CONSTANT i1 true")]
        self.undefined = self.define("s1", "G_IMPLICIT_DEF")
        self.numbers, self.flags = [self.define("s32", "COPY $sgpr0")], []
        self.statements(depth=3)
        self.lines.append("    S_ENDPGM 0")

    @property
    def text(self):
        return "\n".join(["---", "name: shader", "legalized: true", "body: |", *self.lines, "...", ""])

    def fresh(self):
        self.count += 1
        return self.count

    def start(self, block):
        self.block = block
        self.lines.append(f"  bb.{block}:")

    def emit(self, *codes):
        self.lines += [f"    {code}" for code in codes]

    def define(self, low_level_type, code, register_class="_"):
        name = f"%{self.fresh()}"
        self.emit(f"{name}:{register_class}({low_level_type}) = {code}")
        return name

    def pick(self, values):
        return self.rng.choice(values[-4:])

    def condition(self, divergent, register_class="_"):
        inputs = (self.pick(self.numbers), self.lane) if divergent else (self.numbers[0], self.constants[1])
        salted = self.define("s32", f"G_ADD {', '.join(inputs)}")
        bit = self.define("s32", f"G_AND {salted}, {self.rng.choice(self.constants[1:3])}")
        return self.define("s1", f"G_ICMP intpred(eq), {bit}(s32), {self.constants[0]}", register_class)

    def statements(self, depth):
        for _ in range(self.rng.randint(1, 3)):
            self.compute()
            if depth:
                self.rng.choice([self.if_then, self.if_else, self.uniform_if, self.loop, self.loop])(
                    depth - 1
                )
        self.compute()

    def compute(self):
        number = self.define("s32", f"G_ADD {self.pick(self.numbers)}, {self.rng.choice(self.constants)}")
        bit = self.define("s32", f"G_AND {number}, {self.constants[1]}")
        flag = self.define("s1", f"G_ICMP intpred(ne), {bit}(s32), {self.constants[0]}")
        self.numbers.append(number)
        self.flags.append(self.condition(True) if self.rng.random() < 0.3 else flag)
        shown = self.define(
            "s32", f"G_SELECT {self.pick(self.flags)}(s1), {self.constants[2]}, {self.constants[3]}"
        )
        self.emit(
            *(
                f"G_STORE {value}(s32), {self.out}(p3) :: (volatile store (s32), addrspace 3)"
                for value in (shown, self.pick(self.numbers))
            )
        )

    def flag_or_constant(self):
        return self.rng.choice([self.pick(self.flags), self.pick(self.flags), *self.bits])

    def arm(self, block, join, depth):
        """A block and what follows it, up to the jump to `join`. It returns a flag for the phi there."""
        numbers, flags = self.numbers[:], self.flags[:]
        self.start(block)
        self.statements(depth)
        edge = f"{self.flag_or_constant()}(s1), %bb.{self.block}"
        self.emit(f"G_BR %bb.{join}")
        self.numbers, self.flags = numbers, flags
        return edge

    def fork(self, code, depth, skipping=None):
        """Branch round an arm, and start the block where the two ways meet."""
        then, join = self.fresh(), self.fresh()
        skipped = f"{skipping or self.flag_or_constant()}(s1), %bb.{self.block}"
        if code.startswith("SI_"):
            mask = self.define("s32", f"{code}, %bb.{join}, {EXEC}", MASK)
        else:
            mask = self.emit(f"{code}, %bb.{join}")
        self.emit(f"G_BR %bb.{then}")
        taken = self.arm(then, join, depth)
        self.start(join)
        return mask, self.define("s1", f"G_PHI {skipped}, {taken}")

    def if_then(self, depth):
        mask, flag = self.fork(f"SI_IF {self.condition(True, MASK)}(s1)", depth)
        self.emit(f"{END_CF}, {mask}(s32)")
        self.flags.append(flag)

    def if_else(self, depth):
        mask, flag = self.fork(f"SI_IF {self.condition(True, MASK)}(s1)", depth, self.undefined)
        mask, flag = self.fork(f"SI_ELSE {mask}(s32)", depth, flag)
        self.emit(f"{END_CF}, {mask}(s32)")
        self.flags.append(flag)

    def uniform_if(self, depth):
        self.flags.append(self.fork(f"G_BRCOND {self.condition(False)}(s1)", depth)[1])

    def loop(self, depth):
        """Each lane goes round up to three times."""
        before, header, after = self.block, self.fresh(), self.fresh()
        first_flag = self.flag_or_constant()
        self.start(header)
        at = len(self.lines)
        counter, left, flag = (f"%{self.fresh()}" for _ in range(3))
        self.numbers.append(counter)
        self.flags.append(flag)
        self.statements(depth)
        following = self.define("s32", f"G_ADD {counter}, {self.constants[1]}")
        limit = self.define("s32", f"G_AND {self.lane}, {self.constants[3]}")
        done = self.define("s1", f"G_ICMP intpred(uge), {following}(s32), {limit}")
        mask = self.define(
            "s32", f"G_INTRINSIC intrinsic(@llvm.amdgcn.if.break), {done}(s1), {left}(s32)", MASK
        )
        self.emit(f"SI_LOOP {mask}(s32), %bb.{header}, {EXEC}", f"G_BR %bb.{after}")
        latch, zero = self.block, self.constants[0]
        self.lines[at:at] = [
            f"    {name}:_({kind}) = G_PHI {first}({kind}), %bb.{before}, {again}({kind}), %bb.{latch}"
            for name, kind, first, again in (
                (counter, "s32", zero, following),
                (left, "s32", zero, mask),
                (flag, "s1", first_flag, self.flag_or_constant()),
            )
        ]
        self.start(after)
        if self.rng.random() < 0.5:
            self.flags.append(self.define("s1", f"G_PHI {self.flag_or_constant()}(s1), %bb.{latch}"))
        self.emit(f"{END_CF}, {mask}(s32)")
