; Extraction pays once for what is shared: as a tree the right side has three additions, and would lose.
; RUN: split-file %s %t
; RUN: spirula compile --rules %t/test.rules --cost spv.IMul=5 --cost spv.ShiftLeftLogical=9 %t/input.ll -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s
; CHECK: OpLabel
; CHECK-NEXT: OpIAdd
; CHECK-NEXT: OpIAdd
; CHECK-NEXT: OpReturnValue

;--- test.rules
(rule double-twice (spv.IMul ?x 4) (spv.IAdd ?y ?y) :with ?y (spv.IAdd ?x ?x))

;--- input.ll
target triple = "spir64"
define spir_func i32 @f(i32 %a) {
  %r = mul i32 %a, 4
  ret i32 %r
}
