// Shuffles in each mode, and reductions of clusters and of a whole sub-group.
// flags: --bare-pointers
// in: 1 2 3 4
// out: 2 3 4 -1  -1 1 2 3  3 3 3 3  2 3 4 1  4 6 4 6  24 24 24 24  2 2 4 4  2 2 2 2  2 1 4 3
gpu.module @kernels {
  gpu.func @k(%in: memref<4xi32>, %out: memref<10x4xi32>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %lane = gpu.lane_id
    %x = memref.load %in[%lane] : memref<4xi32>
    %none = arith.constant -1 : i32
    %one = arith.constant 1 : i32
    %two = arith.constant 2 : i32
    %width = arith.constant 4 : i32
    %below, %has_below = gpu.shuffle down %x, %one, %width : i32
    %0 = arith.select %has_below, %below, %none : i32
    %above, %has_above = gpu.shuffle up %x, %one, %width : i32
    %1 = arith.select %has_above, %above, %none : i32
    %2, %is_third = gpu.shuffle idx %x, %two, %width : i32
    %3, %is_rotated = gpu.rotate %x, 1, 4 : i32
    %4 = gpu.subgroup_reduce add %x cluster(size = 2, stride = 2) : (i32) -> i32
    %5 = gpu.subgroup_reduce mul %x : (i32) -> i32
    %half = arith.sitofp %x : i32 to f16
    %pair = vector.broadcast %half : f16 to vector<2xf16>
    %greatest = gpu.subgroup_reduce maximumf %pair cluster(size = 2) : (vector<2xf16>) -> vector<2xf16>
    %second = vector.extract %greatest[1] : f16 from vector<2xf16>
    %6 = arith.fptosi %second : f16 to i32
    %7 = gpu.subgroup_broadcast %x, specific_lane %one : i32
    %long = arith.extui %x : i32 to i64
    %shift = arith.constant 40 : i64
    %high = arith.shli %long, %shift : i64
    %swapped, %is_swapped = gpu.shuffle xor %high, %one, %width : i64
    %low = arith.shrui %swapped, %shift : i64
    %8 = arith.trunci %low : i64 to i32
    %all = vector.from_elements %0, %1, %2, %3, %4, %5, %6, %7, %8 : vector<9xi32>
    affine.for %row = 0 to 9 {
      %value = vector.extract %all[%row] : i32 from vector<9xi32>
      memref.store %value, %out[%row, %lane] : memref<10x4xi32>
    }
    gpu.return
  }
}
