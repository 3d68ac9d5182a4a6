; The search takes the last successor first, which makes %right the header. Dead code is no entry.
; RUN: mirtool cycles %examples/irreducible.ll %s | FileCheck %s
; CHECK:      ==> {{.*}}irreducible.ll <==
; CHECK-NEXT: CycleInfo for function: irreducible
; CHECK-NEXT: {{^ *}}depth=1: entries(right left) spin{{$}}
; CHECK-NEXT: {{^ *}}depth=2: entries(spin){{$}}
; CHECK-NEXT: ==> {{.*}}order.ll <==
; CHECK-NEXT: CycleInfo for function: dead_predecessor
; CHECK-NEXT: depth=1: entries(head) tail{{$}}
; CHECK-NOT: depth
define void @dead_predecessor() {
top:
  br label %head
head:
  br label %tail
tail:
  br label %head
dead:
  br i1 poison, label %tail, label %dead
}
