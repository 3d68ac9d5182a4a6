; Lanes that leave a cycle in different iterations. LLVM 22 gets the first three functions wrong.
; RUN: mirtool uniformity -mtriple=amdgcn %s | FileCheck %s

; Lanes take the two exits in different iterations, although one of the two branches is uniform.
; CHECK-LABEL: function 'two_exits_one_phi'
define void @two_exits_one_phi(i32 %key, i32 inreg %size) {
top:
  br label %test
test:
  ; CHECK: {{^ *}}%at =
  %at = phi i32 [ 0, %top ], [ %on, %look ]
  %end = icmp eq i32 %at, %size
  br i1 %end, label %out, label %look
look:
  %on = add i32 %at, 1
  %got = icmp eq i32 %at, %key
  br i1 %got, label %out, label %test
out:
  ; CHECK: DIVERGENT: %how =
  %how = phi i8 [ 10, %test ], [ 20, %look ]
  ; CHECK: {{^ *}}%either_way =
  %either_way = phi i8 [ 7, %test ], [ 7, %look ]
  ret void
}

; The exit's own branch is uniform, but a divergent one decides who gets to it.
; CHECK-LABEL: function 'guarded_exit'
define void @guarded_exit(i32 %first, i32 inreg %least) {
top:
  br label %gate
gate:
  ; CHECK: {{^ *}}%turn =
  %turn = phi i32 [ 0, %top ], [ %later, %again ]
  %ready = icmp uge i32 %turn, %first
  br i1 %ready, label %try, label %again
try:
  %enough = icmp uge i32 %turn, %least
  ; CHECK: {{^ *}}br i1 %enough,
  br i1 %enough, label %out, label %again
again:
  %later = add i32 %turn, 1
  br label %gate
out:
  ; CHECK: DIVERGENT: %last =
  %last = mul i32 %turn, 3
  ret void
}

; The exit leaves two cycles and lands in the header of a third.
; CHECK-LABEL: function 'into_another_cycle'
define void @into_another_cycle(i32 %key, i1 inreg %stay) {
top:
  br label %rows
rows:
  %row = phi i32 [ 0, %top ], [ %below, %step ]
  %below = add i32 %row, 1
  br label %columns
columns:
  %got = icmp eq i32 %row, %key
  br i1 %got, label %idle, label %step
step:
  br i1 %stay, label %columns, label %rows
idle:
  br i1 %stay, label %idle, label %out
out:
  ; CHECK: DIVERGENT: %where =
  %where = shl i32 %row, 1
  ret void
}

; Only what the inner cycle defines is divergent after it, and only outside it.
; CHECK-LABEL: function 'inner_only'
define void @inner_only(i32 %count, i32 inreg %size) {
; CHECK:      CYCLES WITH DIVERGENT EXIT:
; CHECK-NEXT:   depth=2: entries(inner){{$}}
; CHECK:      Value : %j1 = add i32 %j, 1
; CHECK-NEXT: Used by : %after = add i32 %j1, 0
; CHECK-NEXT: Outside cycle :depth=2: entries(inner){{$}}
top:
  br label %outer
outer:
  ; CHECK: {{^ *}}%i =
  %i = phi i32 [ 0, %top ], [ %i1, %latch ]
  br label %inner
inner:
  ; CHECK: {{^ *}}%j =
  %j = phi i32 [ 0, %outer ], [ %j1, %inner ]
  ; CHECK: {{^ *}}%j1 =
  %j1 = add i32 %j, 1
  %go = icmp ult i32 %j1, %count
  br i1 %go, label %inner, label %latch
latch:
  ; CHECK: DIVERGENT: %after =
  %after = add i32 %j1, 0
  ; CHECK: {{^ *}}%first =
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %j)
  ; CHECK: {{^ *}}%i1 =
  %i1 = add i32 %i, 1
  %more = icmp ult i32 %i1, %size
  br i1 %more, label %outer, label %out
out:
  ; CHECK: {{^ *}}%total =
  %total = add i32 %i1, 0
  ret void
}
