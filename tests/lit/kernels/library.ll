; Library functions and Triton's inline assembly. Each switch shows the verdict on one value.
; RUN: mirtool inspect %s --workgroup-size 128 | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; CHECK:      load broadcast {{ *}}%loaded = call i32 asm
; CHECK-NEXT: barrier ok {{ *}}call void asm
; CHECK-NEXT: barrier ok {{ *}}%reduced =
; CHECK-NEXT: warp sync ok {{ *}}%vote =
; CHECK-NEXT: warp sync ok {{ *}}%broadcast =
; CHECK-NEXT: warp sync ok {{ *}}%halves =
; CHECK-NEXT: uniform {{ *}}switch i32 %loaded,
; CHECK-NEXT: uniform {{ *}}switch i32 %math,
; CHECK-NEXT: uniform {{ *}}switch i32 %reduced,
; CHECK-NEXT: per wave {{ *}}switch i32 %vote,
; CHECK-NEXT: per wave {{ *}}switch i32 %broadcast,
; CHECK-NEXT: DIVERGENT {{ *}}switch i32 %halves,
; CHECK-NEXT: DIVERGENT {{ *}}switch i32 %own,
; CHECK-NEXT: divergent? {{ *}}switch i32 %clock,
; CHECK-NEXT: divergent? {{ *}}switch i32 %foreign,
define ptx_kernel void @k(ptr addrspace(1) %p) {
  %id = call i32 @_Z12get_local_idj(i32 0)
  %block = call i32 asm "mov.u32 $0, %ctaid.x;", "=r"()
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %block
  %loaded = call i32 asm sideeffect "mov.u32 $0, 0x0;\0A\09@$2 ld.global.b32 { $0 }, [ $1 + 0 ];", "=r,l,b"(ptr addrspace(1) %q, i1 true)
  call void asm sideeffect "bar.sync 0;", ""()
  %math = call i32 @__nv_popc(i32 %block)
  %reduced = call i32 @__ockl_wgred_or_i32(i32 %id)
  %odd = trunc i32 %id to i1
  %vote = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %odd)
  %broadcast = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %id, i32 0, i32 31)
  %halves = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %id, i32 0, i32 4127)
  %own = call i32 @_Z3maxii(i32 %block, i32 1)
  %clock = call i32 asm "mov.u32 $0, %clock;", "=r"()
  %foreign = call i32 @foreign(i32 %block)
  switch i32 %loaded, label %a [ i32 0, label %end ]
a:
  switch i32 %math, label %b [ i32 0, label %end ]
b:
  switch i32 %reduced, label %c [ i32 0, label %end ]
c:
  switch i32 %vote, label %d [ i32 0, label %end ]
d:
  switch i32 %broadcast, label %e [ i32 0, label %end ]
e:
  switch i32 %halves, label %f [ i32 0, label %end ]
f:
  switch i32 %own, label %g [ i32 0, label %end ]
g:
  switch i32 %clock, label %h [ i32 0, label %end ]
h:
  switch i32 %foreign, label %i [ i32 0, label %end ]
i:
  br label %end
end:
  ret void
}

; The author's own function, though OpenCL has one of that name.
define i32 @_Z3maxii(i32 %x, i32 %y) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %id
}
