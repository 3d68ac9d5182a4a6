; RUN: %exits 1 mirtool lint %s --workgroup-size 128 | grep ': in ' | FileCheck %s
; RUN: %exits 1 mirtool lint %s --workgroup-size 128 | grep -c ': in ' | grep -x 9
; In a group of one wave, that wave is everybody.
; RUN: mirtool lint %s --workgroup-size 32 --function by_wave
; With no size given, a warp is taken to be a part of a row.
; RUN: mirtool lint %s --function first_warp
; RUN: mirtool explain %s --line 37 | FileCheck %s --check-prefix=REACH

target triple = "nvptx64-nvidia-cuda"
declare i1 @foreign()

define internal void @sync_if(i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  call void @llvm.nvvm.barrier0()
  br label %no
no:
  ret void
}
; CHECK: in sync_if: some threads of a work-group miss this barrier (certain)
define ptx_kernel void @by_argument() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %c = trunc i32 %id to i1
  call void @sync_if(i1 %c)
  ret void
}

; The barrier comes before the branch, and is missed in the next turn.
; CHECK: in next_turn: some threads of a work-group miss this barrier (certain)
; REACH:     the call on line 37 is reached by only some threads of a wave
; REACH-NOT: uniform
define ptx_kernel void @next_turn(i32 %n) {
entry:
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  call void @llvm.nvvm.barrier0()
  %c = icmp eq i32 %id, %n
  br i1 %c, label %loop, label %end
end:
  call void @llvm.nvvm.barrier0()
  ret void
}

define internal void @sync() {
  call void @llvm.nvvm.barrier0()
  ret void
}
; CHECK: in by_wave: some waves of a work-group miss this barrier (certain)
define ptx_kernel void @by_wave(i32 %n) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %id, i32 0, i32 31)
  %c = icmp eq i32 %first, %n
  br i1 %c, label %yes, label %no
yes:
  call void @sync()
  br label %no
no:
  ret void
}

; CHECK: in suspected: some threads of a work-group may miss this barrier (suspected)
define ptx_kernel void @suspected() {
  %c = call i1 @foreign()
  br i1 %c, label %yes, label %no
yes:
  call void @sync()
  br label %no
no:
  ret void
}

; Neither a trap nor a branch in a loop that never ends keeps anybody from a barrier.
define ptx_kernel void @traps(ptr %flag) {
entry:
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  switch i32 %id, label %loop [ i32 1, label %trap i32 2, label %report ]
trap:
  call void @llvm.trap()
  unreachable
report:
  store i32 1, ptr %flag
  call void asm sideeffect "exit;", ""()
  unreachable
loop:
  switch i32 %id, label %latch [ i32 0, label %work ]
work:
  br label %latch
latch:
  call void @sync()
  br label %loop
}

; CHECK: in exits: some threads of a work-group miss this barrier (certain)
define ptx_kernel void @exits() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  switch i32 %id, label %rest [ i32 1, label %exit ]
exit:
  call void asm sideeffect "exit;", ""()
  unreachable
rest:
  call void @sync()
  ret void
}

; The hardware lets waves meet at different barriers.
; CHECK: in staggered: some waves of a work-group may miss this barrier (suspected)
; CHECK: in staggered: some waves of a work-group may miss this barrier (suspected)
define ptx_kernel void @staggered() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %low = icmp ult i32 %id, 64
  br i1 %low, label %early, label %middle
early:
  call void @llvm.nvvm.barrier0()
  br label %middle
middle:
  br i1 %low, label %end, label %late
late:
  call void @llvm.nvvm.barrier0()
  br label %end
end:
  ret void
}

define internal void @shuffle(i32 %mask) {
  %v = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 %mask, i32 1, i32 1, i32 31)
  ret void
}
; Of four masks, one names the lanes that are there, and one is computed.
; CHECK: in masks: lanes that this shfl.sync.down.i32 waits for miss it (certain)
; CHECK: in masks: lanes that this shfl.sync.down.i32 waits for miss it (certain)
define ptx_kernel void @masks() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %lane = and i32 %id, 31
  %low = icmp ult i32 %lane, 16
  %there = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %low)
  br i1 %low, label %yes, label %no
yes:
  call void @shuffle(i32 -1)
  call void @shuffle(i32 65535)
  %v = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 131071, i32 1, i32 1, i32 31)
  call void @shuffle(i32 %there)
  br label %no
no:
  ret void
}

define ptx_kernel void @first_warp() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %low = icmp ult i32 %id, 32
  br i1 %low, label %yes, label %no
yes:
  call void @shuffle(i32 -1)
  br label %no
no:
  ret void
}
