; Integers carry 8-bit floats.
; RUN: spirula compile --spirv-ext=+SPV_EXT_float8 %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s
; CHECK: SaturatedToLargestFloat8NormalConversionEXT
; CHECK: OpLabel
; CHECK-NEXT: OpFConvert
; CHECK-NEXT: OpBitcast
; CHECK-NEXT: OpReturnValue
target triple = "spir64"
declare i32 @__builtin_spirv_ClampConvertFP16ToE4M3EXT(<4 x half>)

define i32 @f(<4 x half> %x) {
  %y = call i32 @__builtin_spirv_ClampConvertFP16ToE4M3EXT(<4 x half> %x)
  ret i32 %y
}
