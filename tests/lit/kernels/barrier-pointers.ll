; A call through a pointer may reach any function whose address is taken.
; RUN: %exits 1 mirtool lint %s | FileCheck %s
; CHECK: in indirect: some threads of a work-group may miss this barrier (suspected)

target triple = "nvptx64-nvidia-cuda"
@handler = global ptr @sync

define internal void @sync() {
  call void @llvm.nvvm.barrier0()
  ret void
}
define ptx_kernel void @indirect() {
  %callee = load ptr, ptr @handler
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %odd = trunc i32 %id to i1
  br i1 %odd, label %yes, label %end
yes:
  call void %callee()
  br label %end
end:
  ret void
}
