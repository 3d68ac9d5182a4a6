"""The benchmark's inputs: functions that grow in a chosen way, and real code from Debian's packages."""

import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

Lines = Iterator[str]
EXEC = "implicit-def $exec, implicit-def $scc, implicit $exec"


def forks(count: int) -> Lines:
    """Divergent if-then-else, one after the other. Like each of these, it runs from block s0 to s{count}."""
    for n in range(count):
        yield f"s{n}:\n  %k{n} = phi i32 {_from_fork(n - 1) if n else '[ 0, %top ]'}"
        yield f"  %c{n} = icmp ugt i32 %id, {n}\n  br i1 %c{n}, label %y{n}, label %n{n}"
        yield f"y{n}:\n  br label %s{n + 1}\nn{n}:\n  br label %s{n + 1}"
    yield f"s{count}:\n  %last = phi i32 {_from_fork(count - 1)}"


def _from_fork(n: int) -> str:
    return f"[ 1, %y{n} ], [ 2, %n{n} ]"


def loops(count: int) -> Lines:
    """Loops with a divergent exit, each reading the counter of the one before."""
    for n in range(count):
        start = f"%j{n - 1}" if n else "0"
        yield f"s{n}:\n  br label %h{n}\nh{n}:\n  %i{n} = phi i32 [ 0, %s{n} ], [ %j{n}, %h{n} ]"
        yield f"  %j{n} = add i32 %i{n}, 1\n  %t{n} = xor i32 %id, {start}"
        yield f"  %c{n} = icmp eq i32 %t{n}, %i{n}"
        yield f"  br i1 %c{n}, label %s{n + 1}, label %h{n}"
    yield f"s{count}:\n  %last = add i32 %j{count - 1}, 0"


def exits(count: int) -> Lines:
    """One loop with many divergent exits into one phi."""
    yield "s0:\n  %i = phi i32 [ 0, %top ], [ %j, %again ]\n  br label %t0"
    for n in range(count):
        following = f"t{n + 1}" if n + 1 < count else "again"
        yield f"t{n}:\n  %v{n} = xor i32 %i, {n}\n  %c{n} = icmp eq i32 %v{n}, %id"
        yield f"  br i1 %c{n}, label %x{n}, label %{following}\nx{n}:\n  br label %s{count}"
    yield "again:\n  %j = add i32 %i, 1\n  br label %s0"
    yield f"s{count}:\n  %last = phi i32 " + ", ".join(f"[ %v{n}, %x{n} ]" for n in range(count))


def tangles(count: int) -> Lines:
    """Irreducible cycles, each entered divergently."""
    for n in range(count):
        yield f"s{n}:\n  %c{n} = icmp ugt i32 %id, {n}\n  br i1 %c{n}, label %a{n}, label %b{n}"
        yield f"a{n}:\n  br label %b{n}\nb{n}:\n  %u{n} = icmp eq i32 %n, {n}"
        yield f"  br i1 %u{n}, label %a{n}, label %s{n + 1}"
    yield f"s{count}:\n  %last = zext i1 %u{count - 1} to i32"


# Each shape with its blocks for each repetition.
SHAPES: dict[Callable[[int], Lines], int] = {forks: 3, loops: 2, exits: 2, tangles: 3}


def kernel(shape: Callable[[int], Lines], blocks: int) -> str:
    return "\n".join(
        [
            "; RUN: mirtool uniformity %s | FileCheck %s",
            'target triple = "amdgcn-amd-amdhsa"\ndeclare i32 @llvm.amdgcn.workitem.id.x()',
            "define amdgpu_kernel void @kernel(i32 %n) {\ntop:",
            "  %id = call i32 @llvm.amdgcn.workitem.id.x()\n  br label %s0",
            *shape(max(blocks // SHAPES[shape], 1)),
            "  ret void\n}\n",
        ]
    )


def variables(count: int) -> str:
    """As at -O0: each of many allocas is set under a branch of its own, and all are read at the end."""
    lines = [
        "define amdgpu_kernel void @kernel(ptr addrspace(1) %out) "
        "{\n  %id = call i32 @llvm.amdgcn.workitem.id.x()"
    ]
    lines += [
        f"  %a{n} = alloca i32, addrspace(5)\n  store i32 {n}, ptr addrspace(5) %a{n}" for n in range(count)
    ]
    for n in range(count):
        lines.append(f"  %c{n} = icmp eq i32 %id, {n}\n  br i1 %c{n}, label %y{n}, label %s{n}")
        lines.append(f"y{n}:\n  store i32 %id, ptr addrspace(5) %a{n}\n  br label %s{n}\ns{n}:")
    for n in range(count):
        lines.append(f"  %v{n} = load i32, ptr addrspace(5) %a{n}\n  store i32 %v{n}, ptr addrspace(1) %out")
    return "\n".join([*lines, "  call void @llvm.amdgcn.s.barrier()\n  ret void\n}\n"])


def calls(depth: int) -> str:
    """Each function calls the next twice and passes its pointer on. The last has a barrier."""
    head = "define i32 @f{}(ptr %p, i32 %x) {{\n  store i32 %x, ptr %p"
    lines = [
        f"{head.format(n)}\n  %a = call i32 @f{n + 1}(ptr %p, i32 %x)\n"
        f"  %b = call i32 @f{n + 1}(ptr %p, i32 %a)\n  ret i32 %b\n}}"
        for n in range(depth)
    ]
    lines.append(f"{head.format(depth)}\n  call void @llvm.amdgcn.s.barrier()\n  ret i32 %x\n}}")
    lines.append("define amdgpu_kernel void @kernel() {\n  %id = call i32 @llvm.amdgcn.workitem.id.x()")
    lines.append("  %own = alloca i32, addrspace(5)\n  %p = addrspacecast ptr addrspace(5) %own to ptr")
    return "\n".join([*lines, "  call i32 @f0(ptr %p, i32 %id)\n  ret void\n}\n"])


def shader(loop_count: int, values: int) -> str:
    """Generic MIR. Each loop has `values` counters and as many booleans, all read at the very end."""
    lines = ["%id:_(s32) = COPY $vgpr0", "%out:_(p3) = COPY $vgpr1", "%zero:_(s32) = G_CONSTANT i32 0"]
    lines += ["%one:_(s32) = G_CONSTANT i32 1", "%turns:_(s32) = G_AND %id, %one"]
    for n in range(loop_count):
        head = 2 * n + 1
        lines.append(f"bb.{head}:")
        for name, again in ((f"%i{n}", f"%j{n}"), (f"%gone{n}", f"%go{n}")):
            lines.append(f"{name}:_(s32) = G_PHI %zero(s32), %bb.{head - 1}, {again}(s32), %bb.{head}")
        lines.append(f"%j{n}:_(s32) = G_ADD %i{n}, %one")
        for k in range(values):
            lines += [f"%v{n}_{k}:_(s32) = G_ADD %i{n}, %j{n}", f"%f{n}_{k}:_(s1) = G_TRUNC %i{n}(s32)"]
        lines += [
            f"%early{n}:_(s32) = G_ADD %j{n}, %id",
            f"%done{n}:_(s1) = G_ICMP intpred(uge), %i{n}(s32), %turns",
            f"%go{n}:sreg_32_xm0_xexec(s32) = G_INTRINSIC intrinsic(@llvm.amdgcn.if.break), "
            f"%done{n}(s1), %gone{n}(s32)",
            f"SI_LOOP %go{n}(s32), %bb.{head}, {EXEC}",
            f"bb.{head + 1}:",
            f"G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %go{n}(s32)",
        ]
    for n in range(loop_count):
        for k in range(values):
            lines.append(f"%r{n}_{k}:_(s32) = G_SELECT %f{n}_{k}(s1), %v{n}_{k}, %early{n}")
            lines.append(f"G_STORE %r{n}_{k}(s32), %out(p3) :: (store (s32), addrspace 3)")
    return _machine_function(lines)


def nest(depth: int) -> str:
    """Generic MIR. Each SI_IF lies inside the one before, and has a boolean phi at its join."""
    lines = ["%id:_(s32) = COPY $vgpr0", "%out:_(p3) = COPY $vgpr1"]
    for n in range(depth):
        lines += [f"%k{n}:_(s32) = G_CONSTANT i32 {n}", f"%c{n}:_(s1) = G_ICMP intpred(ugt), %id(s32), %k{n}"]
        lines += [
            f"%m{n}:sreg_32_xm0_xexec(s32) = SI_IF %c{n}(s1), %bb.{2 * depth - n}, {EXEC}",
            f"bb.{n + 1}:",
        ]
    lines.append(f"%p{depth}:_(s1) = G_TRUNC %id(s32)")
    for n in reversed(range(depth)):
        join = 2 * depth - n
        lines += [f"bb.{join}:", f"%p{n}:_(s1) = G_PHI %c{n}(s1), %bb.{n}, %p{n + 1}(s1), %bb.{join - 1}"]
        lines.append(f"G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %m{n}(s32)")
    lines += ["%r:_(s32) = G_ZEXT %p0(s1)", "G_STORE %r(s32), %out(p3) :: (store (s32), addrspace 3)"]
    return _machine_function(lines)


def _machine_function(lines: list[str]) -> str:
    body = (
        f"  {line}" if line.startswith("bb.") else f"    {line}" for line in ["bb.0:", *lines, "S_ENDPGM 0"]
    )
    return "\n".join(["---", "name: shader", "legalized: true", "body: |", *body, "...", ""])


def real_inputs(folder: Path, llvm: Path) -> dict[str, Path]:
    """From the packages llvm-22, rocm-device-libs and libclc-22. What is not installed is left out."""
    made = {}

    def make(name: str, tool: str, *arguments: str | Path) -> None:
        command = [llvm / tool, *arguments, "-o", folder / name]
        if subprocess.run(command, capture_output=True).returncode == 0:
            made[name] = folder / name

    for name, pattern in (
        ("ocml.ll", "**/amdgcn/bitcode/ocml.bc"),
        ("libclc.ll", "clc/amdgcn-amd-amdhsa.bc"),
    ):
        if bitcode := next(Path("/usr/lib").glob(pattern), None):
            make(name, "llvm-dis", bitcode)
    if "ocml.ll" in made:
        select = ["-mcpu=gfx1030", "-global-isel", "-global-isel-abort=0", made["ocml.ll"]]
        make("ocml.mir", "llc", *select, "-stop-after=irtranslator")
        make("legalized.mir", "llc", *select, "-stop-before=amdgpu-global-isel-divergence-lowering")
    return made
