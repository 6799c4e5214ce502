; A rule applies to a vector whose lanes all match.
; RUN: spirula compile --rules ../../../examples/times-nine.rules --cost spv.IMul=100 %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s --implicit-check-not=OpIMul
; CHECK: OpShiftLeftLogical
; CHECK: OpIMul
target triple = "spir64"
define spir_func <4 x i16> @f(<4 x i16> %a) {
  %r = mul <4 x i16> %a, splat (i16 9)
  %s = mul <4 x i16> %r, <i16 9, i16 9, i16 9, i16 7>
  ret <4 x i16> %s
}
