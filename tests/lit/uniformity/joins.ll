; A phi is divergent where lanes that parted at a divergent branch come together by different edges.
; RUN: mirtool uniformity -mtriple=amdgcn %s | FileCheck %s

; CHECK-LABEL: function 'diamond'
define void @diamond(i1 %own, i1 inreg %shared, i32 inreg %x) {
top:
  ; CHECK: DIVERGENT: br i1 %own,
  br i1 %own, label %yes, label %meet
yes:
  ; CHECK: {{^ *}}br i1 %shared,
  br i1 %shared, label %deeper, label %inner
deeper:
  br label %inner
inner:
  ; CHECK: {{^ *}}%by_uniform =
  %by_uniform = phi i32 [ 1, %yes ], [ 2, %deeper ]
  br label %meet
meet:
  ; CHECK: DIVERGENT: %differs =
  %differs = phi i32 [ 1, %top ], [ 2, %inner ]
  ; CHECK: {{^ *}}%same =
  %same = phi i32 [ %x, %top ], [ %x, %inner ]
  ; CHECK: {{^ *}}%or_undefined =
  %or_undefined = phi i32 [ poison, %top ], [ %by_uniform, %inner ]
  ; CHECK: DIVERGENT: %floats =
  %floats = phi float [ 1.0, %top ], [ 2.0, %inner ]
  ; CHECK: DIVERGENT: %vectors =
  %vectors = phi <2 x i8> [ <i8 1, i8 2>, %top ], [ <i8 1, i8 3>, %inner ]
  ret void
}

; Lanes that take different back edges meet in the header.
; CHECK-LABEL: function 'two_latches'
define void @two_latches(i1 %own, i32 inreg %x) {
top:
  br label %head
head:
  ; CHECK: DIVERGENT: %by_latch =
  %by_latch = phi i32 [ 0, %top ], [ 1, %head ], [ 2, %other ]
  ; CHECK: {{^ *}}%kept =
  %kept = phi i32 [ %x, %top ], [ %kept, %head ], [ %kept, %other ]
  br i1 %own, label %head, label %other
other:
  br label %head
}

; Two cases with one target part no lanes.
; CHECK-LABEL: function 'one_target'
define void @one_target(i32 %own, i1 inreg %shared) {
top:
  br i1 %shared, label %choose, label %meet
choose:
  ; CHECK: DIVERGENT: switch i32 %own,
  switch i32 %own, label %meet [ i32 1, label %meet ]
meet:
  ; CHECK: {{^ *}}%which =
  %which = phi i32 [ 0, %top ], [ 1, %choose ], [ 1, %choose ]
  ret void
}
