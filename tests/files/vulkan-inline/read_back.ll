; A call that was read back from SPIR-V is inlined like any other.
; RUN: spirula compile %s -o %t && spirula compile --target vulkan %t -S -o - | FileCheck %s --implicit-check-not=OpFunctionCall
; CHECK: OpStore
target triple = "spir64-unknown-unknown"
define internal spir_func void @f(ptr %p) {
  store i32 1, ptr %p
  ret void
}
define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %a = alloca i32
  call spir_func void @f(ptr %a)
  %b = load i32, ptr %a
  store i32 %b, ptr addrspace(1) %out
  ret void
}
