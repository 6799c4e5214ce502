// Reductions of a work-group that is larger than their memory and no power of two: by name, by a region, and in a helper.
// flags: --bare-pointers --workgroup-size 300
// in: 7
// out: 44850 299 1 2093.0
gpu.module @kernels {
  func.func private @greatest(%x: f32) -> f32 {
    %all = gpu.all_reduce maxnumf %x uniform {} : (f32) -> f32
    return %all : f32
  }
  gpu.func @k(%in: memref<4xi32>, %out: memref<4xi32>) kernel {
    %item = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %x = arith.index_cast %item : index to i32
    %sum = gpu.all_reduce add %x uniform {} : (i32) -> i32
    %last = gpu.all_reduce %x uniform {
    ^bb0(%left: i32, %right: i32):
      %is_less = arith.cmpi slt, %left, %right : i32
      %greater = scf.if %is_less -> i32 { scf.yield %right : i32 } else { scf.yield %left : i32 }
      gpu.yield %greater : i32
    } : (i32) -> i32
    %seven = memref.load %in[%c0] : memref<4xi32>
    %is_seventh = arith.cmpi eq, %x, %seven : i32
    %any = gpu.all_reduce or %is_seventh {} : (i1) -> i1
    %any_word = arith.extui %any : i1 to i32
    %product = arith.muli %x, %seven : i32
    %float = arith.sitofp %product : i32 to f32
    %greatest = func.call @greatest(%float) : (f32) -> f32
    %bits = arith.bitcast %greatest : f32 to i32
    %all = vector.from_elements %sum, %last, %any_word, %bits : vector<4xi32>
    %is_writer = arith.cmpi eq, %x, %last : i32
    scf.if %is_writer { vector.store %all, %out[%c0] : memref<4xi32>, vector<4xi32> }
    gpu.return
  }
}
