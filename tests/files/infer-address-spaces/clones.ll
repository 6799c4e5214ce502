; A function is cloned for each kind of memory, no generic pointer is left, and the IR resumes after each step.
; RUN: spirula compile %s -O0 -S -o - | FileCheck --implicit-check-not=Generic %s
; CHECK-DAG: "copy.global.constant"
; CHECK-DAG: "copy.local.
; CHECK-DAG: UniformConstant
; RUN: spirula compile %s -o %t.whole
; RUN: spirula opt --passes choose-kernels,lower-nvptx %s -o %t && spirula compile %t -o - | cmp - %t.whole
target triple = "nvptx64-nvidia-cuda"

@tile = addrspace(3) global i32 undef
@table = addrspace(4) constant i32 7

define ptr @copy(ptr %to, ptr %from) {
  %x = load i32, ptr %from
  store i32 %x, ptr %to
  ret ptr %to
}

define ptx_kernel void @k(ptr %out) {
  %same = call ptr @copy(ptr %out, ptr addrspacecast (ptr addrspace(4) @table to ptr))
  call ptr @copy(ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %same)
  ret void
}
