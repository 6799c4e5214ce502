; An `fma` without a fused form is refused.
; RUN: echo 'avoid = ["ocl.fma"]' > %t.toml
; RUN: not spirula compile --profile %t.toml %s -o %t 2>&1 | FileCheck %s
; CHECK: error: {{.*[fF]ma}}
target triple = "spir64"
define spir_func float @f(float %a) {
  %r = call float @llvm.fma.f32(float %a, float %a, float %a)
  ret float %r
}
