; Plain types stay, and wide integers move as limbs.
; RUN: spirula compile %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s --implicit-check-not=OpLoad --implicit-check-not=OpStore
; CHECK: OpLoad
; CHECK: OpStore
; CHECK-COUNT-2: OpLoad {{.*}} Volatile|Aligned
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %out) {
  %p = getelementptr { i8, <3 x float> }, ptr addrspace(1) %out, i32 1
  %s = load { i8, <3 x float> }, ptr addrspace(1) %p
  store { i8, <3 x float> } %s, ptr addrspace(1) %out
  %x = load volatile i128, ptr addrspace(1) %p
  ret void
}
