; A barrier counts wherever it hides: in a loop that only a trap ends, behind a taken address, or among many masks.
; RUN: not mirtool lint --workgroup-size 64 %s | FileCheck %s
; RUN: mirtool inspect %s | FileCheck %s --check-prefix=TAKEN

; CHECK: in serve: some threads of a work-group miss this barrier (certain)
; CHECK: in first_warp: some waves of a work-group miss this barrier (certain)

; TAKEN:      {{^}}hooked
; TAKEN-NEXT: divergent? br i1 %c
; TAKEN-NEXT: barrier missed?
; TAKEN:      {{^}}unhooked
; TAKEN-NEXT: uniform br i1 %c
; TAKEN-NEXT: barrier ok

target triple = "nvptx64-nvidia-cuda"

@hook = addrspace(1) global ptr @hooked

define internal void @sync() {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define ptx_kernel void @serve(ptr addrspace(1) %p) {
entry:
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %few = icmp ult i32 %id, 5
  br i1 %few, label %loop, label %done
loop:
  call void @sync()
  %order = load volatile i32, ptr addrspace(1) %p
  %bad = icmp eq i32 %order, -1
  br i1 %bad, label %trap, label %loop
trap:
  call void @llvm.trap()
  unreachable
done:
  ret void
}

define internal void @hooked(i1 %c) {
entry:
  br i1 %c, label %then, label %done
then:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %done
done:
  ret void
}

define internal void @unhooked(i1 %c) {
entry:
  br i1 %c, label %then, label %done
then:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %done
done:
  ret void
}

define ptx_kernel void @both(i1 %c) {
  call void @hooked(i1 %c)
  call void @unhooked(i1 %c)
  ret void
}

define internal void @masks() {
  call void @llvm.nvvm.bar.warp.sync(i32 3)
  call void @llvm.nvvm.bar.warp.sync(i32 5)
  call void @llvm.nvvm.bar.warp.sync(i32 7)
  call void @llvm.nvvm.bar.warp.sync(i32 9)
  call void @llvm.nvvm.bar.warp.sync(i32 11)
  call void @llvm.nvvm.bar.warp.sync(i32 13)
  call void @llvm.nvvm.bar.warp.sync(i32 15)
  call void @llvm.nvvm.bar.warp.sync(i32 17)
  call void @llvm.nvvm.bar.warp.sync(i32 19)
  call void @llvm.nvvm.bar.warp.sync(i32 21)
  call void @llvm.nvvm.bar.warp.sync(i32 23)
  call void @llvm.nvvm.bar.warp.sync(i32 25)
  call void @llvm.nvvm.bar.warp.sync(i32 27)
  call void @llvm.nvvm.bar.warp.sync(i32 29)
  call void @llvm.nvvm.bar.warp.sync(i32 31)
  call void @llvm.nvvm.bar.warp.sync(i32 33)
  call void @llvm.nvvm.bar.warp.sync(i32 35)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define ptx_kernel void @first_warp() {
entry:
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = icmp ult i32 %id, 32
  br i1 %first, label %then, label %done
then:
  call void @masks()
  br label %done
done:
  ret void
}
