; Two versions of LLVM IR are compared by what they mean.
; RUN: sed 's/mul i32 %%v, 2/shl i32 %%v, 1/' %s | mirtool verify %s - | FileCheck %s --check-prefix=PASS
; An undefined value may become any other, but not the other way round.
; RUN: sed 's/undef, %%entry/5, %%entry/' %s > %t.ll
; RUN: mirtool verify %s %t.ll | FileCheck %s --check-prefix=PASS
; PASS: passed: f: no difference in 32 runs
; RUN: %exits 1 mirtool verify %t.ll %s | FileCheck %s --check-prefix=UNDEF
; UNDEF: it returns {{.*}}, not 5

; RUN: sed 's/= fadd/= fmul/' %s | %exits 1 mirtool verify %s - | FileCheck %s --check-prefix=FLOAT
; FLOAT: store float %g
; RUN: sed '/^  store/d' %s | %exits 1 mirtool verify %s - | FileCheck %s --check-prefix=LOST
; LOST:      in BEFORE: {{.*}} store float %g, {{.*}} (it stores 0x{{[0-9a-f]+}} to %p)
; LOST-NEXT: in AFTER: nothing

; RUN: sed 's/define i32 @f/define i32 @count/' %s | %exits 3 mirtool verify - %S/temporal.mir | FileCheck %s --check-prefix=MIXED
; MIXED: AFTER cannot be given the same inputs: its MIR comes without its LLVM IR
target triple = "amdgcn-amd-amdhsa"

define i32 @f(ptr addrspace(1) %p, i1 %c) {
entry:
  br i1 %c, label %then, label %end
then:
  %v = load i32, ptr addrspace(1) %p
  %twice = mul i32 %v, 2
  %f = bitcast i32 %v to float
  %g = fadd float %f, 1.0
  store float %g, ptr addrspace(1) %p
  br label %end
end:
  %r = phi i32 [ undef, %entry ], [ %twice, %then ]
  ret i32 %r
}
