"""The simulator where operations that look alike part: signs, ties, NaNs, carries and lanes that are off."""

import math
import struct

import pytest
from running import AMDGPU, ir, mir, results

from mirtool import api
from mirtool.sim.values.bits import Bits, Shadow, select

G, P = "ptr addrspace(1)", "ptr addrspace(5)"
NAN, INFINITY, LOWEST = "0x7FF8000000000000", "0x7FF0000000000000", -(1 << 31)
SLOT = "%s = alloca i32, addrspace(5)"


def bits(number):
    return int.from_bytes(struct.pack("<f", number), "little")


def function(code, header=AMDGPU):
    return ir(f"define void @f({G} %p, i32 %x) {{\n{code}\nret void\n}}".replace("; ", "\n"), header)


def machine(code):
    return mir("".join(f"\n    {line}" for line in [*code.split("; "), "S_ENDPGM 0"]) + "\n")


# From the LangRef. None is poison.
@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("%r = call float @llvm.round.f32(float 2.5)", bits(3)),
        ("%r = call float @llvm.round.f32(float -0.5)", bits(-1)),
        ("%r = call float @llvm.roundeven.f32(float 2.5)", bits(2)),
        (f"%m = call float @llvm.minimum.f32(float 1.0, float {NAN}); %r = fcmp uno float %m, 0.0", 1),
        (f"%m = call float @llvm.maximum.f32(float 1.0, float {NAN}); %r = fcmp uno float %m, 0.0", 1),
        (f"%r = call float @llvm.minnum.f32(float 1.0, float {NAN})", bits(1)),
        (f"%r = fcmp one float 1.0, {NAN}", 0),
        (f"%r = fcmp une float 1.0, {NAN}", 1),
        (f"%r = fadd ninf float 1.0, {INFINITY}", None),
        (f"%r = fcmp nnan oeq float 1.0, {NAN}", None),
        ("%r = fptoui float 255.5 to i8", 255),
        ("%r = fptoui float 256.0 to i8", None),
        ("%r = fptosi float -128.5 to i8", 128),
        ("%r = fptosi float 128.0 to i8", None),
        # Both are halfway, and go to the even neighbour.
        ("%r = fptrunc float 257.0 to bfloat", 0x4380),
        ("%r = fptrunc float 259.0 to bfloat", 0x4382),
        # The product is halfway between two floats. A double has no room for the addend that tips it.
        (
            "%r = call float @llvm.fma.f32(float 4097.0, float 4097.0, float 0x3C30000000000000)",
            bits(4097**2 + 1),
        ),
        ("%r = add nsw i8 100, 27", 127),
        ("%r = add nsw i8 100, 28", None),
        ("%r = trunc nuw i32 255 to i8", 255),
        ("%r = trunc nuw i32 -1 to i8", None),
        ("%r = trunc nsw i32 255 to i8", None),
        ("%r = trunc nsw i32 -1 to i8", 255),
        ("%r = addrspacecast ptr addrspace(5) inttoptr (i32 -1 to ptr addrspace(5)) to ptr", 0),
        (f"store ptr null, {G} %p; %r = load ptr, {G} %p, !nonnull !{{}}", None),
    ],
)
def test_llvm_ir(code, wanted):
    assert results(function(code), "%r", lanes=1) == [wanted]


@pytest.mark.parametrize(
    ("update", "wanted"),
    [
        (f"atomicrmw udec_wrap {G} %p, i32 9 monotonic", 4),
        (f"atomicrmw udec_wrap {G} %p, i32 3 monotonic", 3),
        (f"atomicrmw uinc_wrap {G} %p, i32 5 monotonic", 0),
        (f"cmpxchg {G} %p, i32 5, i32 7 monotonic monotonic", 7),
        (f"cmpxchg {G} %p, i32 6, i32 7 monotonic monotonic", 5),
    ],
)
def test_what_an_atomic_leaves_in_place_of_5(update, wanted):
    code = f"store i32 5, {G} %p; %old = {update}; %r = load i32, {G} %p"
    assert results(function(code), "%r", lanes=1) == [wanted]


@pytest.mark.parametrize(
    ("code", "is_defined"),
    [
        (f"%r = sdiv i32 {LOWEST}, -1", False),
        (f"%r = srem i32 {LOWEST}, -1", False),
        (f"%r = udiv i32 {LOWEST}, -1", True),
        (f"{SLOT}; %at = getelementptr i8, {P} %s, i32 1; store i16 1, {P} %at, align 2", False),
        (f"{SLOT}; %at = getelementptr i8, {P} %s, i32 1; store i16 1, {P} %at, align 1", True),
        (f"{SLOT}; %at = getelementptr i8, {P} %s, i32 3; store i16 1, {P} %at, align 1", False),
    ],
)
def test_undefined_behaviour_ends_the_run(code, is_defined):
    ending = api.simulate(function(code), lanes=1).run.ending
    assert ending == ("finished" if is_defined else "undefined behaviour")


def test_a_shift_reads_only_the_low_bits_of_its_amount():
    shifted = Bits(32, 1) << Bits(32, 3, Shadow(undefined=0xFFFF_0000))
    assert (shifted.data, shifted.doubt) == (8, 0)


def test_an_undefined_condition_may_pick_poison():
    condition, poison = Bits(1, 0, Shadow(undefined=1)), Bits(8, 0, Shadow(poison=255))
    assert select(condition, poison, Bits(8, 1)).marks.poison == 255


SCC = "implicit-def $scc; $vgpr0 = COPY $scc"


# From the ISA guides.
@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        # Only the carry that comes in makes it overflow.
        (f"S_CMP_EQ_U32 0, 0, implicit-def $scc; $sgpr0 = S_ADDC_U32 -1, 0, implicit $scc, {SCC}", 1),
        (f"$sgpr0 = S_SUB_I32 0, 1, {SCC}", 0),
        (f"$sgpr0 = S_SUB_I32 {LOWEST}, 1, {SCC}", 1),
        (f"$sgpr0 = S_SUB_U32 0, 1, {SCC}", 1),
        (f"$sgpr0 = S_MOV_B32 -1; S_CMPK_EQ_I32 $sgpr0, 65535, {SCC}", 1),
        (f"$sgpr0 = S_MOV_B32 -1; S_CMPK_EQ_U32 $sgpr0, 65535, {SCC}", 0),
        ("$vgpr0 = V_MUL_HI_I32_e64 -1, 2", -1),
        ("$vgpr0 = V_MUL_HI_U32_e64 -1, 2", 1),
        ("$vgpr0 = V_ASHRREV_I32_e64 1, -8", -4),
        ("$vgpr0 = V_MED3_I32_e64 -1, 1, 2", 1),
        ("$vgpr0 = V_MED3_U32_e64 -1, 1, 2", 2),
        ("$vgpr0 = V_ADD_I32_e64 2147483647, 1, 1", 0x7FFF_FFFF),
        ("$vcc = S_MOV_B64 1; $vgpr0, $vcc = V_SUBBREV_U32_e64 3, 10, $vcc, 0", 6),
        *(
            (
                f"$vcc = V_CMP_{predicate}_F32_e64 0, {bits(math.nan)}, 0, 0, 0; "
                "$vgpr0 = V_CNDMASK_B32_e64 0, 0, 0, 1, $vcc",
                int(predicate[0] == "N"),
            )
            for predicate in ["LT", "LE", "GT", "GE", "EQ", "LG", "NLT", "NLE", "NGT", "NGE", "NEQ", "NLG"]
        ),
        *(
            (f"$vgpr1 = V_MOV_B32_e32 128; SCRATCH_STORE_BYTE_ST $vgpr1, 0, 0; $vgpr0 = {load} 0, 0", wanted)
            for load, wanted in [("SCRATCH_LOAD_SBYTE_ST", -128), ("SCRATCH_LOAD_UBYTE_ST", 128)]
        ),
    ],
)
def test_selected_code(code, wanted):
    assert results(machine(code), "$vgpr0", "gfx900", lanes=1) == [wanted % (1 << 32)]


@pytest.mark.parametrize(("opcode", "wanted"), [("G_SEXTLOAD", 0xFFFF_FF80), ("G_ZEXTLOAD", 0x80)])
def test_a_generic_load_extends(opcode, wanted):
    code = (
        "%p:_(p3) = COPY $vgpr0; %x:_(s32) = G_CONSTANT i32 128; "
        f"G_STORE %x(s32), %p(p3) :: (store (s8), addrspace 3); "
        f"%r:_(s32) = {opcode} %p(p3) :: (load (s8), addrspace 3)"
    )
    assert results(machine(code), "%r", lanes=1) == [wanted]


@pytest.mark.parametrize(
    ("call", "xs", "wanted"),
    [
        ("wave.reduce.min.i32(i32 %x, i32 0)", [1, 0xFFFF_FFFF], [0xFFFF_FFFF] * 2),
        ("wave.reduce.max.i32(i32 %x, i32 0)", [1, 0xFFFF_FFFF], [1] * 2),
        ("wave.reduce.umin.i32(i32 %x, i32 0)", [1, 0xFFFF_FFFF], [1] * 2),
        # Each lane reads the first of its quad, and only the second bank of four writes.
        ("update.dpp.i32(i32 9, i32 %x, i32 0, i32 15, i32 2, i1 0)", [*range(8)], [9] * 4 + [4] * 4),
    ],
)
def test_what_lanes_pass_each_other(call, xs, wanted):
    code = f"%r = call i32 @llvm.amdgcn.{call}"
    assert results(function(code), "%r", given={"x": xs}) == wanted


@pytest.mark.parametrize(("xs", "wanted"), [([0, 0], 1), ([1, 1], 1), ([0, 1], 0)])
def test_a_vote_is_uniform_if_all_say_no_too(xs, wanted):
    code = "%c = trunc i32 %x to i1; %r = call i1 @llvm.nvvm.vote.uni.sync(i32 3, i1 %c)"
    assert results(function(code, 'target triple = "nvptx64"\n'), "%r", given={"x": xs}) == [wanted] * 2
