; Each lane searches a table for its own key, so lanes leave the loop in different iterations.
; %i is uniform inside the loop, and divergent where it is read after it.
;
;   mirtool report examples/report-demo.ll -o report.html
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @search(ptr addrspace(1) %table, i32 %size) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %probe

probe:
  %i = phi i32 [ 0, %entry ], [ %next, %advance ]
  %slot = getelementptr i32, ptr addrspace(1) %table, i32 %i
  %key = load i32, ptr addrspace(1) %slot
  %hit = icmp eq i32 %key, %lane
  br i1 %hit, label %found, label %advance

advance:
  %next = add i32 %i, 1
  br label %probe

found:
  %left = sub i32 %size, %i
  %late = icmp ult i32 %left, 8
  br i1 %late, label %promote, label %done

promote:
  store i32 %lane, ptr addrspace(1) %table
  br label %done

done:
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
