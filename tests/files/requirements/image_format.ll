; It is an image's format that needs the 64-bit capability, and not its sampled type.
; RUN: sed s/FORMAT/0/ %s | spirula compile --spirv-ext=+SPV_EXT_shader_image_int64 - -o %t && spirv-val %t && spirula dis %t | FileCheck %s --check-prefix=UNKNOWN
; RUN: sed s/FORMAT/40/ %s | spirula compile --spirv-ext=+SPV_EXT_shader_image_int64 - -o %t && spirv-val %t && spirula dis %t | FileCheck %s
; RUN: sed s/FORMAT/41/ %s | spirula compile --spirv-ext=+SPV_EXT_shader_image_int64 - -o %t && spirv-val %t && spirula dis %t | FileCheck %s
; RUN: sed s/FORMAT/40/ %s | not spirula compile - -o %t 2>&1 | FileCheck %s --check-prefix=REFUSED
; RUN: sed s/FORMAT/41/ %s | not spirula compile - -o %t 2>&1 | FileCheck %s --check-prefix=REFUSED
; UNKNOWN-NOT: Int64ImageEXT
; CHECK-DAG: OpCapability Int64ImageEXT
; CHECK-DAG: OpCapability ImageReadWrite
; REFUSED: --spirv-ext=+SPV_EXT_shader_image_int64
target triple = "spir64"
define spir_func void @f(target("spirv.Image", i64, 1, 0, 0, 0, 2, FORMAT, 2) %image) {
  ret void
}
