// Each work-group of 8 adds up its part of `values`, in workgroup memory.
!global = memref<?xi32, #gpu.address_space<global>>
!shared = memref<8xi32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func private @add_into(%tile: !shared, %to: index, %from: index) {
      %a = memref.load %tile[%to] : !shared
      %b = memref.load %tile[%from] : !shared
      %sum = arith.addi %a, %b : i32
      memref.store %sum, %tile[%to] : !shared
      return
    }

    gpu.func @sum(%values: !global, %sums: memref<?xi32>) workgroup(%tile: !shared) kernel
        attributes {known_block_size = array<i32: 8, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %c4 = arith.constant 4 : index
      %item = gpu.thread_id x
      %at = gpu.global_id x
      %value = memref.load %values[%at] : !global
      memref.store %value, %tile[%item] : !shared
      scf.for %round = %c0 to %c3 step %c1 {
        gpu.barrier
        %stride = arith.shrui %c4, %round : index
        %is_active = arith.cmpi ult, %item, %stride : index
        scf.if %is_active {
          %other = arith.addi %item, %stride : index
          func.call @add_into(%tile, %item, %other) : (!shared, index, index) -> ()
        }
      }
      %is_first = arith.cmpi eq, %item, %c0 : index
      cf.cond_br %is_first, ^write, ^end
    ^write:
      %group = gpu.block_id x
      %total = memref.load %tile[%c0] : !shared
      memref.store %total, %sums[%group] : memref<?xi32>
      cf.br ^end
    ^end:
      gpu.return
    }
  }

  func.func @host(%values: !global, %sums: memref<?xi32>) {
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    gpu.launch_func @kernels::@sum blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1)
        args(%values : !global, %sums : memref<?xi32>)
    return
  }
}
