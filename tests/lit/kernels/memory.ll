; Variables in memory, pointers and calls, as at -O0. Each switch shows the verdict on one value.
; RUN: mirtool inspect %s --workgroup-size 128 | FileCheck %s
; RUN: mirtool inspect %s --format json --function spaces | FileCheck %s --check-prefix=JSON

target triple = "nvptx64-nvidia-cuda"
%pair = type { i32, i32, ptr }
@tile = addrspace(3) global [128 x i32] poison
declare void @elsewhere(ptr)

define internal void @set(ptr %p, i32 %v) {
  store i32 %v, ptr %p
  ret void
}
define internal ptr @second(ptr %p) {
  %q = getelementptr %pair, ptr %p, i32 0, i32 1
  ret ptr %q
}
define internal i32 @both(ptr %p, ptr %q, i32 %v) {
  store i32 0, ptr %q
  store i32 %v, ptr %p
  %r = load i32, ptr %q
  ret i32 %r
}

; CHECK-LABEL: {{^}}down
; Its own verdict is the worst over its callers.
; CHECK-NEXT:  DIVERGENT {{ *}}br i1 %done,
define internal i32 @down(i32 %v, i32 %w) {
  %done = icmp eq i32 %v, 0
  br i1 %done, label %stop, label %again
stop:
  ret i32 7
again:
  %less = sub i32 %v, 1
  %r = call i32 @down(i32 %w, i32 %less)
  ret i32 %r
}

; CHECK-LABEL: {{^}}variables
; CHECK-NEXT:  uniform {{ *}}switch i32 %field,
; CHECK-NEXT:  DIVERGENT {{ *}}switch i32 %neighbour,
; CHECK-NEXT:  uniform {{ *}}switch i32 %overwritten,
; CHECK-NEXT:  DIVERGENT {{ *}}switch i32 %copied,
; CHECK-NEXT:  divergent? {{ *}}switch i32 %escaped,
; CHECK-NEXT:  divergent? {{ *}}switch i32 %aliased,
; CHECK-NEXT:  DIVERGENT {{ *}}switch i32 %element,
; CHECK-NEXT:  uniform {{ *}}switch i32 %same,
; CHECK-NEXT:  DIVERGENT {{ *}}switch i32 %swapped,
; CHECK-NEXT:  DIVERGENT {{ *}}br i1 %first,
; CHECK-NEXT:  DIVERGENT {{ *}}switch i32 %joined,
define ptx_kernel void @variables(i32 %n) {
  %s = alloca %pair
  %t = alloca %pair
  %lost = alloca i32
  %twice = alloca i32
  %array = alloca [4 x i32]
  %flag = alloca i32
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  call void @set(ptr %s, i32 %n)
  %s1 = call ptr @second(ptr %s)
  call void @set(ptr %s1, i32 %id)
  %field = load i32, ptr %s
  %neighbour = load i32, ptr %s1
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %s, i64 16, i1 false)
  store i32 1, ptr %s1
  %overwritten = load i32, ptr %s1
  %t1 = getelementptr %pair, ptr %t, i32 0, i32 1
  %copied = load i32, ptr %t1
  call void @elsewhere(ptr %lost)
  store i32 1, ptr %lost
  %escaped = load i32, ptr %lost
  %aliased = call i32 @both(ptr %twice, ptr %twice, i32 %id)
  store [4 x i32] zeroinitializer, ptr %array
  %slot = getelementptr [4 x i32], ptr %array, i32 0, i32 %id
  store i32 1, ptr %slot
  %element = load i32, ptr %array
  %same = call i32 @down(i32 %n, i32 %n)
  %swapped = call i32 @down(i32 %n, i32 %id)
  store i32 0, ptr %flag
  switch i32 %field, label %a [ i32 0, label %trap ]
a:
  switch i32 %neighbour, label %b [ i32 0, label %trap ]
b:
  switch i32 %overwritten, label %c [ i32 0, label %trap ]
c:
  switch i32 %copied, label %d [ i32 0, label %trap ]
d:
  switch i32 %escaped, label %e [ i32 0, label %trap ]
e:
  switch i32 %aliased, label %f [ i32 0, label %trap ]
f:
  switch i32 %element, label %g [ i32 0, label %trap ]
g:
  switch i32 %same, label %h [ i32 0, label %trap ]
h:
  switch i32 %swapped, label %i [ i32 0, label %trap ]
i:
  %first = icmp eq i32 %id, 0
  br i1 %first, label %some, label %all
some:
  call void @set(ptr %flag, i32 1)
  br label %all
all:
  %joined = load i32, ptr %flag
  switch i32 %joined, label %end [ i32 0, label %trap ]
end:
  ret void
trap:
  unreachable
}

; CHECK-LABEL: {{^}}spaces
; CHECK:       uniform {{ *}}switch i32 %global,
; CHECK-NEXT:  uniform {{ *}}switch i32 %shared,
; CHECK-NEXT:  divergent? {{ *}}switch i32 %volatile,
; JSON:      %p = load{{[^}]*}}"space": "private"
; JSON-SAME: %global = load{{[^}]*}}"space": "global", "size": 4, "stride": 0
; JSON-SAME: %shared = load{{[^}]*}}"space": "shared"
define ptx_kernel void @spaces(ptr byval(%pair) %arguments) {
  %at = getelementptr %pair, ptr %arguments, i32 0, i32 2
  %p = load ptr, ptr %at
  %global = load i32, ptr %p
  %shared = load i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  %volatile = load volatile i32, ptr %p
  switch i32 %global, label %a [ i32 0, label %end ]
a:
  switch i32 %shared, label %b [ i32 0, label %end ]
b:
  switch i32 %volatile, label %c [ i32 0, label %end ]
c:
  br label %end
end:
  ret void
}
