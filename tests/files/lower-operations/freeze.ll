; What feeds a `freeze` makes no promises, and a kernel's input is frozen for nothing.
; RUN: spirula compile %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s --implicit-check-not=NoSignedWrap --implicit-check-not=Volatile
; CHECK: NoUnsignedWrap
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %pair = load <2 x i32>, ptr addrspace(1) %in
  %x = extractelement <2 x i32> %pair, i32 0
  %y = extractelement <2 x i32> %pair, i32 1
  %sum = add nsw i32 %x, %y
  %frozen = freeze i32 %sum
  %input = freeze i32 %y
  %product = mul nuw i32 %x, %y
  %both = xor i32 %frozen, %input
  %all = xor i32 %both, %product
  store i32 %all, ptr addrspace(1) %out
  ret void
}
