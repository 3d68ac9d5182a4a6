; Where threads are scheduled one by one, two of them may see a flag before and after another thread sets it.
; RUN: mirtool uniformity -mtriple=nvptx64 %s | FileCheck %s
; RUN: mirtool uniformity -mtriple=spirv64 %s | FileCheck %s
; RUN: mirtool uniformity -mtriple=nvptx64 -mcpu=sm_61 %s | FileCheck %s --check-prefix=LOCKSTEP
; RUN: mirtool uniformity -mtriple=amdgcn %s | FileCheck %s --check-prefix=LOCKSTEP
; LOCKSTEP: ALL VALUES UNIFORM
@flag = addrspace(1) global i32 0
define void @poll() {
  ; CHECK: {{^ *}}%plain =
  %plain = load i32, ptr addrspace(1) @flag
  ; CHECK-NEXT: DIVERGENT: %acquired =
  %acquired = load atomic i32, ptr addrspace(1) @flag acquire, align 4
  ; CHECK-NEXT: DIVERGENT: %fresh =
  %fresh = load volatile i32, ptr addrspace(1) @flag
  ret void
}
