; What surrounds a function must not make it look more uniform than it is.
; RUN: mirtool uniformity %s | FileCheck %s
target datalayout = "e-p:32:32-p1:64:64-p2:64:64-p3:32:32-p4:64:64-n32:64"
target triple = "x86_64-linux-gnu"

; A kernel beside a host's triple. In this old data layout, address space 4 is flat.
; CHECK-LABEL: function 'pasted'
define amdgpu_kernel void @pasted(ptr addrspace(4) %flat) {
  ; CHECK: DIVERGENT: %id =
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  ; CHECK: DIVERGENT: %loaded =
  %loaded = load i32, ptr addrspace(4) %flat
  ; CHECK: DIVERGENT: %called =
  %called = call i32 @g() "nodivergencesource"="false"
  ret void
}

; CHECK-LABEL: function 'not_a_kernel'
define void @not_a_kernel(i32 %n) "amdgpu_kernel" section "amdgpu_kernel" {
  ; CHECK: DIVERGENT: %next =
  %next = add i32 %n, 1
  ret void
}

; CHECK-LABEL: function 'not_wave32'
define amdgpu_kernel void @not_wave32() "target-cpu"="gfx1030" "target-features"="-wavefrontsize32" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  ; CHECK: DIVERGENT: %half =
  %half = lshr i32 %id, 5
  ret void
}
