; Ways to miss a barrier or a shuffle that take more than one branch or one call to see.
; RUN: %exits 1 mirtool lint %s --workgroup-size 80 | grep ': in ' > %t
; RUN: FileCheck %s < %t
; RUN: grep -c ': in ' %t | grep -x 8
; RUN: mirtool explain %s --line 12 --workgroup-size 80 | FileCheck %s --check-prefix=REACH

target triple = "nvptx64-nvidia-cuda"

; Its own function has no branch, so who reaches it is up to the callers.
; REACH: is reached by only some threads of a wave
define internal void @sync() {
  call void @llvm.nvvm.barrier0()
  ret void
}

; The threads that spin forever never come.
; CHECK: in endless: some threads of a work-group miss this barrier (certain)
define ptx_kernel void @endless() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %odd = trunc i32 %id to i1
  br i1 %odd, label %spin, label %rest
spin:
  br label %spin
rest:
  call void @sync()
  ret void
}

; The branch on %low comes first, but the one on %odd parts more threads.
; CHECK: in worst: some threads of a work-group miss this barrier (certain)
define ptx_kernel void @worst() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %low = icmp ult i32 %id, 32
  %odd = trunc i32 %id to i1
  br i1 %low, label %inner, label %end
inner:
  br i1 %odd, label %yes, label %end
yes:
  call void @llvm.nvvm.barrier0()
  br label %end
end:
  ret void
}

; The lanes of a wave have met again, but the other waves are still away.
; CHECK: in after_inner: some waves of a work-group miss this barrier (certain)
define ptx_kernel void @after_inner() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %low = icmp ult i32 %id, 32
  %odd = trunc i32 %id to i1
  br i1 %low, label %inner, label %end
inner:
  br i1 %odd, label %yes, label %no
yes:
  br label %met
no:
  br label %met
met:
  call void @llvm.nvvm.barrier0()
  br label %end
end:
  ret void
}

; @pong has a barrier only by way of its own caller.
define internal void @ping(i1 %again) {
  call void @llvm.nvvm.barrier0()
  br i1 %again, label %yes, label %end
yes:
  call void @pong()
  br label %end
end:
  ret void
}
define internal void @pong() {
  call void @ping(i1 false)
  ret void
}
; CHECK: in recursive: some threads of a work-group miss this barrier (certain)
define ptx_kernel void @recursive() {
  call void @ping(i1 true)
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %odd = trunc i32 %id to i1
  br i1 %odd, label %yes, label %end
yes:
  call void @pong()
  br label %end
end:
  ret void
}

; A mask that names only some lanes is right if just those come. The last warp has only 16.
define ptx_kernel void @named_lanes() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %lane = and i32 %id, 31
  %high = icmp uge i32 %lane, 24
  br i1 %high, label %end, label %low
low:
  %v = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 16777215, i32 1, i32 1, i32 31)
  br label %end
end:
  ret void
}

; Which lanes come is up to %n.
; CHECK: in some_lanes: {{.*}} (suspected)
define ptx_kernel void @some_lanes(i32 %n) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %low = icmp ult i32 %id, %n
  br i1 %low, label %yes, label %end
yes:
  %v = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 65535, i32 1, i32 1, i32 31)
  br label %end
end:
  ret void
}

; Shuffles may leave all lanes with the same, as a butterfly does.
; CHECK: in shuffled: some threads of a work-group may miss this barrier (suspected)
define ptx_kernel void @shuffled() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %id, i32 1, i32 31)
  %odd = trunc i32 %other to i1
  br i1 %odd, label %yes, label %end
yes:
  call void @llvm.nvvm.barrier0()
  br label %end
end:
  ret void
}

; Of two branches, the one that surely parts threads is to blame, whichever comes first.
; CHECK: in sure_inside: some threads of a work-group miss this barrier (certain)
define ptx_kernel void @sure_inside() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %id, i32 1, i32 31)
  %maybe = trunc i32 %other to i1
  %square = mul i32 %id, %id
  %digit = urem i32 %square, 10
  %surely = icmp eq i32 %digit, 1
  br i1 %maybe, label %inner, label %end
inner:
  br i1 %surely, label %yes, label %end
yes:
  call void @llvm.nvvm.barrier0()
  br label %end
end:
  ret void
}
; CHECK: in sure_outside: some threads of a work-group miss this barrier (certain)
define ptx_kernel void @sure_outside() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %id, i32 1, i32 31)
  %maybe = trunc i32 %other to i1
  %square = mul i32 %id, %id
  %digit = urem i32 %square, 10
  %surely = icmp eq i32 %digit, 1
  br i1 %surely, label %inner, label %end
inner:
  br i1 %maybe, label %yes, label %end
yes:
  call void @llvm.nvvm.barrier0()
  br label %end
end:
  ret void
}
