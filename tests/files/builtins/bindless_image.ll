; An image of longs does not need 64-bit formats.
; RUN: spirula compile --spirv-ext=all %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s --implicit-check-not=Int64ImageEXT
; CHECK: OpConvertHandleToImageINTEL
; RUN: not spirula compile %s -o %t.spv 2>&1 | FileCheck %s --check-prefix=REFUSED
; REFUSED: SPV_INTEL_bindless_images
target triple = "spir64"
declare target("spirv.Image", i64, 1, 0, 0, 0, 0, 0, 0) @_Z33__spirv_ConvertHandleToImageINTELm(i64)

define target("spirv.Image", i64, 1, 0, 0, 0, 0, 0, 0) @f(i64 %handle) {
  %image = call target("spirv.Image", i64, 1, 0, 0, 0, 0, 0, 0) @_Z33__spirv_ConvertHandleToImageINTELm(i64 %handle)
  ret target("spirv.Image", i64, 1, 0, 0, 0, 0, 0, 0) %image
}
