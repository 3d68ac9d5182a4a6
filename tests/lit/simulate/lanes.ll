; Lanes that part at a switch meet again, and the lane intrinsics see only those that run together.
; RUN: mirtool simulate %s --function f --arg n=10 --lanes 4 | FileCheck %s
; CHECK:      inputs: %n=10
; CHECK:      entry 1111 goes to end odd end odd switch
; CHECK-NEXT: odd .1.1 %first . 1 . 1 %first = call
; CHECK-NEXT: odd .1.1 %who . 10 . 10 %who = call
; CHECK:      end 1111 %r poison 11 poison 11 %r = phi

; Of a whole wave, one lane of each path is shown, and the first and the last.
; RUN: mirtool simulate %s --function f | FileCheck %s --check-prefix=WAVE
; WAVE: f: 64 lanes
; WAVE: value lane 0 lane 1 lane 2 lane 63 instruction
; WAVE: note: only 4 lanes are shown

; RUN: mirtool simulate %s --function unknown --lanes 1 --arg x=2 | FileCheck %s --check-prefix=MARKS
; MARKS:      %made {{[0-9]+}}~ %made = call
; MARKS-NEXT: %more {{[0-9]+}}~ %more = add
; MARKS-NEXT: %none 0 %none = and
; MARKS-NEXT: %rough 0.5~ %rough = call

; RUN: %exits 2 mirtool simulate %s --function f --arg n=1,2 2>&1 | FileCheck %s --check-prefix=UNIFORM
; UNIFORM: error: n is the same in every lane, so it takes one number
; RUN: %exits 2 mirtool simulate %s --function f --arg n=0x100000000 2>&1 | FileCheck %s --check-prefix=WIDE
; WIDE: error: 4294967296 does not fit the 32 bits of n
; RUN: %exits 2 mirtool simulate %s --function f --hardware 2>&1 | FileCheck %s --check-prefix=IR
; IR: error: --hardware needs MIR
; RUN: %exits 2 mirtool simulate %s --function g 2>&1 | FileCheck %s --check-prefix=JUMP
; JUMP: lanes.ll:{{[0-9]+}}:3: error: cannot run this instruction: it changes which lanes run what
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @f(i32 %n) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  switch i32 %tid, label %end [ i32 1, label %odd
                                i32 3, label %odd ]
odd:
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %tid)
  %who = call i32 @llvm.amdgcn.ballot.i32(i1 true)
  %sum = add i32 %first, %n
  br label %end
end:
  %r = phi i32 [ poison, %entry ], [ %sum, %odd ]
  ret void
}

define void @g(ptr %to) {
  indirectbr ptr %to, [label %end]
end:
  ret void
}

define void @unknown(i32 %x) {
  %made = call i32 @elsewhere(i32 %x)
  %more = add i32 %made, 1
  %none = and i32 %more, 0
  %rough = call float @llvm.amdgcn.rcp.f32(float 2.0)
  ret void
}
