; Calls, exceptions, inline assembly and intrinsics on AMDGPU.
; RUN: mirtool uniformity %s | FileCheck %s
target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: function 'exceptions'
define amdgpu_kernel void @exceptions() personality ptr @other {
top:
  ; CHECK: DIVERGENT: %result =
  %result = invoke i32 @other() to label %returned unwind label %thrown
returned:
  ret void
thrown:
  ; CHECK: DIVERGENT: %caught =
  %caught = landingpad { ptr, i32 } cleanup
  ret void
}

; Only a shader gets `byval` arguments in scalar registers.
; CHECK-LABEL: function 'by_value'
define void @by_value(ptr addrspace(5) byval(i32) %copied) {
; CHECK: DIVERGENT: ptr {{.*}}%copied
  ret void
}

; CHECK-LABEL: function 'assembly'
define void @assembly(i32 %own, ptr addrspace(1) inreg %memory) {
top:
  ; CHECK: DIVERGENT: %both =
  %both = call { i32, i32 } asm "", "=s,=v"()
  ; An output in memory is no field of the result.
  %fields = call { i32, i32 } asm "", "=*m,=s,=v"(ptr addrspace(1) elementtype(i32) %memory)
  ; CHECK: {{^ *}}%scalar =
  %scalar = extractvalue { i32, i32 } %fields, 0
  ; CHECK: DIVERGENT: %vector =
  %vector = extractvalue { i32, i32 } %fields, 1
  ; It has no vector output, but it may still jump on its vector input.
  callbr void asm "", "v,!i"(i32 %own) to label %stayed [label %meet]
stayed:
  br label %meet
meet:
  ; CHECK: DIVERGENT: %way =
  %way = phi i32 [ 0, %top ], [ 1, %stayed ]
  ret void
}

; CHECK-LABEL: function 'intrinsics'
define void @intrinsics(i32 %own, ptr inreg %flat) {
  ; CHECK: {{^ *}}%frozen =
  %frozen = freeze i32 poison
  ; CHECK: {{^ *}}%first =
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %own) nodivergencesource
  ; CHECK: DIVERGENT: %one_differs =
  %one_differs = call i32 @llvm.amdgcn.writelane.i32(i32 1, i32 3, i32 0)
  ; CHECK: DIVERGENT: %maybe_private =
  %maybe_private = call i32 @llvm.amdgcn.flat.load.monitor.b32.i32(ptr %flat, i32 0)
  ; CHECK: DIVERGENT: %counted =
  %counted = call i32 @llvm.amdgcn.ds.add.gs.reg.rtn.i32(i32 1, i32 0)
  ; CHECK: DIVERGENT: %older_id =
  %older_id = call i32 @llvm.r600.read.tidig.x()
  ret void
}

declare i32 @other()
