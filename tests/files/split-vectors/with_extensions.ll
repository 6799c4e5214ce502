; Odd lengths are split with every extension too.
; RUN: spirula compile --spirv-ext=all %s -o %t && spirv-val %t && spirula dis %t | FileCheck %s --implicit-check-not=fabs
; CHECK-COUNT-2: OpExtInst {{.*}} fabs
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %out) {
  %v = load <5 x float>, ptr addrspace(1) %out
  %r = call <5 x float> @llvm.fabs(<5 x float> %v)
  store <5 x float> %r, ptr addrspace(1) %out
  ret void
}
