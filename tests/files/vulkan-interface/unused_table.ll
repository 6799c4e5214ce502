; The optimiser leaves `@table` unused, and `@counter`, to which it points, moves to the buffer of globals.
; RUN: spirula compile -O2 --target vulkan %s -S -o - | FileCheck %s
; CHECK: OpAtomicIAdd
target triple = "spir64-unknown-unknown"
@counter = internal addrspace(1) global i32 5
@table = internal addrspace(1) constant [1 x ptr addrspace(1)] [ptr addrspace(1) @counter]
define spir_kernel void @k(ptr addrspace(1) %out) {
  %p = load ptr addrspace(1), ptr addrspace(1) @table
  %old = atomicrmw add ptr addrspace(1) @counter, i32 1 monotonic
  store i32 %old, ptr addrspace(1) %out
  ret void
}
