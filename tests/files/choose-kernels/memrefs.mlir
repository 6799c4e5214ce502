// Only a memref whose type fixes all its numbers becomes one pointer, and a size that is stated stays.
// RUN: spirula opt --passes choose-kernels --bare-pointers --workgroup-size 4,2 %s | FileCheck %s
// CHECK: kernel @open : fn(ptr<1>, f32, ptr<1>, ptr<1>, i64, i64, i64) -> void
// CHECK-SAME: reqd_work_group_size = [4, 2, 1]
// CHECK-SAME: memref = {bare = unit, element = f32, offset = 1, sizes = [2, 3], strides = [4, 1]}
// CHECK-SAME: memref = {element = i8, offset = 0, sizes = [unit], strides = [1]}
// CHECK: kernel @stated{{.*}}reqd_work_group_size = [8, 1, 1]
gpu.module @kernels {
  gpu.func @open(%fixed: memref<2x3xf32, strided<[4, 1], offset: 1>>, %x: f32, %bytes: memref<?xi8>) kernel {
    gpu.return
  }
  gpu.func @stated() kernel attributes {known_block_size = array<i32: 8, 1, 1>} {
    gpu.return
  }
}
