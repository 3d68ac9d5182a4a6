; As Compiler Explorer shows it.
; RUN: mirtool uniformity %s | FileCheck %s
; RUN: mirtool uniformity %s --format annotated | grep -c 'define.* @Tile::operator()(int) const(ptr' | grep -x 2
; RUN: %exits 1 mirtool lint %s --function sum | FileCheck %s --check-prefix=LINT
target triple = "amdgcn-amd-amdhsa"

$void ns::sum<4, float>(float*) = comdat any
@void ns::sum<4, float>(float*)::part = internal addrspace(3) global [4 x i32] undef
@vtable for Tile = constant [1 x ptr] [ptr @Tile::operator()(int) const]
@note = constant [14 x i8] c"@barrier(int)\00"

declare i64 @get_local_id(unsigned int)(i32)
declare void @barrier(unsigned int)(i32)

; CHECK: UniformityInfo for function 'plain':
define void @plain(i32 %a) { ; Tile::operator()(int)
  ret void
}

; CHECK: UniformityInfo for function 'operator/(A, A)':
define void @operator/(A, A)(i32 %a) { /* Tile::operator()(int) */
  ret void
}

; CHECK: UniformityInfo for function 'Tile::operator()(int) const':
define i32 @Tile::operator()(int) const(ptr %this, i32 %i) align 2 {
  ret i32 %i
}

; CHECK: UniformityInfo for function '(anonymous namespace)::idle() (.1)':
define internal void @(anonymous namespace)::idle() (.1)() addrspace(0) {
  ret void
}

; CHECK: UniformityInfo for function 'void ns::sum<4, float>(float*)':
; CHECK: {{^ +}}%same = load i32, ptr addrspace(3) @"void ns::sum<4, float>(float*)::part"
; CHECK: DIVERGENT: %own = call i32 @"Tile::operator()(int) const"(ptr null, i32 %same)
; LINT: in ns::sum<4, float>: some threads of a work-group miss this barrier (certain)
define amdgpu_kernel void @void ns::sum<4, float>(float*)(ptr addrspace(1) %p) comdat($void ns::sum<4, float>(float*)) {
  %same = load i32, ptr addrspace(3) @void ns::sum<4, float>(float*)::part, align 4
  %own = call i32 @Tile::operator()(int) const(ptr null, i32 %same)
  %id = call i64 @get_local_id(unsigned int)(i32 0)
  %first = icmp eq i64 %id, 0
  br i1 %first, label %wait, label %end
wait:
  call void @barrier(unsigned int)(i32 1)
  br label %end
end:
  ret void
}
