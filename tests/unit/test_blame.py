"""Which differences `verify` holds against AFTER, each beside one that it must not."""

import pytest
from running import ir

from mirtool import api

G = "ptr addrspace(1)"
HEADER = f"""
@exported = addrspace(1) global i32 0
@hidden = internal addrspace(1) global i32 0
define amdgpu_kernel void @f({G} %base, {G} %q) {{
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, {G} %base, i32 %id
"""
STORE = f"store i32 1, {G} %p"
TICKET = (
    f"store i32 0, {G} %q; call void @llvm.amdgcn.s.barrier(); "
    f"%ticket = atomicrmw add {G} %q, i32 1 monotonic; "
    "%last = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 %id, i32 0); "
    f"%reversed = sub i32 %last, %ticket; store i32 {{}}, {G} %p"
)


def verify(before, after):
    functions = (ir(HEADER + body.replace("; ", "\n") + "\nret void\n}\n") for body in (before, after))
    return api.verify(*functions, runs=8, lanes=4)


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        # Nothing else can read an internal variable.
        (f"{STORE}; store i32 1, {G} @hidden", STORE, "passed"),
        (f"{STORE}; store i32 1, {G} @exported", STORE, "counterexample"),
        # A volatile access must not be added either.
        (STORE, f"{STORE}; %r = load volatile i32, {G} %p", "counterexample"),
        # The lanes get the same tickets, in another order.
        (TICKET.format("%ticket"), TICKET.format("%reversed"), "undecided"),
    ],
)
def test_the_verdict(before, after, outcome):
    assert verify(before, after).outcome == outcome
