; Allowing an extension or a version declares nothing.
; RUN: spirula compile --spirv-ext=all --spirv-max-version 1.6 %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s --implicit-check-not=OpExtension --implicit-check-not=OpCapability
; CHECK: Version: 1.0
; CHECK: OpCapability Addresses
; CHECK-NEXT: OpCapability Kernel
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %p) {
  store i32 1, ptr addrspace(1) %p
  ret void
}
