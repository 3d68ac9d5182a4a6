; RUN: mirtool explain %s %end | FileCheck %s
; RUN: mirtool explain %s --line 35 --full | FileCheck --check-prefix=FULL %s
; RUN: mirtool explain %s top | FileCheck --check-prefix=BRANCH %s
; RUN: mirtool explain %s %n | FileCheck --check-prefix=UNIFORM %s
; RUN: mirtool explain %s never --witness | FileCheck --check-prefix=CAUTIOUS %s
; RUN: mirtool explain %s picked --witness | FileCheck --check-prefix=WITNESS %s
; RUN: %exits 2 mirtool explain %s pickd 2>&1 | FileCheck --check-prefix=TYPO %s
; RUN: mirtool uniformity --summary %s | FileCheck --check-prefix=SUMMARY %s
; FULL: %end is divergent
; FULL: %c = add
; BRANCH: the branch in top is divergent
; UNIFORM: every lane of a kernel gets the same arguments
; CAUTIOUS: found no two converged lanes that differ
; WITNESS: witness: lane {{[0-9]+}} has %picked = {{[12]}}, but lane
; TYPO: hint: did you mean %picked
; SUMMARY: 9 89% 1 of 1 0 0 chain
; SUMMARY: 1 {{.*}}chain.ll:22: %id = call
; SUMMARY-NEXT: at kernel.py:30 (chain)

define amdgpu_kernel void @chain(i32 %n) {
top:
  %id = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !1
  %never = and i32 %id, 0
  %odd = trunc i32 %id to i1
  br i1 %odd, label %side, label %meet
side:
  br label %meet
meet:
  %picked = phi i32 [ 1, %top ], [ 2, %side ]
  %a = add i32 %picked, 1
  %b = add i32 %a, 1
  %c = add i32 %b, 1
  ; The next line is 35.

  %end = add i32 %c, %n
  ret void
}
; CHECK:      %end is divergent in chain
; CHECK-NEXT: 35 | %end = add i32 %c, %n
; CHECK-NEXT:    |   it reads %c, which is divergent
; CHECK-NEXT: ... | 2 more steps of plain data flow
; CHECK-NEXT: 30 | %a = add
; CHECK:      29 | %picked = phi
; CHECK-NEXT:    |   lanes that part at the branch in top (line 25) meet here
; CHECK-DAG:     |     top -> meet
; CHECK-DAG:     |     top -> side -> meet
; CHECK:      22 | %id = call
; CHECK-NEXT:    |   at lanes.py:7 (lane_id), inlined at kernel.py:30 (chain)
; CHECK-NEXT:    |   source: each lane has its own work-item id

!1 = !DILocation(line: 7, column: 3, scope: !2, inlinedAt: !5)
!2 = distinct !DILexicalBlock(scope: !3, file: !4, line: 6)
!3 = distinct !DISubprogram(name: "lane_id", scope: !4, file: !4, line: 5)
!4 = !DIFile(filename: "lanes.py", directory: "src")
!5 = !DILocation(line: 30, scope: !6)
!6 = distinct !DISubprogram(name: "chain", file: !7)
!7 = !DIFile(filename: "kernel.py", directory: "src")
