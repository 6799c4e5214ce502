; A rule applies only at the types that fit its right side.
; RUN: split-file %s %t
; RUN: spirula compile --rules %t/test.rules --cost spv.FNegate=100 %t/input.ll -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s --implicit-check-not=OpFNegate
; CHECK-COUNT-2: OpBitwiseXor
; CHECK: OpFNegate

;--- test.rules
(rule flip (spv.FNegate ?x) (spv.Bitcast (spv.BitwiseXor (as i32 (spv.Bitcast ?x)) 0x80000000)))

;--- input.ll
target triple = "spir64"
define spir_func float @scalar(float %a) {
  %r = fneg float %a
  ret float %r
}
define spir_func <2 x float> @vector(<2 x float> %a) {
  %r = fneg <2 x float> %a
  ret <2 x float> %r
}
define spir_func double @wide(double %a) {
  %r = fneg double %a
  ret double %r
}
