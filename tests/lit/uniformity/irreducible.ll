; In a cycle that is assumed divergent, all is divergent but what is always uniform.
; RUN: mirtool uniformity -mtriple=amdgcn %s | FileCheck %s

; CHECK-LABEL: function 'divergent_entry'
define void @divergent_entry(i1 %side, i32 %count) {
; CHECK:      CYCLES ASSUMED DIVERGENT:
; CHECK-NEXT:   depth=1: entries(east west){{$}}
top:
  br i1 %side, label %west, label %east
west:
  ; CHECK: DIVERGENT: %constant =
  %constant = add i32 1, 2
  ; CHECK: {{^ *}}br label %east
  br label %east
east:
  ; CHECK: DIVERGENT: %pass =
  %pass = phi i32 [ 0, %top ], [ %constant, %west ]
  ; CHECK: {{^ *}}%votes =
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %side)
  ; CHECK: DIVERGENT: %low =
  %low = trunc i64 %votes to i32
  %stop = icmp eq i32 %pass, %count
  br i1 %stop, label %out, label %west
out:
  ; LLVM 22 ignores the exits of such a cycle, and calls this uniform.
  ; CHECK: DIVERGENT: %late =
  %late = add i64 %votes, 0
  ret void
}

; CHECK-LABEL: function 'uniform_entry'
define void @uniform_entry(i1 inreg %side, i1 %own) {
; CHECK-NOT: ASSUMED
top:
  br i1 %side, label %west, label %east
west:
  ; CHECK: {{^ *}}%constant =
  %constant = add i32 1, 2
  br i1 %own, label %detour, label %meet
detour:
  br label %meet
meet:
  br label %east
east:
  br i1 %side, label %out, label %west
out:
  ret void
}

; The join is an entry, so which lanes meet there depends on which entry is the header.
; CHECK-LABEL: function 'join_at_an_entry'
define void @join_at_an_entry(i1 inreg %side, i1 %own) {
; CHECK: CYCLES ASSUMED DIVERGENT:
top:
  br i1 %side, label %west, label %east
west:
  ; CHECK: DIVERGENT: %constant =
  %constant = add i32 1, 2
  br i1 %own, label %detour, label %east
detour:
  br label %east
east:
  br label %west
}
