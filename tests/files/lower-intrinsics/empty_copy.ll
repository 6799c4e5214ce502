; A copy whose size folds to zero goes.
; RUN: spirula compile %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s --implicit-check-not=OpCopyMemorySized
; CHECK: OpReturn
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load i64, ptr addrspace(1) %in
  %n = sub i64 %x, %x
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) %out, ptr addrspace(1) %in, i64 %n, i1 false)
  ret void
}
