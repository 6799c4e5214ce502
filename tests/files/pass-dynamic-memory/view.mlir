// Dynamic shared memory is a last parameter, which reaches the helper that uses it.
// RUN: spirula run %s -O1 --global 4 --local 4 --arg range:f32:4 --arg local:16 | FileCheck %s
// CHECK: [3.0, 2.0, 1.0, 0.0]
gpu.module @kernels {
  func.func private @reverse(%x: f32) -> f32 {
    %c0 = arith.constant 0 : index
    %last = arith.constant 3 : index
    %item = gpu.thread_id x
    %mirror = arith.subi %last, %item : index
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %tile = memref.view %bytes[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<4xf32, #gpu.address_space<workgroup>>
    memref.store %x, %tile[%mirror] : memref<4xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %other = memref.load %tile[%item] : memref<4xf32, #gpu.address_space<workgroup>>
    return %other : f32
  }
  gpu.func @k(%data: memref<4xf32>) kernel {
    %item = gpu.thread_id x
    %x = memref.load %data[%item] : memref<4xf32>
    %y = func.call @reverse(%x) : (f32) -> f32
    memref.store %y, %data[%item] : memref<4xf32>
    gpu.return
  }
}
