; What the size of a work-group does not make uniform. A wave takes its lanes along x, then y, then z.
; RUN: mirtool uniformity %s | FileCheck %s --check-prefixes=CHECK,WAVE64
; RUN: mirtool uniformity -mcpu=gfx1030 %s | FileCheck %s --check-prefixes=CHECK,WAVE32
target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: function 'one_column'
define amdgpu_kernel void @one_column() !reqd_work_group_size !{i32 1, i32 64, i32 1} {
  ; CHECK: DIVERGENT: %y =
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  ret void
}

; CHECK-LABEL: function 'at_least_one_lane'
define amdgpu_kernel void @at_least_one_lane() "amdgpu-flat-work-group-size"="1,256" {
  ; CHECK: DIVERGENT: %x =
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  ret void
}

; CHECK-LABEL: function 'one_row'
define amdgpu_kernel void @one_row() !reqd_work_group_size !{i32 128, i32 1, i32 1} {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  ; WAVE64: DIVERGENT: %half =
  ; WAVE32: {{^ *}}%half =
  %half = lshr i32 %x, 5
  ; CHECK: DIVERGENT: %by_the_id =
  %by_the_id = lshr i32 64, %x
  %scaled = mul i32 %x, 64
  ; CHECK: DIVERGENT: %unscaled =
  %unscaled = lshr i32 %scaled, 6
  ret void
}

; The second wave has x = 32..47 and then 0..15.
; CHECK-LABEL: function 'ragged_layers'
define amdgpu_kernel void @ragged_layers() "target-cpu"="gfx1030" !reqd_work_group_size !{i32 48, i32 1, i32 4} {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  ; CHECK: DIVERGENT: %wave =
  %wave = lshr i32 %x, 5
  ret void
}

; CHECK-LABEL: function 'own_processor_wins'
define amdgpu_kernel void @own_processor_wins() "target-cpu"="gfx900" !reqd_work_group_size !{i32 64, i32 1, i32 1} {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  ; CHECK: DIVERGENT: %half =
  %half = lshr i32 %x, 5
  ret void
}
