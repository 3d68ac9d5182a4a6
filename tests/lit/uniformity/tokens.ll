; A token from a loop keeps the lanes of different iterations apart until its last use.
; RUN: mirtool uniformity --mtriple amdgcn %s | FileCheck %s
; RUN: mirtool explain --mtriple amdgcn %s --function break_block %%count | FileCheck --check-prefix=WHY %s
; WHY: a token keeps the lanes that leave the cycle at again (line {{[0-9]+}}) apart
; WHY-SAME: so each group has its own %half

; CHECK-LABEL: 'break_block'
define i32 @break_block(i32 %own, i32 inreg %n) convergent {
top:
  %all = call token @llvm.experimental.convergence.entry()
  br label %again
again:
  %k = phi i32 [ 0, %top ], [ %k1, %again ]
  %round = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
  %k1 = add i32 %k, 1
  %stay = icmp ult i32 %k, %own
  br i1 %stay, label %again, label %out
out:
  ; CHECK: {{^ *}}%who =
  %who = call i32 @llvm.amdgcn.ballot.i32(i1 true) [ "convergencectrl"(token %round) ]
  ; CHECK-NEXT: {{^ *}}%half =
  %half = lshr i32 %who, 1
  ; CHECK-NEXT: {{^ *}}%unrelated =
  %unrelated = add i32 %n, 1
  ; CHECK-NEXT: {{^ *}}%last =
  %last = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %own) [ "convergencectrl"(token %round) ]
  ; CHECK-NEXT: DIVERGENT: %count =
  %count = add i32 %half, 1
  ; CHECK-NEXT: {{^ *}}%still =
  %still = add i32 %unrelated, 1
  ; CHECK-NEXT: {{^ *}}%everyone =
  %everyone = call i32 @llvm.amdgcn.ballot.i32(i1 true) [ "convergencectrl"(token %all) ]
  ; CHECK-NEXT: {{^ *}}%together =
  %together = add i32 %everyone, 1
  ret i32 %count
}

; Groups take a branch on their own value different ways, and a token taken in the region extends it.
; CHECK-LABEL: 'branch_in_region'
define i32 @branch_in_region(i32 %own) convergent {
top:
  br label %again
again:
  %k = phi i32 [ 0, %top ], [ %k1, %again ]
  %round = call token @llvm.experimental.convergence.anchor()
  %k1 = add i32 %k, 1
  %stay = icmp ult i32 %k, %own
  br i1 %stay, label %again, label %out
out:
  %inner = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %round) ]
  ; CHECK: {{^ *}}%first =
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %own) [ "convergencectrl"(token %inner) ]
  %low = icmp ult i32 %first, 4
  ; CHECK: DIVERGENT: br i1 %low
  br i1 %low, label %few, label %end
few:
  br label %end
end:
  ; CHECK: DIVERGENT: %which =
  %which = phi i32 [ 0, %out ], [ 1, %few ]
  ret i32 %which
}

; CHECK-LABEL: 'uniform_exit'
; CHECK-NEXT: ALL VALUES UNIFORM
define i32 @uniform_exit(i32 inreg %n) convergent {
top:
  br label %again
again:
  %k = phi i32 [ 0, %top ], [ %k1, %again ]
  %round = call token @llvm.experimental.convergence.anchor()
  %k1 = add i32 %k, 1
  %stay = icmp ult i32 %k, %n
  br i1 %stay, label %again, label %out
out:
  %who = call i32 @llvm.amdgcn.ballot.i32(i1 true) [ "convergencectrl"(token %round) ]
  %count = add i32 %who, 1
  ret i32 %count
}
