; A byte offset is never counted in odd integers, which drivers pad in different ways.
; RUN: spirula compile --profile pocl %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s
; CHECK-DAG: OpTypeInt 136
; CHECK-DAG: OpConstant {{.*}} 48
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load i136, ptr addrspace(1) %in
  store i136 %x, ptr addrspace(1) %out
  %p = getelementptr i8, ptr addrspace(1) %out, i64 48
  store i136 %x, ptr addrspace(1) %p
  ret void
}
