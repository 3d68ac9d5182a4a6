; A helper gets the worst of each verdict over the launches that it runs under.
; RUN: mirtool inspect %s --function either | FileCheck %s
; CHECK-COUNT-2: barrier MISSED
; RUN: mirtool inspect %s --workgroup-size 128 2>&1 >/dev/null | FileCheck %s --check-prefix=OTHER
; OTHER: note: --workgroup-size overrides the 256x1x1 that this kernel requires
; RUN: %exits 1 mirtool inspect %s --baseline %examples/tiles.ll 2>&1 | FileCheck %s --check-prefix=LACKS
; LACKS: has no copied, so only its barriers were checked
; RUN: mirtool lint %s --mtriple x86_64 2>&1 | FileCheck %s --check-prefix=CPU
; CPU: this is not code for a GPU
; RUN: mirtool inspect %s --function copied | FileCheck %s --check-prefix=COPIED
; COPIED: DIVERGENT

target triple = "spirv64"
@__spirv_BuiltInLocalInvocationId = external addrspace(1) constant <3 x i64>

define internal void @either(i1 %first, i1 %second) {
  br i1 %first, label %a, label %middle
a:
  call void @_Z7barrierj(i32 1)
  br label %middle
middle:
  br i1 %second, label %b, label %end
b:
  call void @_Z7barrierj(i32 1)
  br label %end
end:
  ret void
}
define spir_kernel void @small() !reqd_work_group_size !0 {
  %id = call i64 @_Z12get_local_idj(i32 0)
  %c = trunc i64 %id to i1
  call void @either(i1 %c, i1 true)
  ret void
}
define spir_kernel void @large() !reqd_work_group_size !1 {
  %id = call i64 @_Z12get_local_idj(i32 0)
  %c = trunc i64 %id to i1
  call void @either(i1 true, i1 %c)
  ret void
}

; A copy of a built-in variable is as divergent as that.
define spir_kernel void @copied() {
  %ids = alloca <3 x i64>
  call void @llvm.memcpy.p0.p1.i64(ptr %ids, ptr addrspace(1) @__spirv_BuiltInLocalInvocationId, i64 24, i1 false)
  %id = load i64, ptr %ids
  %c = trunc i64 %id to i1
  br i1 %c, label %yes, label %no
yes:
  br label %no
no:
  ret void
}
!0 = !{i32 128, i32 1, i32 1}
!1 = !{i32 256, i32 1, i32 1}
