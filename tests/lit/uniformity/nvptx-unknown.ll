; A name is not uniform for looking like one that is.
; RUN: mirtool uniformity %s | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @kernel(i32 %n) {
  ; CHECK: {{^ *}}%warps =
  %warps = call i32 @llvm.nvvm.read.ptx.sreg.nwarpid()
  ; PTX lets this one change while a thread runs.
  ; CHECK: DIVERGENT: %warp =
  %warp = call i32 @llvm.nvvm.read.ptx.sreg.warpid()
  ; CHECK: DIVERGENT: %longer_name =
  %longer_name = call i32 @llvm.nvvm.address.of.lane(i32 %n)
  ; CHECK: DIVERGENT: %future =
  %future = call i32 @llvm.not.invented.yet(i32 %n)
  ret void
}
