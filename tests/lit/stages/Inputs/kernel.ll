; Each lane halves its own number until that is small, and stores how often it did, times %scale.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @halve(ptr addrspace(1) %data, float %scale) #0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %first = load i32, ptr addrspace(1) %slot
  br label %loop
loop:
  %left = phi i32 [ %first, %entry ], [ %half, %loop ]
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %half = lshr i32 %left, 1
  %next = add i32 %count, 1
  %more = icmp ugt i32 %half, 2
  br i1 %more, label %loop, label %done
done:
  %times = uitofp i32 %next to float
  %result = fmul float %times, %scale
  store float %result, ptr addrspace(1) %slot
  ret void
}

attributes #0 = { "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-queue-ptr" }
