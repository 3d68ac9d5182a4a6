; AMDGPU's sources of divergence in LLVM IR.
; RUN: mirtool uniformity %s | FileCheck %s
target triple = "amdgcn-amd-amdhsa"

; CHECK-LABEL: function 'arguments'
define amdgpu_ps void @arguments(i32 inreg %scalar, i32 %vector, ptr byval(i32) %copied) {
; CHECK-NEXT: DIVERGENT ARGUMENTS:
; CHECK-NEXT:   DIVERGENT: i32 %vector
; CHECK-EMPTY:
  ret void
}

; CHECK-LABEL: function 'memory'
define amdgpu_kernel void @memory(ptr %flat, ptr addrspace(1) %global, ptr addrspace(3) %local, <2 x ptr> %many) {
  ; CHECK: {{^ *}}%slot =
  %slot = alloca i32, addrspace(5)
  ; CHECK: DIVERGENT: %private =
  %private = load i32, ptr addrspace(5) %slot
  ; CHECK: DIVERGENT: %unknown_space =
  %unknown_space = load i32, ptr addrspace(11) null
  ; CHECK: DIVERGENT: %generic =
  %generic = load i32, ptr %flat
  ; CHECK: {{^ *}}%shared =
  %shared = load i32, ptr addrspace(1) %global
  ; CHECK: {{^ *}}%volatile =
  %volatile = load volatile i32, ptr addrspace(3) %local
  ; CHECK: DIVERGENT: %ticket =
  %ticket = atomicrmw add ptr addrspace(1) %global, i32 1 monotonic
  ; CHECK: DIVERGENT: %swap =
  %swap = cmpxchg ptr addrspace(3) %local, i32 0, i32 1 monotonic monotonic
  ; CHECK: DIVERGENT: %masked =
  %masked = call <2 x i32> @llvm.masked.load.v2i32.p5(ptr addrspace(5) %slot, <2 x i1> splat (i1 true), <2 x i32> poison)
  ; CHECK: {{^ *}}%masked_global =
  %masked_global = call <2 x i32> @llvm.masked.load.v2i32.p1(ptr addrspace(1) %global, <2 x i1> splat (i1 true), <2 x i32> poison)
  ; CHECK: DIVERGENT: %gathered =
  %gathered = call <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr> %many, <2 x i1> splat (i1 true), <2 x i32> poison)
  ; CHECK: DIVERGENT: %clamped =
  %clamped = call i32 @llvm.amdgcn.raw.buffer.atomic.sub.clamp.u32.i32(i32 1, <4 x i32> poison, i32 0, i32 0, i32 0)
  ; CHECK: DIVERGENT: %listed =
  %listed = va_arg ptr %flat, i32
  ; CHECK: {{^ *}}%cast =
  %cast = addrspacecast ptr addrspace(5) %slot to ptr
  ; CHECK: DIVERGENT: store i32 %private,
  store i32 %private, ptr addrspace(1) %global
  ret void
}

; CHECK-LABEL: function 'calls'
define amdgpu_kernel void @calls(ptr %callee, i32 %n) {
  ; CHECK: DIVERGENT: %id =
  %id = call i32 @llvm.amdgcn.workitem.id.y()
  ; CHECK: {{^ *}}%group =
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  ; CHECK: DIVERGENT: %plain =
  %plain = call i32 @other(i32 %n)
  ; CHECK: DIVERGENT: %indirect =
  %indirect = call i32 %callee(i32 %n)
  ; CHECK: {{^ *}}%harmless =
  %harmless = call i32 @pure(i32 %n)
  ; CHECK: {{^ *}}%at_the_call =
  %at_the_call = call i32 @other(i32 %n) #1
  ; CHECK: DIVERGENT: %flows_through =
  %flows_through = call i32 @pure(i32 %id)
  ; CHECK: {{^ *}}%known =
  %known = call i32 @llvm.smax.i32(i32 %n, i32 3)
  ; CHECK: DIVERGENT: %future =
  %future = call i32 @llvm.amdgcn.not.invented.yet(i32 %n)
  ; CHECK: DIVERGENT: %longer_name =
  %longer_name = call float @llvm.amdgcn.cos.of.lane(float 1.0)
  ; CHECK: DIVERGENT: %pushed =
  %pushed = call i32 @llvm.amdgcn.ds.permute(i32 0, i32 %n)
  ; CHECK: {{^ *}}%frozen =
  %frozen = freeze i32 undef
  ; CHECK: {{^ *}}%frozen_argument =
  %frozen_argument = freeze i32 %n
  ; CHECK: {{^ *}}%scalar_register =
  %scalar_register = call i32 @llvm.read_register.i32(metadata !1)
  ; CHECK: DIVERGENT: %vector_register =
  %vector_register = call i32 @llvm.read_register.i32(metadata !2)
  ; CHECK: DIVERGENT: %one_bit =
  %one_bit = call i1 @llvm.read_register.i1(metadata !1)
  ; CHECK: DIVERGENT: %pair =
  %pair = call { i1, i64 } @llvm.amdgcn.if.i64(i1 true)
  ; CHECK: DIVERGENT: %flag =
  %flag = extractvalue { i1, i64 } %pair, 0
  ; CHECK: {{^ *}}%mask =
  %mask = extractvalue { i1, i64 } %pair, 1
  ; CHECK: {{^ *}}%unseen =
  %unseen = call i32 @llvm.amdgcn.set.inactive.i32(i32 %n, i32 0)
  ret void
}

; CHECK-LABEL: function 'whole_wave'
define amdgpu_kernel void @whole_wave(i32 %n) {
  ; CHECK: DIVERGENT: %padded =
  %padded = call i32 @llvm.amdgcn.set.inactive.i32(i32 %n, i32 0)
  %all = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %padded)
  ret void
}

; CHECK-LABEL: function 'assembly'
define void @assembly(i32 %own) {
top:
  ; CHECK: {{^ *}}%scalar =
  %scalar = call i32 asm "v_readfirstlane_b32 $0, $1", "=s,v"(i32 %own)
  ; CHECK: DIVERGENT: %vector =
  %vector = call i32 asm "v_mov_b32 $0, 100%", "=v"()
  ; CHECK: DIVERGENT: %bit =
  %bit = call i1 asm "", "=s"()
  ; CHECK: DIVERGENT: %both =
  %both = call { i32, i32, i1 } asm "", "={s4},=v,=s"()
  ; CHECK: {{^ *}}%first =
  %first = extractvalue { i32, i32, i1 } %both, 0
  ; CHECK: DIVERGENT: %second =
  %second = extractvalue { i32, i32, i1 } %both, 1
  ; CHECK: DIVERGENT: %third =
  %third = extractvalue { i32, i32, i1 } %both, 2
  ; CHECK: DIVERGENT: %jumped =
  %jumped = callbr i32 asm "", "=v,!i"() to label %on [label %off]
on:
  ; CHECK: DIVERGENT: %used =
  %used = xor i32 %jumped, 1
  ret void
off:
  ret void
}

; CHECK-LABEL: function 'rows_of_64'
define amdgpu_kernel void @rows_of_64() "target-cpu"="gfx1030" "target-features"="+wavefrontsize64" !reqd_work_group_size !{i32 64, i32 4, i32 2} {
  ; CHECK: DIVERGENT: %x =
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  ; CHECK: {{^ *}}%z =
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  ; CHECK: {{^ *}}%wave =
  %wave = lshr i32 %x, 6
  ; CHECK: DIVERGENT: %half =
  %half = lshr i32 %x, 5
  ; CHECK: {{^ *}}%start =
  %start = and i32 %x, -64
  ; CHECK: DIVERGENT: %lane =
  %lane = and i32 %x, 96
  ret void
}

; CHECK-LABEL: function 'ragged_rows'
define amdgpu_kernel void @ragged_rows() "target-cpu"="gfx1030" !reqd_work_group_size !0 {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  ; CHECK: DIVERGENT: %y =
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  ; CHECK: {{^ *}}%z =
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  ; CHECK: DIVERGENT: %wave =
  %wave = lshr i32 %x, 6
  ret void
}

; CHECK-LABEL: function 'lane_in_flat_address'
define amdgpu_kernel void @lane_in_flat_address(ptr addrspace(5) %private, ptr addrspace(3) %local) "target-cpu"="gfx1250" {
  ; CHECK: DIVERGENT: %from_private =
  %from_private = addrspacecast ptr addrspace(5) %private to ptr
  ; CHECK: {{^ *}}%from_local =
  %from_local = addrspacecast ptr addrspace(3) %local to ptr
  ret void
}

; CHECK-LABEL: function 'alone'
define amdgpu_kernel void @alone() #0 {
; CHECK-NEXT: ALL VALUES UNIFORM
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  ret void
}

declare i32 @other(i32)
declare i32 @pure(i32) #1

attributes #0 = { "amdgpu-flat-work-group-size"="1,1" }
attributes #1 = { nodivergencesource }
!0 = !{i32 48, i32 2, i32 1}
!1 = !{!"s7"}
!2 = !{!"v7"}
