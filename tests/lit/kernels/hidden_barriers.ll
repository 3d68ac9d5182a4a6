; Barriers that some threads miss, though no branch in plain sight says so.
; RUN: mirtool inspect %s --workgroup-size 256 | grep '  (\|barrier [oMm]\|warp sync' | FileCheck %s
; RUN: mirtool inspect %s --function by_row | FileCheck %s --check-prefix=ROWS
; RUN: %exits 1 mirtool lint %s --function by_row | FileCheck %s --check-prefix=SIZE
; RUN: mirtool lint %s --function below_size

target triple = "nvptx64-nvidia-cuda"
declare i32 @step()

define internal void @serve() noreturn {
  br label %loop
loop:
  call void @llvm.nvvm.barrier0()
  br label %loop
}
; What never returns need not be a trap.
; CHECK-LABEL: {{^}}never_returns
; CHECK-NEXT:  barrier MISSED
define ptx_kernel void @never_returns(i32 %n) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %c = icmp ult i32 %id, %n
  br i1 %c, label %yes, label %no
yes:
  call void @serve()
  unreachable
no:
  ret void
}

; CHECK-LABEL: {{^}}reports_and_traps
; CHECK-NEXT:  barrier ok
define ptx_kernel void @reports_and_traps() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %c = trunc i32 %id to i1
  br i1 %c, label %yes, label %no
yes:
  call void @llvm.nvvm.barrier0()
  call void @llvm.trap()
  unreachable
no:
  ret void
}

define internal void @leave_if(i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  call void @llvm.nvvm.exit()
  unreachable
no:
  ret void
}
; CHECK-LABEL: {{^}}exit_in_callee
; CHECK-NEXT:  barrier ok
; CHECK-NEXT:  barrier missed? {{.*}} of leave_if
; CHECK-NEXT:  barrier missed? {{.*}} of leave_if
define ptx_kernel void @exit_in_callee() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %c = trunc i32 %id to i1
  call void @llvm.nvvm.barrier0()
  call void @leave_if(i1 %c)
  call void @llvm.nvvm.barrier0()
  br label %next
next:
  call void @llvm.nvvm.barrier0()
  ret void
}

; A thread's own result is no flag that reports a trap.
; CHECK-LABEL: {{^}}exit_after_result
; CHECK-NEXT:  barrier MISSED
define ptx_kernel void @exit_after_result(ptr %out) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %c = trunc i32 %id to i1
  br i1 %c, label %yes, label %no
yes:
  %own = getelementptr i32, ptr %out, i32 %id
  store i32 0, ptr %own
  call void @llvm.nvvm.exit()
  unreachable
no:
  call void @llvm.nvvm.barrier0()
  ret void
}

; CHECK-LABEL: {{^}}with_barrier
; CHECK-NEXT:  barrier missed?
define internal void @with_barrier() {
  call void @llvm.nvvm.barrier0()
  ret void
}
define internal void @idle() {
  ret void
}
; CHECK-LABEL: {{^}}by_operand
; CHECK-NEXT:  barrier missed? {{.*}}call void %callee() <- an operand
; CHECK-NEXT:  barrier missed? {{.*}}@$0 bar.sync
; CHECK-NEXT:  barrier ok {{.*}}@$0 bar.sync
; CHECK-NEXT:  barrier missed? {{.*}}(i32 %warp)
; CHECK-NEXT:  barrier ok {{.*}}(i32 %n)
define ptx_kernel void @by_operand(i32 %n, i1 %same) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %c = trunc i32 %id to i1
  %callee = select i1 %c, ptr @with_barrier, ptr @idle
  call void %callee()
  call void asm sideeffect "@$0 bar.sync 0;", "b"(i1 %c)
  call void asm sideeffect "@$0 bar.sync 0;", "b"(i1 %same)
  %warp = lshr i32 %id, 5
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 %warp)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 %n)
  ret void
}

; CHECK-LABEL: {{^}}other_spellings
; CHECK-NEXT:  barrier MISSED {{.*}}cluster.wait
; CHECK-NEXT:  barrier MISSED {{.*}}bar.red
; CHECK-NEXT:  barrier MISSED {{.*}}st.shared
; CHECK-NEXT:  barrier MISSED {{.*}}ControlBarrier
; CHECK-NEXT:  warp sync MISSED {{.*}}ControlBarrier
; CHECK-NEXT:  warp sync missed? {{.*}}%before
; CHECK-NEXT:  warp sync ok {{.*}}%inside
define ptx_kernel void @other_spellings(i32 %n) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %c = trunc i32 %id to i1
  %before = call i32 @llvm.nvvm.activemask()
  br i1 %c, label %yes, label %no
yes:
  call void @llvm.nvvm.barrier.cluster.wait.aligned()
  call void asm sideeffect "{ .reg .pred p; setp.ne.u32 p, 1, 0; bar.red.or.pred p, 0, p; }", ""()
  call void asm sideeffect "st.shared.b32 [$0], 0; bar.sync 0;", "r"(i32 %n)
  call void @_Z22__spirv_ControlBarrieriii(i32 2, i32 2, i32 272)
  call void @_Z22__spirv_ControlBarrieriii(i32 3, i32 3, i32 272)
  call void @llvm.nvvm.bar.warp.sync(i32 %before)
  %inside = call i32 @llvm.nvvm.activemask()
  call void @llvm.nvvm.bar.warp.sync(i32 %inside)
  br label %no
no:
  ret void
}

define internal i32 @get_group_id(i32 %axis) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %id
}
; Each of these differs between threads for some `%n`.
; CHECK-LABEL: {{^}}not_uniform
; CHECK-COUNT-5: barrier {{MISSED|missed\?}}
define ptx_kernel void @not_uniform(i32 %n) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %array = alloca [2 x [2 x i32]]
  store [2 x [2 x i32]] zeroinitializer, ptr %array
  %last = getelementptr [2 x [2 x i32]], ptr %array, i32 0, i32 1, i32 1
  store i32 %id, ptr %last
  %past_row = getelementptr [2 x [2 x i32]], ptr %array, i32 0, i32 0, i32 %n
  %a = load i32, ptr %past_row
  %sum = add i32 %id, %n
  %masked = and i32 %sum, 2147483647
  %b = sub i32 %sum, %masked
  %wide_sum = zext i32 %sum to i64
  %wide_id = zext i32 %id to i64
  %wrapped = sub i64 %wide_sum, %wide_id
  %high = lshr i64 %wrapped, 32
  %c = trunc i64 %high to i32
  %d = call i32 @step()
  %e = call i32 @get_group_id(i32 0)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 %a)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 %b)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 %c)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 %d)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 %e)
  ret void
}

; CHECK-LABEL: {{^}}below_size
; CHECK-NEXT:  barrier ok
define ptx_kernel void @below_size() {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %c = icmp ult i32 %id, %size
  br i1 %c, label %yes, label %no
yes:
  call void @llvm.nvvm.barrier0()
  br label %no
no:
  ret void
}

; With rows of 16, a warp has two.
; ROWS: store broadcast?
; ROWS: warp sync missed?
; SIZE: note: the size of the work-group is not known
define ptx_kernel void @by_row(ptr %out) {
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %own = getelementptr i32, ptr %out, i32 %y
  store i32 0, ptr %own
  %c = icmp eq i32 %y, 0
  br i1 %c, label %yes, label %no
yes:
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  br label %no
no:
  ret void
}
