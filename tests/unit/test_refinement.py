"""Rewrites of LLVM IR, each with the verdict that it has to get."""

from textwrap import indent

import pytest
from running import AMDGPU, ir, mir, results

from mirtool import api

G, L, P = "ptr addrspace(1)", "ptr addrspace(3)", "ptr addrspace(5)"
HEADER = f"""
@table = internal addrspace(1) constant [2 x i32] [i32 5, i32 6]
@shared = internal addrspace(3) global [1024 x i32] poison
@count = internal addrspace(1) global i32 0
@counter = addrspace(1) global {G} @count
declare void @unrelated({G} noalias dereferenceable(4))
declare void @update({G})
declare void @look({G} readonly)
declare void @take({P})
declare void @fill({P} writeonly)
declare void @elsewhere(i32) convergent
define internal i32 @twice(i32 %v) {{
  %r = shl i32 %v, 1
  ret i32 %r
}}
define amdgpu_kernel void @f({G} %base, {G} %q, i32 %n, float %a, float %b) {{
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, {G} %base, i32 %id
  %odd = trunc i32 %id to i1
"""
OUT = f"; store i32 %r, {G} %p"
FLOAT_OUT = f"; store float %r, {G} %p"
PEEK = f"%r = call i32 @peek({G} %q) memory(read)"
BARRIER = "call void @llvm.amdgcn.s.barrier()"
EXCHANGE = (
    f"%mine = getelementptr i32, {L} @shared, i32 %id; store i32 %id, {L} %mine; {{}}; "
    f"%k = lshr i32 %id, 6; %theirs = getelementptr i32, {L} @shared, i32 %k; "
    f"%r = load i32, {L} %theirs{OUT}"
)
BRANCH = "br i1 %odd, label %yes, label %no; yes:; {}; br label %end; no:; {}; br label %end; end:"
DERIVATIVE = (
    "%d = call float @llvm.amdgcn.image.getlod.1d.f32.f32(i32 1, float %a, <8 x i32> zeroinitializer, <4 "
    "x i32> zeroinitializer, i1 0, i32 0, i32 0)"
)

FILL = f"call void @llvm.memset.p1.i32({G} %p, i8 1, i32 4, i1 {{}})"
GUARDED = f"%at = getelementptr i32, {G} %q, i32 %id; %few = icmp ult i32 %id, 5; {{}}; " + BRANCH.replace(
    "%odd", "%few"
)
FETCH = f"%r = load i32, {G} %at"
SLOT = f"%s = alloca i32, addrspace(5); %far = getelementptr i32, {P} %s, i32 %n; store i32 1, {G} %p"

LOCAL = f"%s = alloca i32, addrspace(5); store i32 {{}}, {P} %s; call void @{{}}({P} %s)"
RELOAD = f"%x = load i32, {G} %p; {{}}; %y = load i32, {G} %p; %r = add i32 %x, {{}}{OUT}"
ADD = f"%x = atomicrmw add {G} %p, i32 {{}} monotonic"
FLAG = f"%flag = getelementptr i8, {G} %q, i32 4; %x = atomicrmw add {G} %q, i32 1 monotonic; store {{}}"
RELEASES = "fence release; store volatile i32 0, ptr addrspace(1) %q; " * 5

TAKE = f"call void @take({P} %s)"

RIGHT = [
    (LOCAL.format(1, "take") + "; " + BRANCH.format(TAKE, TAKE), f"{LOCAL.format(1, 'take')}; {TAKE}"),
    (LOCAL.format(1, "fill"), LOCAL.format(2, "fill")),
    (LOCAL.format(1, "take"), "%before = alloca i64, addrspace(5); " + LOCAL.format(1, "take")),
    (RELOAD.format(f"call void @look({G} %p)", "%y"), RELOAD.format(f"call void @look({G} %p)", "%x")),
    (ADD.format(0), f"%x = load atomic i32, {G} %p monotonic, align 4"),
    (f"%x = atomicrmw xchg {G} %p, i32 1 release", f"store atomic i32 1, {G} %p release, align 4"),
    (f"store atomic i32 1, {G} %p unordered, align 4; store i32 2, {G} %p", f"store i32 2, {G} %p"),
    (FILL.format(1), FILL.format(1)),
    (
        f"%r = load i32, {G} %q{OUT}",
        f"%v = load <2 x i32>, {G} %q; %r = extractelement <2 x i32> %v, i32 0{OUT}",
    ),
    (f"%r = mul i32 %id, 2{OUT}", f"%r = call i32 @twice(i32 %id){OUT}"),
    (f"%r = load i32, {G} getelementptr (i32, {G} @table, i32 1){OUT}", f"%r = add i32 6, 0{OUT}"),
    (
        f"%s = alloca i32, addrspace(5); store i32 %id, {P} %s; %r = load i32, {P} %s{OUT}",
        f"store i32 %id, {G} %p",
    ),
    (f"store i32 1, {G} %p; store i32 %n, {G} %p", f"store i32 %n, {G} %p"),
    (f"store i32 65537, {G} %p", f"store <2 x i16> splat (i16 1), {G} %p"),
    (f"%r = add nsw i32 %n, 1{OUT}", f"%r = add i32 %n, 1{OUT}"),
    (f"%r = udiv i32 %n, %n{OUT}", f"store i32 1, {G} %p"),
    (f"store i32 undef, {G} %p; store i32 1, {G} %q", f"store i32 1, {G} %q"),
    (
        f"%m = fmul contract float %a, %b; %r = fadd contract float %m, %a{FLOAT_OUT}",
        f"%r = call float @llvm.fma.f32(float %a, float %b, float %a){FLOAT_OUT}",
    ),
    ("fence release; fence seq_cst", "fence seq_cst"),
    (EXCHANGE.format(BARRIER), EXCHANGE.format(BARRIER)),
    (f"%x = atomicrmw sub {G} %q, i32 1 monotonic", f"%x = atomicrmw add {G} %q, i32 -1 monotonic"),
]
WRONG = [
    (LOCAL.format(1, "take"), LOCAL.format(2, "take")),
    (
        ADD.format(5),
        f"%x = load atomic i32, {G} %p monotonic, align 4; %r = add i32 %x, 5{OUT}",
    ),
    (FLAG.format(f"atomic i32 1, {G} %flag release, align 4"), FLAG.format(f"i32 1, {G} %flag")),
    (FILL.format(1), FILL.format(0)),
    (GUARDED.format("", FETCH + OUT, ""), GUARDED.format(FETCH, OUT, "")),
    (SLOT, f"{SLOT}; %r = load i32, {P} %far"),
    (f"%r = add i32 %n, 1{OUT}", f"%r = add nuw i32 %n, 1{OUT}"),
    (f"%x = add nuw i32 %n, -1; %r = freeze i32 %x{OUT}", f"%r = add nuw i32 %n, -1{OUT}"),
    (f"%r = fadd float %a, 0.0{FLOAT_OUT}", f"store float %a, {G} %p"),
    (f"%r = and i32 %id, 63{OUT}", f"%r = and i32 %id, 31{OUT}"),
    (
        f"%r = call i32 @llvm.amdgcn.workgroup.id.y(){OUT}",
        f"%r = call i32 @llvm.amdgcn.workgroup.id.z(){OUT}",
    ),
    (f"store i32 0, {G} %p", f"%c = icmp eq i32 %n, 123457; %r = zext i1 %c to i32{OUT}"),
    (f"store i32 %n, {G} %p", f"%h = trunc i32 %n to i16; store i16 %h, {G} %p"),
    (f"store volatile i32 1, {G} %p; store volatile i32 2, {G} %p", f"store volatile i32 2, {G} %p"),
    (f"%x = atomicrmw add {G} %q, i32 1 seq_cst", f"%x = atomicrmw add {G} %q, i32 1 monotonic"),
    (
        f"%x = atomicrmw add {G} %q, i32 1 monotonic",
        f"%x = load i32, {G} %q; %y = add i32 %x, 1; store i32 %y, {G} %q",
    ),
    (f"%x = atomicrmw add {G} %q, i32 1 monotonic", f"%x = atomicrmw add {G} %q, i32 2 monotonic"),
    ("call void @llvm.amdgcn.s.waitcnt(i32 0)", ""),
    ("fence release", 'fence syncscope("workgroup") release'),
    (BARRIER, BRANCH.format(BARRIER, BARRIER)),
    ("call void @elsewhere(i32 %n)", "call void @elsewhere(i32 %id)"),
    (
        f"call void @llvm.amdgcn.kill(i1 %odd); store i32 1, {G} %p",
        f"store i32 1, {G} %p; call void @llvm.amdgcn.kill(i1 %odd)",
    ),
    (
        f"{DERIVATIVE}; " + BRANCH.format(f"store float %d, {G} %p", ""),
        BRANCH.format(f"{DERIVATIVE}; store float %d, {G} %p", ""),
    ),
]
UNDECIDED = [
    ("cannot run", f"%s = alloca i32, addrspace(5); %t = addrspacecast {P} %s to ptr addrspace(11)", ""),
    ("made up", *(RELOAD.format(f"call void @update({G} %p)", second) for second in ("%y", "%x"))),
    (
        "made up",
        LOCAL.format(1, "fill") + f"; %r = load i32, {P} %s{OUT}",
        LOCAL.format(1, "fill") + f"; store i32 1, {G} %p",
    ),
    (
        "not comparable",
        f"{RELEASES}store i32 1, {G} %p; fence release",
        f"{RELEASES}fence release; store i32 1, {G} %p",
    ),
    (
        "not comparable",
        f"fence acquire; %r = load i32, {G} %q{OUT}",
        f"%r = load i32, {G} %q; fence acquire{OUT}",
    ),
    ("race", f"store i32 1, {G} @count; store i32 1, {G} %p", f"store i32 1, {G} %p"),
    ("not comparable", FILL.format(1), f"store volatile i32 16843009, {G} %p"),
    (
        "made up",
        f"%r = call float @llvm.sin.f32(float %a){FLOAT_OUT}",
        f"%r = call float @llvm.amdgcn.sin.f32(float %a){FLOAT_OUT}",
    ),
    (
        "race",
        f"store i32 %id, {G} %q; %r = load i32, {G} %q{OUT}",
        f"store i32 %id, {G} %q; store i32 %id, {G} %p",
    ),
    ("address", f"%s = alloca i32, addrspace(5); %r = ptrtoint {P} %s to i32{OUT}", f"store i32 4, {G} %p"),
    ("not comparable", f"store i32 1, {G} %p; {BARRIER}", f"{BARRIER}; store i32 1, {G} %p"),
    ("made up", f"{PEEK}; store i32 1, {G} %q{OUT}", f"store i32 1, {G} %q; {PEEK}{OUT}"),
    ("undefined behaviour", f"store i32 1, {G} poison", ""),
    ("undefined behaviour", f"%r = call fastcc i32 @twice(i32 %id){OUT}", ""),
    ("nothing compared", "%r = add i32 %n, 1", ""),
]


def verify(before, after):
    return api.verify(
        *(ir(HEADER + body.replace("; ", "\n") + "\nret void\n}\n") for body in (before, after))
    )


@pytest.mark.parametrize(("before", "after"), RIGHT)
def test_a_right_rewrite_passes(before, after):
    assert verify(before, after).outcome == "passed"


@pytest.mark.parametrize(("before", "after"), WRONG)
def test_a_wrong_rewrite_has_a_counterexample(before, after):
    assert verify(before, after).outcome == "counterexample"


@pytest.mark.parametrize(("reason", "before", "after"), UNDECIDED)
def test_what_rests_on_a_choice_of_ours_is_undecided(reason, before, after):
    result = verify(before, after)
    assert (result.outcome, result.obstacle.reason) == ("undecided", reason)


def test_memory_in_another_byte_order_does_not_run():
    function = api.parse(f'target datalayout = "E"\n{AMDGPU}define i32 @f() {{\n  ret i32 1\n}}\n').function()
    assert api.verify(function, function).obstacle.detail == "its module is big-endian"


def test_a_counterexample_says_how_to_replay_it():
    result = verify(f"store i32 %n, {G} %p", f"%r = add i32 %n, 1{OUT}")
    found = result.counterexample
    replayed = api.simulate(result.function, run=found.run)
    assert result.lanes == 64 and replayed.run.launch.recipe[:2] == found.launch.recipe[:2]


def test_the_control_flow_intrinsics_have_to_wake_their_lanes():
    start = (
        "%if = call {i1, i64} @llvm.amdgcn.if.i64(i1 %odd); %c = extractvalue {i1, i64} %if, 0; "
        "%m = extractvalue {i1, i64} %if, 1; "
    )
    plain = BRANCH.format(f"store i32 1, {G} %p", "")
    annotated = start + plain.replace("%odd", "%c")
    assert verify(plain, annotated + "; call void @llvm.amdgcn.end.cf.i64(i64 %m)").outcome == "passed"
    assert verify(plain, annotated).counterexample.ending == "lost lanes"


def verify_machine(function, code):
    module = AMDGPU + function + 'declare void @g()\nattributes #0 = { "target-cpu"="gfx900" }\n'
    body = indent(code.replace("; ", "\n"), "    ")
    machine = f"--- |\n{indent(module, '  ')}...\n---\nname: f\nbody: |\n  bb.0:\n{body}\n...\n"
    return api.verify(api.parse(module).function(), api.parse(machine).function())


@pytest.mark.parametrize(("mask", "outcome"), [(255, "passed"), (511, "counterexample")])
def test_a_result_has_to_be_extended_as_promised(mask, outcome):
    function = "define zeroext i8 @f(i32 %x) #0 {\n  %r = trunc i32 %x to i8\n  ret i8 %r\n}\n"
    code = f"$vgpr0 = V_AND_B32_e32 {mask}, $vgpr0; SI_RETURN implicit $vgpr0"
    assert verify_machine(function, code).outcome == outcome


@pytest.mark.parametrize(
    ("register", "outcome"),
    [
        ("$vgpr39", "passed"),
        ("$vgpr40", "counterexample"),
        ("$sgpr40", "passed"),
        ("$sgpr48", "counterexample"),
    ],
)
def test_a_function_has_to_restore_its_callers_registers(register, outcome):
    move = "V_MOV_B32_e32" if "v" in register else "S_MOV_B32"
    code = f"{register} = {move} 1; S_SETPC_B64_return $sgpr30_sgpr31, implicit $vgpr0"
    assert verify_machine("define i32 @f(i32 %x) #0 {\n  ret i32 %x\n}\n", code).outcome == outcome


@pytest.mark.parametrize(
    ("register", "outcome"),
    [
        ("$vgpr40", "passed"),
        ("$vgpr39", "counterexample"),
        ("$sgpr20", "counterexample"),
        ("$sgpr40", "undecided"),
    ],
)
def test_a_call_clobbers_the_other_registers(register, outcome):
    function = "define i32 @f() #0 {\n  call void @g()\n  ret i32 7\n}\n"
    move = "V_MOV_B32_e32" if "v" in register else "S_MOV_B32"
    code = (
        f"{register} = {move} 7; $sgpr16_sgpr17 = SI_PC_ADD_REL_OFFSET @g, @g; "
        f"$sgpr30_sgpr31 = SI_CALL $sgpr16_sgpr17, @g, csr_amdgpu; $vgpr0 = COPY {register}; "
        "SI_RETURN implicit $vgpr0"
    )
    assert verify_machine(function, code).outcome == outcome


def test_a_store_through_a_readonly_argument_may_go():
    before, after = (
        ir(f"define void @f({G} readonly %p) {{\n{body}\nret void\n}}")
        for body in (f"store i8 1, {G} %p", "")
    )
    assert api.verify(before, after).obstacle.reason == "undefined behaviour"


def test_asking_for_an_input_against_a_promise_is_undefined():
    function = 'define i32 @f() "amdgpu-no-workgroup-id-x" {{\n%r = {}\nret i32 %r\n}}'
    before, after = (
        ir(function.format(code)) for code in ("call i32 @llvm.amdgcn.workgroup.id.x()", "add i32 9, 0")
    )
    assert api.verify(before, after).obstacle.reason == "undefined behaviour"


def test_a_debug_trap_does_not_end_the_wave():
    function = "define i32 @f(i32 %x) #0 {\n  call void @llvm.debugtrap()\n  ret i32 %x\n}\n"
    assert not verify_machine(function, "S_TRAP 3; SI_RETURN implicit $vgpr0").counterexample
    assert verify_machine(function, "S_TRAP 2; SI_RETURN implicit $vgpr0").counterexample


def test_the_graphics_convention_passes_a_boolean_on_the_stack():
    function = "define amdgpu_gfx i32 @f(i1 %c, i32 %x) #0 {\n  ret i32 %x\n}\n"
    assert verify_machine(function, "SI_RETURN implicit $vgpr0").outcome == "passed"


def test_a_negative_offset_may_be_written_unsigned():
    function = (
        f"define i32 @f({G} %p) #0 {{\n  %q = getelementptr i8, {G} %p, i64 -4\n  %r = load i32, {G} %q\n"
    )
    code = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 4294967292, 0; SI_RETURN implicit $vgpr0"
    assert verify_machine(function + "  ret i32 %r\n}\n", code).outcome == "passed"


def test_allocated_code_falls_through_an_edge_that_is_not_listed():
    function = "define i32 @f() #0 {\n  ret i32 7\n}\n"
    code = "successors:; $vgpr0 = V_MOV_B32_e32 7; bb.1:; SI_RETURN implicit $vgpr0"
    assert verify_machine(function, code).outcome == "passed"


def test_a_store_that_wraps_round_local_memory_is_undefined():
    function = "define void @f() {{\n{}\nret void\n}}"
    store = "store i64 1, ptr addrspace(3) inttoptr (i32 -4 to ptr addrspace(3)), align 4"
    result = api.verify(ir(function.format(store)), ir(function.format("")))
    assert result.obstacle.reason == "undefined behaviour"


def test_a_short_pointer_to_a_kernels_argument_does_not_run():
    function = ir(
        "define amdgpu_kernel void @f(ptr addrspace(1) %p, ptr addrspace(6) byref(i32) %in) {\n"
        "%x = load i32, ptr addrspace(6) %in\nstore i32 %x, ptr addrspace(1) %p\nret void\n}"
    )
    assert api.verify(function, function).obstacle.reason == "cannot run"


def test_lanes_wake_at_the_top_of_a_block_that_only_copies_their_mask():
    function = mir(
        """
    %id:vgpr(s32) = COPY $vgpr0
    %odd:vcc(s1) = G_TRUNC %id(s32)
    %mask:sreg_64_xexec(s64) = SI_IF %odd(s1), %bb.2, implicit-def $exec, implicit-def $scc, implicit $exec
  bb.1:
  bb.2:
    %twice:vgpr(s32) = G_ADD %id, %id
    %copy:sgpr(s64) = COPY %mask(s64)
    G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %copy(s64)
    S_ENDPGM 0
"""
    )
    assert results(function, "%twice", given={"id": [2, 3]}, on_hardware=True) == [4, 6]
