"""The IR holds what each instruction means."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirtool import api
from mirtool.ir.layout import data_layout
from mirtool.ir.module import FrameObject
from mirtool.ir.operands import (
    Aggregate,
    Expression,
    Float,
    FrameIndex,
    Global,
    InlineAssembly,
    Integer,
    MemoryOperand,
    Symbol,
    Undefined,
)
from mirtool.ir.types import BOOLEAN, FLOATS, Type, integer, pointer, vector
from mirtool.ir.types import struct as struct_of
from mirtool.syntax.literals import literal

I8, I32, I64 = integer(8), integer(32), integer(64)
NODE = struct_of(I8, Type("array", length=3, elements=(I32,)), pointer(3))


def instructions(body, before="%node = type { i8, [3 x i32], ptr addrspace(3) }"):
    text = f"{before}\ndefine void @f(ptr %p, i32 %n) {{\n{body}\nret void\n}}"
    return list(api.parse(text).function().instructions())


def test_a_gep_an_alloca_and_an_extraction_know_their_types():
    gep, slot, _, field = instructions("""
        %g = getelementptr inbounds %node, ptr %p, <2 x i32> splat (i32 1), i32 2
        %s = alloca %node, i32 %n, align 16, addrspace(5)
        %v = load %node, ptr %p
        %e = extractvalue %node %v, 1, 2""")[:4]
    assert (gep.element_type, gep.type, gep.flags) == (NODE, vector(2, pointer(0)), ["inbounds"])
    assert gep.operand(1) == Aggregate((Integer(1, I32),), vector(2, I32))
    assert (slot.element_type, slot.type, slot.attachment("align")) == (NODE, pointer(5), "16")
    assert field.results[0].type == I32 and field.reads[0].type == NODE


def test_a_typed_pointer_gives_the_type_that_old_instructions_leave_out():
    load, gep = instructions("%v = load i64* null\n%g = getelementptr %node addrspace(1)* null, i32 1")[:2]
    assert (load.type, gep.element_type, gep.type) == (I64, NODE, pointer(1))


def test_an_atomic_keeps_its_orderings_and_scope():
    swap = instructions(
        '%r = cmpxchg volatile ptr %p, i32 1, i32 2 syncscope("agent") acq_rel acquire, align 8'
    )[0]
    assert swap.memory == (MemoryOperand(True, True, I32, 0, 8, ("acq_rel", "acquire"), "agent", True),)
    assert swap.type == struct_of(I32, BOOLEAN)


def test_a_call_keeps_its_assembly_and_its_bundles():
    call = instructions('call void asm sideeffect "a\\0Ab", "v,~{memory}"(i32 %n) [ "tag"(i8 poison) ]')[0]
    assert call.operand(0) == InlineAssembly("a\nb", ("v", "~{memory}"), frozenset({"sideeffect"}))
    assert call.bundle("tag") == [Undefined(I8, True)]


def test_a_global_has_its_type_and_initializer():
    table = "@t = internal addrspace(4) constant { [2 x i8], i64 } {"
    table += '\n[2 x i8] c"a\\00", i64 ptrtoint (ptr @f to i64) }'
    found = instructions("", f"{table}, align 8")[0].function.definition.module.variable("t")
    text, address = found.initializer.elements
    assert (found.address_space, found.alignment, "constant" in found.keywords) == (4, 8, True)
    assert [byte.value for byte in text.elements] == [97, 0]
    assert address == Expression("ptrtoint", ((Global("f"), pointer(0)),), I64, I64)


def test_a_long_aggregate_is_one_word_until_it_is_decoded():
    pairs = ", ".join(f"[2 x i32] [i32 {k}, i32 -1]" for k in range(900))
    store = instructions(f"store [900 x [2 x i32]] [{pairs}], ptr %p")[0]
    assert len(store.words) == 2
    assert [pair.elements[0].value for pair in store.operand(0).elements] == list(range(900))


@pytest.mark.parametrize(
    ("text", "name", "bits"),
    [
        ("0x1.4p+2", "float", 0x40A00000),
        ("0x3FB99999A0000000", "float", 0x3DCCCCCD),
        ("0x7FF8000020000000", "float", 0x7FC00001),
        ("0xH3C00", "half", 0x3C00),
        ("-2.5", "bfloat", 0xC020),
        ("f0x3F800000", "float", 0x3F800000),
        ("-inf", "half", 0xFC00),
        ("+qnan", "double", 0x7FF8 << 48),
        ("-0.0", "float", 1 << 31),
    ],
)
def test_floats_have_their_bits(text, name, bits):
    assert literal(text, FLOATS[name]) == Float(bits, FLOATS[name])


@given(st.floats(-65504, 65504) | st.floats(-1e-4, 1e-4) | st.floats(-1e-37, 1e-37))
def test_a_decimal_is_rounded_to_nearest(number):
    for name, code in ("half", "e"), ("float", "f"), ("double", "d"):
        assert literal(repr(number), FLOATS[name]).bits == int.from_bytes(struct.pack(">" + code, number))


def test_the_data_layout_gives_sizes_and_offsets():
    layout = data_layout("e-p3:32:32-p7:160:256:256:32-i64:64-v96:128")
    assert (layout.offsets(NODE), layout.size(NODE)) == ([0, 4, 16, 20], 20)
    assert layout.size(NODE._replace(is_packed=True)) == 17
    assert [layout.size(t) for t in (vector(3, I32), integer(24), integer(72), pointer(7))] == [16, 4, 16, 32]
    assert (layout.store_size(vector(9, BOOLEAN)), layout.index_width(pointer(7))) == (2, 32)
    assert data_layout("").offsets(struct_of(I8, I64)) == [0, 4, 12]


MACHINE = """
name: f
legalized: true
liveins:
  - { reg: '$sgpr4_sgpr5' }
stack:
  - { id: 2, name: buffer, size: 12,
      alignment: 4 }
body: |
  bb.0:
    liveins: $vgpr0
    %0:_(p5) = G_FRAME_INDEX %stack.2.buffer
    %1:_(s1) = G_FCMP floatpred(olt), float 2.0, target-flags(amdgpu-abs32-lo) @g - 8, $vcc
    G_STORE %1, %0 :: (volatile store syncscope("wavefront") release (<2 x s32>) into %stack.2 + 4, align 4)
"""


def test_machine_operands_are_typed():
    function = api.parse(MACHINE).function()
    index, compare, store = function.instructions()
    predicate, number, address, register = compare.operands
    assert (index.operands, predicate) == ([FrameIndex(2, False)], Symbol("predicate", "olt"))
    assert (number.bits, address, register.units) == (
        1 << 30,
        Global("g", -8, "amdgpu-abs32-lo"),
        ("$vcc_lo", "$vcc_hi"),
    )
    assert store.memory == (
        MemoryOperand(
            False, True, vector(2, I32), 5, 4, ("release",), "wavefront", True, False, FrameIndex(2, False), 4
        ),
    )
    frame = function.definition.frame
    assert (frame.properties, frame.objects) == (
        {"legalized"},
        {FrameIndex(2, False): FrameObject(12, 4, None)},
    )
    assert [r.name for r in (*frame.live_ins, *function.live_ins[function.entry])] == [
        "$sgpr4_sgpr5",
        "$vgpr0",
    ]
