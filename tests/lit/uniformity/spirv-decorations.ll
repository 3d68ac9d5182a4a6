; A built-in variable is known by its decoration or its linkage name. A local's name means nothing.
; RUN: mirtool uniformity -mtriple=spirv64 %s | FileCheck %s
@lane = external addrspace(1) constant i32, align 4, !spirv.Decorations !{!1, !2}
@group = external addrspace(7) constant <3 x i32>, !spirv.Decorations !3
@linked = external addrspace(1) constant <3 x i64>, !spirv.Decorations !5
@other_name = alias i32, ptr addrspace(1) @lane
@table = addrspace(1) constant i32 3

define spir_kernel void @k(ptr addrspace(1) %__spirv_BuiltInLocalInvocationId) {
  ; CHECK: DIVERGENT: %a =
  %a = load i32, ptr addrspace(1) @lane
  ; CHECK-NEXT: {{^ *}}%b =
  %b = load <3 x i32>, ptr addrspace(7) @group
  ; CHECK-NEXT: DIVERGENT: %c =
  %c = load i64, ptr addrspace(1) getelementptr (i64, ptr addrspace(1) @linked, i32 1)
  ; CHECK-NEXT: DIVERGENT: %d =
  %d = load i32, ptr addrspace(1) @other_name
  ; CHECK-NEXT: {{^ *}}%e =
  %e = load i32, ptr addrspace(1) @table
  ; CHECK-NEXT: {{^ *}}%f =
  %f = load i32, ptr addrspace(1) %__spirv_BuiltInLocalInvocationId
  ret void
}

!1 = !{i32 22}
!2 = !{i32 11, i32 41}
!3 = !{!4}
!4 = !{i32 11, i32 26}
!5 = !{!6}
!6 = !{i32 41, !"__spirv_BuiltInGlobalInvocationId", i32 1}
