; With globally addressable scratch, a flat pointer to private memory holds the lane number.
; -mattr comes after the function's own features, and the last setting counts.
; RUN: mirtool uniformity %s | FileCheck %s --check-prefix=OFF
; RUN: mirtool uniformity -mattr=+globally-addressable-scratch %s | FileCheck %s --check-prefix=ON
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @cast(ptr addrspace(5) %private) "target-features"="-globally-addressable-scratch" {
  ; OFF: ALL VALUES UNIFORM
  ; ON: DIVERGENT: %flat =
  %flat = addrspacecast ptr addrspace(5) %private to ptr
  ; ON: DIVERGENT: %not_null =
  %not_null = call ptr @llvm.amdgcn.addrspacecast.nonnull.p0.p5(ptr addrspace(5) %private)
  ret void
}
