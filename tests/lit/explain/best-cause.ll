; A certain cause outranks a cautious one, in chains and in summaries.
; RUN: mirtool explain -mtriple=amdgcn --full %s --function flat top | FileCheck %s
; RUN: mirtool uniformity -mtriple=amdgcn --summary --function flat %s | FileCheck --check-prefix=SUMMARY %s
; RUN: mirtool explain -mtriple=amdgcn --full %s --function flat %%only | FileCheck --check-prefix=ONLY %s
; RUN: mirtool explain -mtriple=amdgcn --full %s --function structurized again | FileCheck --check-prefix=LOOP %s
; CHECK: it reads %at, which is divergent
; CHECK: source: each lane has its own work-item id
; SUMMARY: 1 {{.*}} %id = call
; ONLY: source: each lane has its own private memory
; LOOP: its mask gathers %done, which differs between lanes
; LOOP: source: each lane passes its own argument
define amdgpu_kernel void @flat(ptr %flags) {
top:
  %only = load i1, ptr %flags
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr %flags, i32 %id
  %set = load i1, ptr %at
  br i1 %set, label %yes, label %no
yes:
  ret void
no:
  ret void
}

define void @structurized(i32 %own) {
top:
  br label %again
again:
  %gone = phi i64 [ 0, %top ], [ %leaving, %again ]
  %done = icmp eq i32 %own, 0
  %leaving = call i64 @llvm.amdgcn.if.break.i64(i1 %done, i64 %gone)
  %none_left = call i1 @llvm.amdgcn.loop.i64(i64 %leaving)
  br i1 %none_left, label %out, label %again
out:
  ret void
}
