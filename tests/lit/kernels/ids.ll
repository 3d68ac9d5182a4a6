; What the launch says of values that are computed from a thread's id.
; RUN: mirtool inspect %s --mcpu gfx90a --workgroup-size 256 | FileCheck %s --check-prefixes=CHECK,ROW
; RUN: mirtool inspect %s --mcpu gfx90a --workgroup-size 96,2 | FileCheck %s --check-prefixes=CHECK,ODD
; RUN: mirtool inspect %s --mcpu gfx90a | FileCheck %s --check-prefixes=CHECK,ANY
; RUN: %exits 2 mirtool inspect %s --workgroup-size 0

target triple = "amdgcn-amd-amdhsa"

; ROW:      per wave {{ *}}br i1 %wave,
; ODD:      DIVERGENT {{ *}}br i1 %wave,
; ANY:      per wave? {{ *}}br i1 %wave,
; CHECK:    DIVERGENT {{ *}}br i1 %shifted,
; ROW:      uniform {{ *}}br i1 %row,
; ODD:      DIVERGENT {{ *}}br i1 %row,
; CHECK:    uniform {{ *}}br i1 %cancels,
; A signed quotient rounds toward 0, so a negative base splits a wave.
; CHECK:    DIVERGENT {{ *}}br i1 %signed,
; ROW:      per wave {{ *}}br i1 %unsigned,
define amdgpu_kernel void @branches(i32 %n) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %w = udiv i32 %x, 64
  %wave = icmp eq i32 %w, %n
  br i1 %wave, label %a, label %end
a:
  %x1 = add i32 %x, 1
  %w1 = udiv i32 %x1, 64
  %shifted = icmp eq i32 %w1, %n
  br i1 %shifted, label %b, label %end
b:
  %row = icmp eq i32 %y, %n
  br i1 %row, label %c, label %end
c:
  %sum = add i32 %x, %n
  %back = sub i32 %sum, %x
  %cancels = icmp eq i32 %back, 3
  br i1 %cancels, label %d, label %end
d:
  %base = mul i32 %n, 64
  %i = add i32 %base, %x
  %q = sdiv i32 %i, 64
  %signed = icmp eq i32 %q, 0
  br i1 %signed, label %e, label %end
e:
  %u = lshr i32 %i, 6
  %unsigned = icmp eq i32 %u, 0
  br i1 %unsigned, label %f, label %end
f:
  br label %end
end:
  ret void
}

; ROW-LABEL: {{^}}strides
; ROW:       load 4 B/lane, coalesced {{ *}}%next = load
; ROW-NEXT:  load 4*n B/lane, strided {{ *}}%column = load
; ROW-NEXT:  load broadcast {{ *}}%one = load
; ROW-NEXT:  load scattered {{ *}}%gather = load
; ROW-NEXT:  load coalesced {{ *}}%swapped = load
; ROW-NEXT:  load scattered {{ *}}%doubled = load
; All threads make four turns, but leave a loop up to %n at different times.
; ROW-NEXT:  uniform loop {{ *}}br i1 %more,
; ROW-NEXT:  load 4 B/lane, coalesced {{ *}}%inside = load
; ROW-NEXT:  DIVERGENT loop
; ROW-NEXT:  load scattered {{ *}}%after = load
define amdgpu_kernel void @strides(ptr addrspace(1) %p, i32 %n) {
entry:
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ %x, %entry ], [ %i.next, %loop ]
  %d = phi i32 [ %x, %entry ], [ %d.next, %loop ]
  %a = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %next = load i32, ptr addrspace(1) %a
  %far = mul i32 %i, %n
  %b = getelementptr i32, ptr addrspace(1) %p, i32 %far
  %column = load i32, ptr addrspace(1) %b
  %one = load i32, ptr addrspace(1) %p
  %c = getelementptr i32, ptr addrspace(1) %p, i32 %next
  %gather = load i32, ptr addrspace(1) %c
  %other = xor i32 %x, 1
  %e = getelementptr i32, ptr addrspace(1) %p, i32 %other
  %swapped = load i32, ptr addrspace(1) %e
  %f = getelementptr i32, ptr addrspace(1) %p, i32 %d
  %doubled = load i32, ptr addrspace(1) %f
  %d.next = shl i32 %d, 1
  %i.next = add i32 %i, 256
  %more = icmp slt i32 %i.next, 1024
  br i1 %more, label %loop, label %second
second:
  %j = phi i32 [ %x, %loop ], [ %j.next, %second ]
  %g = getelementptr i32, ptr addrspace(1) %p, i32 %j
  %inside = load i32, ptr addrspace(1) %g
  %j.next = add i32 %j, 256
  %again = icmp slt i32 %j.next, %n
  br i1 %again, label %second, label %end
end:
  %after = load i32, ptr addrspace(1) %g
  ret void
}
