; Comments and line breaks may stand between any two tokens.
; RUN: mirtool uniformity %s | FileCheck %s
/* An older version:
target triple = "aarch64"
define void @gone() { ret void }
*/
target triple = "amdgcn" ; not /* a comment

; CHECK-NOT: gone
define void @wrapped(i32 %own, float inreg %f, /* } */ target("outer", target("inner", target("core", i8), 1), 2) inreg %t) {
  ; CHECK: DIVERGENT: %a = mul nuw nsw i32 %own, 2
  %a = mul
    nuw
    nsw i32 %own, 2 /** twice **/
  ; CHECK-NEXT: DIVERGENT: %b = icmp ult i32 %a, 9
  %b
    =
    icmp
    ult i32 %a, 9
  ; CHECK-NEXT: {{^ *}}%c = tail call fast float @llvm.fabs.f32(float -0x1.8p-3) nounwind
  %c = tail
    call
    fast float @llvm.fabs.f32(float -0x1.8p-3)
    nounwind
  ; CHECK-NEXT: DIVERGENT: %d = atomicrmw add ptr addrspace(1) null, i32 1 seq_cst
  %d = atomicrmw
    add ptr addrspace(1)
    null, i32 1
    seq_cst
  ret void
}
