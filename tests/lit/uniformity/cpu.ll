; RUN: mirtool uniformity %s 2>%t | FileCheck %s
; RUN: FileCheck --check-prefix=NOTE %s < %t
; NOTE: note: all values are uniform: x86_64-linux-gnu is not a GPU target
target triple = "x86_64-linux-gnu"

; CHECK-LABEL: function 'host'
define i32 @host(ptr %p) {
; CHECK-NEXT: ALL VALUES UNIFORM
  %old = atomicrmw add ptr %p, i32 1 seq_cst
  ret i32 %old
}
