; Cycles nest as clusters, and each mark is a word, so none rests on colour alone.
; Only the inner cycle has a divergent exit: its lanes meet again before the outer latch.
; RUN: mirtool uniformity --format dot %s | FileCheck %s
; RUN: mirtool cycles --format dot %s | FileCheck %s --check-prefix=CYCLES

; CHECK:      digraph cfg {
; CHECK-NEXT: graph [{{.*}} label=nest {{.*}}]
; CHECK:      b0 [label=entry]
; CHECK-NEXT: b4 [label=done]
; CHECK-NEXT: subgraph cluster_b1 {
; CHECK-NEXT: graph [{{.*}} label="cycle, depth 1" {{.*}}]
; CHECK-NEXT: b1 [label="outer\ncycle header" peripheries=2]
; CHECK-NEXT: b3 [label=latch]
; CHECK-NEXT: subgraph cluster_b2 {
; CHECK-NEXT: graph [{{.*}} label="cycle, depth 2\nhas a divergent exit" {{.*}}]
; CHECK-NEXT: b2 [label="inner\ncycle header\ndivergent branch" {{.*}}]
; CHECK-NEXT: }
; CHECK-NEXT: }
; CHECK-NEXT: b0 -> b1{{$}}
; CHECK-NEXT: b1 -> b2{{$}}
; CHECK-NEXT: b2 -> b3 [label=" divergent\n exit" {{.*}} style="dashed,bold"]
; CHECK-NEXT: b2 -> b2{{$}}
; CHECK-NEXT: b3 -> b1{{$}}
; CHECK-NEXT: b3 -> b4{{$}}
; CHECK-NEXT: }

; CYCLES:      label="cycle, depth 2"
; CYCLES-NEXT: b2 [label="inner\ncycle header" peripheries=2]
; CYCLES:      b2 -> b3{{$}}
target triple = "amdgcn-amd-amdhsa"

define amdgpu_ps void @nest(i32 %lane, i1 inreg %again) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %i = phi i32 [ 0, %outer ], [ %next, %inner ]
  %next = add i32 %i, 1
  %stop = icmp uge i32 %next, %lane
  br i1 %stop, label %latch, label %inner
latch:
  br i1 %again, label %outer, label %done
done:
  ret void
}
