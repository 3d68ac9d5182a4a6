; How far the assumption of divergence reaches.
; RUN: mirtool uniformity -mtriple=amdgcn %s | FileCheck %s

; Lanes part in west and meet in east. No header dominates east, so the outer cycle is assumed too.
; CHECK-LABEL: function 'nested'
define void @nested(i1 inreg %side, i1 %own) {
; CHECK:      CYCLES ASSUMED DIVERGENT:
; CHECK-NEXT:   depth=1: entries(outer
top:
  br i1 %side, label %west, label %outer
outer:
  ; CHECK: DIVERGENT: %constant =
  %constant = add i32 1, 2
  br i1 %side, label %west, label %east
west:
  br i1 %own, label %detour, label %east
detour:
  br label %east
east:
  br i1 %side, label %west, label %outer
}

; CHECK-LABEL: function 'value_of_a_terminator'
define void @value_of_a_terminator(i1 %own) {
top:
  br i1 %own, label %west, label %east
west:
  ; CHECK: DIVERGENT: %value =
  %value = callbr i32 asm "", "=s"() to label %east []
east:
  br label %west
}
