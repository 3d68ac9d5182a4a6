; The newest LLVM's float literals, block comments, and other spellings that opt takes.
; RUN: mirtool uniformity --mtriple amdgcn %s | FileCheck %s
; CHECK: DIVERGENT: %"\61" = fadd float %x, f0x40490FDB
; CHECK: DIVERGENT: %b = fmul float %a, +qnan
; CHECK: DIVERGENT: %c = phi float [ -nan(0x1), %0 ], [ +inf, %other ]
declare void @g() define float @literals(float %x, i1 %own) { %"\61" = fadd float %x, f0x40490FDB
  %b = fmul float %a, +qnan /* not a number */
  br i1 %own, label %meet, label %other
other:
  br label %meet
meet:
  %c = phi float [ -nan(0x1), %0 ], [ +inf, %other ]
  ret float %c
}
