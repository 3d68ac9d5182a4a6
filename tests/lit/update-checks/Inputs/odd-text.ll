; RUN: mirtool uniformity -mtriple=amdgcn %s | FileCheck %s --check-prefix=DIVERGENT

define [2 x [2 x i8]] @"odd {{name}} [[here]]"(i32 %lane, ptr %p) {
  %"{{a}} [[b]] {{{c [" = add i32 %lane, 1
  %"RUN\3A DIVERGENT" = add i32 1, 2
  store {{i32}} {{i32} {i32 1}}, ptr %p
  ret [2 x [2 x i8]] [[2 x i8] [i8 1, i8 2], [2 x i8] zeroinitializer]
}
