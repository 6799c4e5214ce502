; RUN: spirula compile --spirv-ext=+SPV_INTEL_variable_length_array %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s
; CHECK: OpVariableLengthArrayINTEL
; RUN: not spirula compile %s -o %t.spv 2>&1 | FileCheck %s --check-prefix=REFUSED
; REFUSED: --spirv-ext=+SPV_INTEL_variable_length_array
target triple = "spir64"
define spir_kernel void @k(i32 %n) {
  %room = alloca i32, i32 %n
  store volatile i32 1, ptr %room
  ret void
}
