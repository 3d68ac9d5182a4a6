; RUN: mirtool uniformity -mtriple=amdgcn < %s 2>&1 \
; RUN:   | FileCheck %s --check-prefixes=BOTH,AMD
; RUN: mirtool uniformity -mtriple nvptx64 %s | FileCheck -check-prefix BOTH -check-prefix=PTX %s
; RUN: opt -S %s | FileCheck %s --check-prefix=OPT

; This comment stays.
; OPT: define void @same
; BOTH: an old check
define void @same() {
  ret void
}

define i32 @differs(i32 inreg %n) {
  ret i32 %n ; AMD: another old check
}
