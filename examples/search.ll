; Each lane looks for its own number among the first %n. Lanes that find it get 1, the others 0.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @search(i32 %n, ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %probe ]
  %more = icmp ult i32 %i, %n
  br i1 %more, label %probe, label %done
probe:
  %next = add i32 %i, 1
  %hit = icmp eq i32 %i, %lane
  br i1 %hit, label %done, label %loop
done:
  %found = phi i32 [ 0, %loop ], [ 1, %probe ]
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %found, ptr addrspace(1) %slot
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
