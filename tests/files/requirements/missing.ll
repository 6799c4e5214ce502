; A capability that the target lacks is named with its place.
; RUN: echo 'missing-capabilities = ["Float64"]' > %t.toml
; RUN: not spirula compile --profile %t.toml %s -o %t.spv 2>&1 | FileCheck %s
; CHECK: Float64
; CHECK: @f
; CHECK: spv.FConvert
target triple = "spir64"
define spir_func float @f(float %x) {
  %y = fpext float %x to double
  %z = frem double %y, 3.1
  %r = fptrunc double %z to float
  ret float %r
}
