; A pointer to a half needs less than a half does.
; RUN: spirula compile %s -o %t && spirv-val %t && spirula dis %t | FileCheck %s --implicit-check-not=Float16
; RUN: sed 's/^; VALUE //' %s | spirula compile - -o %t && spirv-val %t && spirula dis %t | FileCheck %s --check-prefix=COMPUTES --implicit-check-not=Float16Buffer
; CHECK: OpCapability Float16Buffer
; COMPUTES: OpCapability Float16
target triple = "spir64"
define spir_func ptr @step(ptr %p, i32 %i) {
  %q = getelementptr half, ptr %p, i32 %i
  ret ptr %q
}
; VALUE define spir_func half @same(half %x) { ret half %x }
