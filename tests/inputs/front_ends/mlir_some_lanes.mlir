// A reduction and a broadcast that only some lanes reach. PoCL runs no sub-group function in divergent code.
// on: intel vulkan
// flags: --bare-pointers --workgroup-size 4
// in: 1 2 3 4
// out: 0xAAAAAAAA 902 902 902
gpu.module @kernels {
  gpu.func @k(%in: memref<4xi64>, %out: memref<4xi32>) kernel {
    %lane = gpu.thread_id x
    %x = arith.index_cast %lane : index to i64
    %one = arith.constant 1 : i64
    %hundred = arith.constant 100 : i64
    %takes_part = arith.cmpi uge, %x, %one : i64
    scf.if %takes_part {
      %own = arith.addi %x, %one : i64
      %sum = gpu.subgroup_reduce add %own : (i64) -> i64
      %first = gpu.subgroup_broadcast %own, first_active_lane : i64
      %scaled = arith.muli %sum, %hundred : i64
      %both = arith.addi %scaled, %first : i64
      %word = arith.trunci %both : i64 to i32
      memref.store %word, %out[%lane] : memref<4xi32>
    }
    gpu.return
  }
}
