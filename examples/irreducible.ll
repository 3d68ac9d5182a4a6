; Odd lanes enter the cycle at %left and even lanes at %right.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @irreducible(i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %lane to i1
  br i1 %odd, label %left, label %right
left:
  %l = phi i32 [ 0, %entry ], [ %step, %spin ]
  br label %right
right:
  %r = phi i32 [ 0, %entry ], [ %l, %left ]
  br label %spin
spin:
  %k = phi i32 [ %r, %right ], [ %step, %spin ]
  %step = add i32 %k, 1
  %way = urem i32 %step, %n
  switch i32 %way, label %spin [
    i32 0, label %exit
    i32 1, label %left
  ]
exit:
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
