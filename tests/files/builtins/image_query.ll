; The `__spirv_` spelling of a query has no offset.
; RUN: spirula compile %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s
; CHECK: [[ORDER:%.*]] = OpImageQueryOrder
; CHECK-NEXT: OpReturnValue [[ORDER]]
target triple = "spir64"
declare i32 @__spirv_ImageQueryOrder(target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0))

define i32 @f(target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0) %image) {
  %order = call i32 @__spirv_ImageQueryOrder(target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0) %image)
  ret i32 %order
}
