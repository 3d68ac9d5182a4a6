; Names stay text: no port after a colon, no HTML label, no escape sequence and no entity.
; RUN: mirtool cycles --format dot %s | FileCheck %s

; CHECK:      label="<b>"
; CHECK:      b0 [label="\"a:n\""]
; CHECK-NEXT: b1 [label="\"\\22]\\5C\""]
; CHECK-NEXT: b2 [label="\"<script>&amp;lt;\""]
; CHECK-NEXT: b0 -> b1
; CHECK-NEXT: b1 -> b2
define void @"<b>"() {
"a:n":
  br label %"\22]\5C"
"\22]\5C":
  br label %"<script>&lt;"
"<script>&lt;":
  ret void
}
