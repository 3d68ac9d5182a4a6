; ModuleID = 'tiles.cu'
source_filename = "tiles.cu"
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@_ZZ5totalPKfPfiE4part = internal unnamed_addr addrspace(3) global [256 x float] undef, align 4

; Function Attrs: convergent mustprogress noinline norecurse nounwind
define dso_local ptx_kernel void @_Z5totalPKfPfi(ptr noundef readonly captures(none) %0, ptr noundef writeonly captures(none) %1, i32 noundef %2) local_unnamed_addr #0 !dbg !11 {
  %4 = tail call noundef i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !dbg !14
  %5 = tail call noundef i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !dbg !18
  %6 = tail call noundef i32 @llvm.nvvm.read.ptx.sreg.ntid.x(), !dbg !21
  %7 = mul i32 %5, %6, !dbg !24
  %8 = add i32 %7, %4, !dbg !25
  %9 = icmp slt i32 %8, %2, !dbg !26
  br i1 %9, label %10, label %37, !dbg !26

10:                                               ; preds = %3
  %11 = sext i32 %8 to i64, !dbg !27
  %12 = getelementptr inbounds float, ptr %0, i64 %11, !dbg !27
  %13 = load float, ptr %12, align 4, !dbg !27, !tbaa !28
  %14 = zext nneg i32 %4 to i64, !dbg !30
  %15 = getelementptr inbounds nuw float, ptr addrspacecast (ptr addrspace(3) @_ZZ5totalPKfPfiE4part to ptr), i64 %14, !dbg !30
  store float %13, ptr %15, align 4, !dbg !31, !tbaa !28
  tail call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0), !dbg !32
  %16 = lshr i32 %6, 1, !dbg !33
  %17 = icmp eq i32 %16, 0, !dbg !34
  br i1 %17, label %18, label %20, !dbg !35

18:                                               ; preds = %30, %10
  %19 = icmp eq i32 %4, 0, !dbg !36
  br i1 %19, label %33, label %37, !dbg !36

20:                                               ; preds = %10, %30
  %21 = phi i32 [ %31, %30 ], [ %16, %10 ]
  %22 = icmp samesign ult i32 %4, %21, !dbg !37
  br i1 %22, label %23, label %30, !dbg !37

23:                                               ; preds = %20
  %24 = add nuw nsw i32 %21, %4, !dbg !38
  %25 = zext nneg i32 %24 to i64, !dbg !39
  %26 = getelementptr inbounds nuw float, ptr addrspacecast (ptr addrspace(3) @_ZZ5totalPKfPfiE4part to ptr), i64 %25, !dbg !39
  %27 = load float, ptr %26, align 4, !dbg !39, !tbaa !28
  %28 = load float, ptr %15, align 4, !dbg !40, !tbaa !28
  %29 = fadd contract float %27, %28, !dbg !40
  store float %29, ptr %15, align 4, !dbg !40, !tbaa !28
  br label %30, !dbg !41

30:                                               ; preds = %23, %20
  tail call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0), !dbg !42
  %31 = lshr i32 %21, 1, !dbg !33
  %32 = icmp eq i32 %31, 0, !dbg !34
  br i1 %32, label %18, label %20, !dbg !35, !llvm.loop !43

33:                                               ; preds = %18
  %34 = load float, ptr addrspacecast (ptr addrspace(3) @_ZZ5totalPKfPfiE4part to ptr), align 4, !dbg !47, !tbaa !28
  %35 = zext nneg i32 %5 to i64, !dbg !48
  %36 = getelementptr inbounds nuw float, ptr %1, i64 %35, !dbg !48
  store float %34, ptr %36, align 4, !dbg !49, !tbaa !28
  br label %37, !dbg !48

37:                                               ; preds = %18, %33, %3
  ret void, !dbg !50
}

; Function Attrs: convergent nocallback nounwind
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32) #1

; Function Attrs: mustprogress nofree noinline norecurse nosync nounwind memory(argmem: readwrite)
define dso_local ptx_kernel void @_Z9transposePKfPfii(ptr noundef readonly captures(none) %0, ptr noundef writeonly captures(none) %1, i32 noundef %2, i32 noundef %3) local_unnamed_addr #2 !dbg !51 {
  %5 = tail call noundef i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !dbg !52
  %6 = tail call noundef i32 @llvm.nvvm.read.ptx.sreg.ntid.x(), !dbg !54
  %7 = mul i32 %5, %6, !dbg !56
  %8 = tail call noundef i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !dbg !57
  %9 = add i32 %7, %8, !dbg !59
  %10 = icmp sgt i32 %3, 0, !dbg !60
  br i1 %10, label %11, label %13, !dbg !61

11:                                               ; preds = %4
  %12 = mul nsw i32 %3, %9
  br label %14, !dbg !61

13:                                               ; preds = %14, %4
  ret void, !dbg !62

14:                                               ; preds = %11, %14
  %15 = phi i32 [ 0, %11 ], [ %24, %14 ]
  %16 = mul nsw i32 %15, %2, !dbg !63
  %17 = add nsw i32 %16, %9, !dbg !64
  %18 = sext i32 %17 to i64, !dbg !65
  %19 = getelementptr inbounds float, ptr %0, i64 %18, !dbg !65
  %20 = load float, ptr %19, align 4, !dbg !65, !tbaa !28
  %21 = add nsw i32 %15, %12, !dbg !66
  %22 = sext i32 %21 to i64, !dbg !67
  %23 = getelementptr inbounds float, ptr %1, i64 %22, !dbg !67
  store float %20, ptr %23, align 4, !dbg !68, !tbaa !28
  %24 = add nuw nsw i32 %15, 1, !dbg !69
  %25 = icmp eq i32 %24, %3, !dbg !60
  br i1 %25, label %13, label %14, !dbg !61, !llvm.loop !70
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x() #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 2147483647) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 1, 1025) i32 @llvm.nvvm.read.ptx.sreg.ntid.x() #3

attributes #0 = { convergent mustprogress noinline norecurse nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx88,+sm_80" "uniform-work-group-size"="true" }
attributes #1 = { convergent nocallback nounwind }
attributes #2 = { mustprogress nofree noinline norecurse nosync nounwind memory(argmem: readwrite) "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx88,+sm_80" "uniform-work-group-size"="true" }
attributes #3 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6}
!llvm.errno.tbaa = !{!7}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: DebugDirectivesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "tiles.cu", directory: ".")
!2 = !{i32 7, !"Dwarf Version", i32 2}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!6 = !{i32 7, !"frame-pointer", i32 2}
!7 = !{!8, !8, i64 0}
!8 = !{!"int", !9, i64 0}
!9 = !{!"omnipotent char", !10, i64 0}
!10 = !{!"Simple C++ TBAA"}
!11 = distinct !DISubprogram(name: "total", scope: !1, file: !1, line: 6, type: !12, scopeLine: 6, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!12 = !DISubroutineType(types: !13)
!13 = !{}
!14 = !DILocation(line: 53, column: 27, scope: !15, inlinedAt: !17)
!15 = distinct !DISubprogram(name: "__fetch_builtin_x", scope: !16, file: !16, line: 53, type: !12, scopeLine: 53, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!16 = !DIFile(filename: "include/__clang_cuda_builtin_vars.h", directory: "")
!17 = distinct !DILocation(line: 8, column: 12, scope: !11)
!18 = !DILocation(line: 66, column: 27, scope: !19, inlinedAt: !20)
!19 = distinct !DISubprogram(name: "__fetch_builtin_x", scope: !16, file: !16, line: 66, type: !12, scopeLine: 66, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!20 = distinct !DILocation(line: 8, column: 29, scope: !11)
!21 = !DILocation(line: 79, column: 27, scope: !22, inlinedAt: !23)
!22 = distinct !DISubprogram(name: "__fetch_builtin_x", scope: !16, file: !16, line: 79, type: !12, scopeLine: 79, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!23 = distinct !DILocation(line: 8, column: 42, scope: !11)
!24 = !DILocation(line: 8, column: 40, scope: !11)
!25 = !DILocation(line: 8, column: 53, scope: !11)
!26 = !DILocation(line: 9, column: 9, scope: !11)
!27 = !DILocation(line: 10, column: 14, scope: !11)
!28 = !{!29, !29, i64 0}
!29 = !{!"float", !9, i64 0}
!30 = !DILocation(line: 10, column: 3, scope: !11)
!31 = !DILocation(line: 10, column: 12, scope: !11)
!32 = !DILocation(line: 11, column: 3, scope: !11)
!33 = !DILocation(line: 12, scope: !11)
!34 = !DILocation(line: 12, column: 34, scope: !11)
!35 = !DILocation(line: 12, column: 3, scope: !11)
!36 = !DILocation(line: 16, column: 10, scope: !11)
!37 = !DILocation(line: 13, column: 12, scope: !11)
!38 = !DILocation(line: 13, column: 37, scope: !11)
!39 = !DILocation(line: 13, column: 29, scope: !11)
!40 = !DILocation(line: 13, column: 26, scope: !11)
!41 = !DILocation(line: 13, column: 17, scope: !11)
!42 = !DILocation(line: 14, column: 5, scope: !11)
!43 = distinct !{!43, !35, !44, !45, !46}
!44 = !DILocation(line: 15, column: 3, scope: !11)
!45 = !{!"llvm.loop.mustprogress"}
!46 = !{!"llvm.loop.unroll.disable"}
!47 = !DILocation(line: 16, column: 34, scope: !11)
!48 = !DILocation(line: 16, column: 16, scope: !11)
!49 = !DILocation(line: 16, column: 32, scope: !11)
!50 = !DILocation(line: 17, column: 1, scope: !11)
!51 = distinct !DISubprogram(name: "transpose", scope: !1, file: !1, line: 19, type: !12, scopeLine: 19, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!52 = !DILocation(line: 66, column: 27, scope: !19, inlinedAt: !53)
!53 = distinct !DILocation(line: 20, column: 11, scope: !51)
!54 = !DILocation(line: 79, column: 27, scope: !22, inlinedAt: !55)
!55 = distinct !DILocation(line: 20, column: 24, scope: !51)
!56 = !DILocation(line: 20, column: 22, scope: !51)
!57 = !DILocation(line: 53, column: 27, scope: !15, inlinedAt: !58)
!58 = distinct !DILocation(line: 20, column: 37, scope: !51)
!59 = !DILocation(line: 20, column: 35, scope: !51)
!60 = !DILocation(line: 21, column: 21, scope: !51)
!61 = !DILocation(line: 21, column: 3, scope: !51)
!62 = !DILocation(line: 23, column: 1, scope: !51)
!63 = !DILocation(line: 22, column: 27, scope: !51)
!64 = !DILocation(line: 22, column: 31, scope: !51)
!65 = !DILocation(line: 22, column: 22, scope: !51)
!66 = !DILocation(line: 22, column: 15, scope: !51)
!67 = !DILocation(line: 22, column: 5, scope: !51)
!68 = !DILocation(line: 22, column: 20, scope: !51)
!69 = !DILocation(line: 21, column: 27, scope: !51)
!70 = distinct !{!70, !61, !71, !45, !46}
!71 = !DILocation(line: 22, column: 34, scope: !51)
