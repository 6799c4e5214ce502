; With its extension `bfloat` stays a type, and arithmetic goes through `float`.
; RUN: spirula compile --spirv-ext=+SPV_KHR_bfloat16 %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s
; CHECK: OpTypeFloat 16 BFloat16KHR
; CHECK: OpLabel
; CHECK-NEXT: OpConvertSToF
; CHECK-COUNT-2: OpFConvert
; CHECK-NEXT: OpFAdd
; CHECK-NEXT: OpFConvert
; CHECK-NEXT: OpReturnValue
target triple = "spir64"
define spir_func bfloat @f(bfloat %a, i32 %n) {
  %b = sitofp i32 %n to bfloat
  %r = fadd bfloat %a, %b
  ret bfloat %r
}
