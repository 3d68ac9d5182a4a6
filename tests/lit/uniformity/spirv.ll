; RUN: mirtool uniformity %s | FileCheck %s
target triple = "spirv64-unknown-unknown"

; CHECK-LABEL: function 'built_ins'
define spir_kernel void @built_ins(ptr addrspace(1) %buffer, ptr %private) {
  ; CHECK: DIVERGENT: %local =
  %local = call i32 @llvm.spv.thread.id.in.group.i32(i32 1)
  ; CHECK: {{^ *}}%group =
  %group = call i32 @llvm.spv.group.id.i32(i32 1)
  ; CHECK: DIVERGENT: %global =
  %global = call spir_func i64 @_Z13get_global_idj(i32 0)
  ; CHECK: {{^ *}}%size =
  %size = call spir_func i64 @_Z14get_local_sizej(i32 0)
  %address = getelementptr i64, ptr addrspace(1) @__spirv_BuiltInLocalInvocationId, i32 1
  ; CHECK: DIVERGENT: %variable =
  %variable = load i64, ptr addrspace(1) %address
  ; CHECK: {{^ *}}%groups =
  %groups = load <3 x i64>, ptr addrspace(1) @__spirv_BuiltInNumWorkgroups
  ; CHECK: {{^ *}}%data =
  %data = load i32, ptr addrspace(1) %buffer
  ; CHECK: DIVERGENT: %own =
  %own = load i32, ptr %private
  ret void
}
