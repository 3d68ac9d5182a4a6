"""Between whom a value may differ. A verdict that is too good hides a barrier that hangs."""

import json

import pytest
from commands import mirtool

P = "ptr addrspace(5)"
HEADER = """
target triple = "amdgcn-amd-amdhsa"
declare void @elsewhere(ptr addrspace(5))
define amdgpu_kernel void @f(ptr addrspace(1) %p, i32 %n, i1 %c) {
  %s = alloca [4 x i32], addrspace(5)
  %t = alloca [4 x i32], addrspace(5)
  store [4 x i32] zeroinitializer, ptr addrspace(5) %s
  store [4 x i32] zeroinitializer, ptr addrspace(5) %t
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %id to i1
"""
BRANCH = "; switch i32 %r, label %end [ i32 0, label %yes ]; yes:; br label %end; end:"
ELEMENT = f"getelementptr [4 x i32], {P} %s, i32 0, i32"
COMPARED = "%limit = shl i32 %n, 6; %b = icmp {} i32 %id, %limit; %r = zext i1 %b to i32"


def inspected(text, *flags):
    result = mirtool("inspect", "-", "--format", "json", *flags, stdin=text.replace("; ", "\n").encode())
    return {function["name"]: function for function in json.loads(result.stdout)["functions"]}


def kernel(code):
    return inspected(HEADER + code + "; ret void; }", "--mcpu", "gfx90a", "--workgroup-size", 256)["f"]


def verdicts(function):
    return [branch["verdict"] for branch in function["branches"]]


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        # Only the sign extension of an id from 128 up is negative.
        ("%b = trunc i32 %id to i8; %w = zext i8 %b to i32; %r = lshr i32 %w, 8", "workgroup"),
        ("%b = trunc i32 %id to i8; %w = sext i8 %b to i32; %r = lshr i32 %w, 8", "wave"),
        # The byte wraps in some threads only, so the id does not cancel.
        (
            "%i = add i32 %id, %n; %b = trunc i32 %i to i8; %w = zext i8 %b to i32; %r = sub i32 %w, %id",
            "divergent",
        ),
        # A count of the lanes below is the lane's number only if the mask is full.
        *(
            (
                f"%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 {mask}, i32 0); "
                f"%count = call i32 @llvm.amdgcn.mbcnt.hi(i32 {mask}, i32 %low); "
                "%lane = and i32 %id, 63; %r = sub i32 %lane, %count",
                verdict,
            )
            for mask, verdict in [(-1, "workgroup"), (5, "divergent")]
        ),
        *(
            (
                f"%i = add i32 %id, %n; %either = select i1 {c}, i32 %id, i32 %i; %r = sub i32 %either, %id",
                verdict,
            )
            for c, verdict in [("%c", "workgroup"), ("%odd", "divergent")]
        ),
        # `<` cuts between two waves, and `<=` after the first lane of one.
        (COMPARED.format("ult"), "wave"),
        (COMPARED.format("uge"), "wave"),
        (COMPARED.format("ule"), "divergent"),
        (COMPARED.format("ugt"), "divergent"),
    ],
)
def test_what_is_computed_from_the_id(code, verdict):
    assert verdicts(kernel(code + BRANCH)) == [verdict]


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        # A store to some element may leave this one as it was.
        (
            f"store i32 %id, {P} %s; %at = {ELEMENT} %n; store i32 1, {P} %at; %r = load i32, {P} %s",
            "divergent",
        ),
        (
            f"%at = {ELEMENT} %n; store i32 %id, {P} %at; %last = {ELEMENT} 3; %r = load i32, {P} %last",
            "divergent",
        ),
        (f"store i32 1, {P} %s; %at = {ELEMENT} %n; %r = load i32, {P} %at", "workgroup"),
        (
            f"store i32 1, {P} %s; %k = and i32 %id, 3; %at = {ELEMENT} %k; %r = load i32, {P} %at",
            "divergent",
        ),
        (
            f"store i32 %id, {P} %t; call void @llvm.memcpy.p5.p5.i32({P} %s, {P} %t, i32 %n, i1 false); "
            f"%r = load i32, {P} %s",
            "divergent",
        ),
        # Whoever has the address may write anything there.
        (f"call void @elsewhere({P} %s); %r = load i32, {P} %s", "unknown"),
        (
            f"store {P} %s, ptr addrspace(1) %p; call void @elsewhere({P} null); %r = load i32, {P} %s",
            "unknown",
        ),
        (f"%at = inttoptr i32 %n to {P}; %r = load i32, {P} %at", "unknown"),
        # Another wave may store between the loads of two.
        ("%r = load atomic i32, ptr addrspace(1) %p monotonic, align 4", "wave"),
    ],
)
def test_what_is_read_from_memory(code, verdict):
    assert verdicts(kernel(code + BRANCH)) == [verdict]


@pytest.mark.parametrize(
    ("index", "pattern"),
    [
        ("%i = sub i32 0, %id", "coalesced"),
        ("%i = mul i32 %id, -2", "strided"),
        # Every third element is left out.
        ("%half = lshr i32 %id, 1; %i = add i32 %id, %half", "scattered"),
    ],
)
def test_only_adjacent_bytes_are_coalesced(index, pattern):
    code = f"{index}; %at = getelementptr i32, ptr addrspace(1) %p, i32 %i; store i32 1, ptr addrspace(1) %at"
    assert kernel(code)["accesses"][-1]["pattern"] == pattern


def callee(linkage):
    return f"define {linkage} void @g(i32 %r) {{{BRANCH}; ret void; }}; "


@pytest.mark.parametrize("order", [("%id", "%first"), ("%first", "%id")])
def test_a_function_has_the_worst_that_any_call_passes(order):
    calls = "".join(f"call void @g(i32 {value}); " for value in order)
    text = f"{HEADER}%first = call i32 @llvm.amdgcn.readfirstlane(i32 %id); {calls}ret void; }}; "
    assert verdicts(inspected(text + callee("internal"))["g"]) == ["divergent"]


@pytest.mark.parametrize(("linkage", "verdict"), [("internal", "workgroup"), ("", "unknown")])
def test_a_library_does_not_show_all_calls_of_what_it_exports(linkage, verdict):
    text = 'target triple = "amdgcn-amd-amdhsa"; define void @f() {; call void @g(i32 1); ret void; }; '
    assert verdicts(inspected(text + callee(linkage))["g"]) == [verdict]


def test_a_small_group_is_not_one_wave_if_the_size_of_a_wave_is_not_known():
    text = 'target triple = "spirv64"; define spir_kernel void @f() {; '
    text += f"%r = call i32 @_Z16get_sub_group_idv(){BRANCH}; ret void; }}"
    assert verdicts(inspected(text, "--workgroup-size", 16)["f"]) == ["wave"]


@pytest.mark.parametrize(("is_full", "verdict"), [("true", "workgroup"), ("false", "divergent")])
def test_the_last_group_may_be_smaller_than_the_size_that_is_required(is_full, verdict):
    text = f"""target triple = "amdgcn-amd-amdhsa"
    define amdgpu_kernel void @f() "uniform-work-group-size"="{is_full}" !reqd_work_group_size !0 {{
      %id = call i64 @_Z12get_local_idj(i32 0); %size = call i64 @_Z14get_local_sizej(i32 0)
      %sum = add i64 %size, %id; %hit = icmp eq i64 %sum, 255; %r = zext i1 %hit to i32{BRANCH}; ret void
    }}
    !0 = !{{i32 256, i32 1, i32 1}}
    """
    assert verdicts(inspected(text)["f"]) == [verdict]
