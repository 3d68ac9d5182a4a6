; The target is worked out from the intrinsics, and the kernel from the older annotations.
; RUN: mirtool uniformity %s | FileCheck %s

; CHECK-LABEL: function 'kernel'
define void @kernel(ptr %generic, ptr addrspace(1) %global, ptr addrspace(5) %local) {
; CHECK-NOT: ARGUMENTS
  ; CHECK: DIVERGENT: %thread =
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ; CHECK: {{^ *}}%block =
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  ; CHECK: {{^ *}}%width =
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  ; CHECK: {{^ *}}%least =
  %least = call i32 @llvm.umin.i32(i32 %block, i32 %width)
  ; CHECK: DIVERGENT: %clock =
  %clock = call i32 @llvm.nvvm.read.ptx.sreg.clock()
  ; CHECK: {{^ *}}%root =
  %root = call float @llvm.nvvm.sqrt.rn.f(float 2.0)
  ; CHECK: DIVERGENT: %shuffled =
  %shuffled = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %block, i32 1, i32 0)
  ; CHECK: DIVERGENT: %assembly =
  %assembly = call i32 asm "mov.u32 $0, %laneid;", "=r"()
  ; CHECK: DIVERGENT: %anywhere =
  %anywhere = load i32, ptr %generic
  ; CHECK: {{^ *}}%shared =
  %shared = load i32, ptr addrspace(1) %global
  ; CHECK: DIVERGENT: %own =
  %own = load i32, ptr addrspace(5) %local
  ret void
}

; CHECK-LABEL: function 'device_function'
define void @device_function(i32 %n) {
; CHECK: DIVERGENT: i32 %n
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{ptr @kernel, !"kernel", i32 1}
