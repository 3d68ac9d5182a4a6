; On SPIR-V, what is not known to be shared belongs to one invocation.
; RUN: mirtool uniformity %s | FileCheck %s
target triple = "spirv64-unknown-unknown"

; CHECK-LABEL: function 'helper'
define spir_func void @helper(i32 %n) {
; CHECK: DIVERGENT: i32 %n
  ret void
}

; CHECK-LABEL: function 'kernel'
define spir_kernel void @kernel(ptr addrspace(4) %generic) {
  ; CHECK: DIVERGENT: %maybe_private =
  %maybe_private = load i32, ptr addrspace(4) %generic
  %cast = addrspacecast ptr addrspace(7) @__spirv_BuiltInGlobalInvocationId to ptr addrspace(1)
  ; CHECK: DIVERGENT: %id =
  %id = load i64, ptr addrspace(1) %cast
  ; CHECK: DIVERGENT: %first =
  %first = call i1 @llvm.spv.wave.is.first.lane()
  ; CHECK: DIVERGENT: %plain =
  %plain = call spir_func i32 @other()
  ; CHECK: DIVERGENT: %longer_name =
  %longer_name = call spir_func i32 @get_group_id_plus_lane()
  ret void
}
