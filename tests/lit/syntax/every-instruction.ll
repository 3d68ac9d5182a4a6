; Each instruction and terminator passes its operand's divergence on.
; RUN: mirtool uniformity --mtriple amdgcn %s | FileCheck %s
%pair = type { i32, [2 x <4 x half>] }
@table = constant [2 x i8] c"%;"

define void @values(i32 %a, float %f, <2 x i32> %v, %pair %s, ptr addrspace(1) %p) {
  ; CHECK: DIVERGENT: %"a b" =
  %"a b" = add nuw nsw i32 %a, ptrtoint (ptr getelementptr inbounds ([2 x i8], ptr @table, i64 0, i64 1) to i32)
; CHECK: DIVERGENT: %0 = fneg fast float %f
  %0 = fneg fast float %f
  ; CHECK: DIVERGENT: %compared =
  %compared = fcmp nnan true float %f, 0x7FF0000000000000
  ; CHECK: DIVERGENT: %signed =
  %signed = icmp samesign slt i32 %"a b", -1
  ; CHECK: DIVERGENT: %wide =
  %wide = zext nneg i32 %"a" to i64
  ; CHECK: DIVERGENT: %chosen =
  %chosen = select i1 false, <2 x i32> %v, <2 x i32> <i32 1, i32 poison>
  ; CHECK: DIVERGENT: %element =
  %element = extractelement <2 x i32> zeroinitializer, i32 %a
  ; CHECK: DIVERGENT: %shuffled =
  %shuffled = shufflevector <2 x i32> %v, <2 x i32> undef, <2 x i32> splat (i32 0)
  ; CHECK: DIVERGENT: %field =
  %field = extractvalue %pair %s, 1, 0
  ; CHECK: DIVERGENT: %built =
  %built = insertvalue <{ i8, i32 }> <{ i8 1, i32 2 }>, i32 %a, 1
  ; CHECK: DIVERGENT: %address =
  %address = getelementptr inbounds nuw %pair, ptr addrspace(1) null, i32 %a, i32 0
  ; CHECK: DIVERGENT: %loaded =
  %loaded = load atomic volatile i32, ptr addrspace(1) %p syncscope("agent") acquire, align 4, !vendor.kind !{!"x"}
  ; CHECK: DIVERGENT: %slots =
  %slots = alloca inalloca i8, i32 %a, align 16, addrspace(5)
  ; CHECK: DIVERGENT: %bundled =
  %bundled = tail call fastcc noundef range(i32 0, 9) i32 @llvm.abs.i32(i32 unheard_of(3) 1, i1 true) nounwind "k"="v" [ "tag"(i32 %a) ]
  ; CHECK: {{^ *}}%described =
  %described = call i32 @llvm.abs.i32(metadata i32 %a, metadata !DIExpression(DW_OP_deref))
    #dbg_value(i32 %a, !1, !DIExpression(), !2)
  ; CHECK: {{^ *}}fence syncscope
  fence syncscope("one-as") seq_cst
  ret void
}

; CHECK-LABEL: function 'terminators'
define void @terminators(i32, ptr) personality ptr null {
; The arguments are %0 and %1, the entry is %2, the sum %3 and the next block %4.
; CHECK: BLOCK 2
; CHECK: DIVERGENT: add i32 %0, 1
; CHECK: DIVERGENT: switch i32 %3, label %4 [ i32 0, label %"the end" ]
  add i32 %0, 1
  switch i32 %3, label %4 [
    ; A comment between the lines of an instruction.
    i32 0, label %"the end"
  ]
  ; CHECK: DIVERGENT: indirectbr ptr %1,
  indirectbr ptr %1, [label %calls]
calls: %r = invoke i32 @f()
          to label %"the end" unwind label %pad
pad:
; CHECK: DIVERGENT: %caught = landingpad { ptr, i32 } cleanup catch ptr null
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
  resume { ptr, i32 } %caught
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %token = catchpad within %switch [ptr null]
  catchret from %token to label %"the end"
clean:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind label %dispatch
; CHECK: BLOCK "the end"
"the end":
  unreachable
}

; CHECK-LABEL: function 'größe'
; CHECK: DIVERGENT: ret i32 %größe
define { i32 } @"gr\C3\B6\C3\9Fe"(i32 %größe) { ret i32 %größe }
