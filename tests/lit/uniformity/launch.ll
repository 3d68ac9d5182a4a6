; What the launch promises holds only as far as the code and the attributes let it.
; RUN: mirtool uniformity -mtriple=amdgpu9.00-amd-amdhsa %s | FileCheck %s --check-prefixes=CHECK,OLD
; RUN: mirtool uniformity -mtriple=amdgpu12.50-amd-amdhsa %s | FileCheck %s --check-prefixes=CHECK,NEW

; CHECK-LABEL: 'one_lane_but_whole_quads'
define amdgpu_ps float @one_lane_but_whole_quads(float %own) "amdgpu-flat-work-group-size"="1,1" {
  ; CHECK: DIVERGENT: %quad =
  %quad = call float @llvm.amdgcn.strict.wqm.f32(float %own)
  ret float %quad
}

; CHECK-LABEL: 'last_group_is_smaller'
define amdgpu_kernel void @last_group_is_smaller() "uniform-work-group-size"="false" !reqd_work_group_size !0 {
  ; CHECK: DIVERGENT: %y =
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  ; CHECK-NEXT: {{^ *}}%z =
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  ; CHECK: DIVERGENT: %wave =
  %wave = lshr i32 %x, 6
  ret void
}

; The triple names the processor, and so the wave size.
; CHECK-LABEL: 'processor_in_triple'
define amdgpu_kernel void @processor_in_triple(ptr addrspace(5) %slot) !reqd_work_group_size !0 {
  ; OLD: {{^ *}}%flat =
  ; NEW: DIVERGENT: %flat =
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  ; OLD: DIVERGENT: %of32 =
  ; NEW: {{^ *}}%of32 =
  %of32 = lshr i32 %x, 5
  ret void
}

; CHECK-LABEL: 'helper'
; CHECK: DIVERGENT: i32 %given
define spir_kernel void @helper(i32 %given) !reqd_work_group_size !0 {
  ; CHECK: DIVERGENT: %row =
  %row = call i32 @llvm.amdgcn.workitem.id.y()
  ret void
}

; CHECK-LABEL: 'caller'
; CHECK-NOT: DIVERGENT ARGUMENTS
define spir_kernel void @caller(i32 %n) {
  call spir_kernel void @helper(i32 %n) ; and not @caller()
  ret void
}

!0 = !{i32 128, i32 2, i32 1}
