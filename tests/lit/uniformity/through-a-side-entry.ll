; One way from the branch enters an irreducible cycle at its second entry, and leaves it from the header.
; The cycle is not assumed divergent, as all lanes that enter it do so together, but the join is real.
; RUN: mirtool uniformity -mtriple=amdgcn %s | FileCheck %s

; CHECK-LABEL: function 'side_entry'
define void @side_entry(i1 %own, i1 inreg %shared) {
top:
  br i1 %shared, label %part, label %header
part:
  br i1 %own, label %side, label %direct
side:
  br label %header
header:
  br i1 %shared, label %after, label %side
direct:
  br label %meet
after:
  br label %meet
meet:
  ; CHECK: DIVERGENT: %way =
  %way = phi i32 [ 1, %direct ], [ 2, %after ]
  br i1 %shared, label %end, label %other_end
end:
  ret void
other_end:
  ret void
}
