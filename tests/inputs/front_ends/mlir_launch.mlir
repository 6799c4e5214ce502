// A host function's launch, with a helper and with `linalg` on views of its buffers.
// flags: --bare-pointers
// in: 1.0 2.0 3.0 4.0
// out: 14.0 20.0 30.0 44.0
func.func @twice(%x: f32) -> f32 {
  %y = arith.addf %x, %x : f32
  return %y : f32
}
func.func @main(%in: memref<2x2xf32>, %out: memref<2x2xf32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c2, %sy = %c1, %sz = %c1) function(@k) {
    %row = memref.subview %in[%x, 0] [1, 2] [1, 1] : memref<2x2xf32> to memref<1x2xf32, strided<[2, 1], offset: ?>>
    %result = memref.subview %out[%x, 0] [1, 2] [1, 1] : memref<2x2xf32> to memref<1x2xf32, strided<[2, 1], offset: ?>>
    %product = memref.alloca() : memref<1x2xf32>
    linalg.fill ins(%zero : f32) outs(%product : memref<1x2xf32>)
    linalg.matmul ins(%row, %in : memref<1x2xf32, strided<[2, 1], offset: ?>>, memref<2x2xf32>) outs(%product : memref<1x2xf32>)
    linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
        ins(%product : memref<1x2xf32>) outs(%result : memref<1x2xf32, strided<[2, 1], offset: ?>>) {
    ^bb0(%value: f32, %old: f32):
      %doubled = func.call @twice(%value) : (f32) -> f32
      linalg.yield %doubled : f32
    }
    gpu.terminator
  }
  return
}
