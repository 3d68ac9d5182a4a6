; Text from LLVM 3: typed pointers, untyped loads, labels in comments and calls that carry debug info.
; RUN: mirtool uniformity --mtriple amdgcn %s | FileCheck %s
; RUN: mirtool uniformity --mtriple amdgcn --format llvm %s | FileCheck --check-prefix=LLVM %s
; LLVM-NOT: llvm.dbg
; LLVM: ret void

define amdgpu_kernel void @old(i32 addrspace(1)* %global, i32* byval %flat, void (i8*, ...)* %callback) {
  ; CHECK: {{^ *}}%1 =
  %1 = getelementptr inbounds i32 addrspace(1)* %global, i64 add (i64 1, i64 2)
  ; CHECK: {{^ *}}%2 =
  %2 = load i32 addrspace(1)* %1, align 4
  ; CHECK: DIVERGENT: %3 =
  %3 = load i32* %flat
  call void @llvm.dbg.value(metadata !{i32 %3}, i64 0, metadata !7), !dbg !9
  br i1 icmp eq (i32 1, i32 2), label %4, label %body

; <label>:4                                       ; preds = %0
; CHECK: BLOCK 4
  ; CHECK: DIVERGENT: call void 
  call void (i8*, ...)* %callback(i8* bitcast (void ()* @old to i8*))
  br label %body

body:
  ret void
}
