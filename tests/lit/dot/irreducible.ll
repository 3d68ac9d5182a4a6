; Both entries of an irreducible cycle are marked. Lanes take different ones, so it is assumed divergent.
; RUN: mirtool uniformity --format dot %s | FileCheck %s

; CHECK:      b0 [label="entry\ndivergent branch"
; CHECK:      label="irreducible cycle, depth 1\nassumed divergent" {{.*}} style="rounded,filled,dashed"]
; CHECK-NEXT: b1 [label="left\ncycle entry" peripheries=2]
; CHECK-NEXT: b2 [label="right\ncycle header" peripheries=2]
; CHECK-NEXT: }
target triple = "amdgcn-amd-amdhsa"

define amdgpu_ps void @two_entries(i1 %side) {
entry:
  br i1 %side, label %left, label %right
left:
  br label %right
right:
  br label %left
}
