// y[i] = a * x[i] + y[i], with one work item for each i.
module attributes {llvm.target_triple = "spirv64-unknown-unknown"} {
  llvm.func spir_funccc @_Z13get_global_idj(i32) -> i64

  llvm.func spir_kernelcc @saxpy(%a: f32, %x: !llvm.ptr<1>, %y: !llvm.ptr<1>) {
    %dimension = llvm.mlir.constant(0 : i32) : i32
    %i = llvm.call spir_funccc @_Z13get_global_idj(%dimension) : (i32) -> i64
    %x_at = llvm.getelementptr inbounds %x[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %y_at = llvm.getelementptr inbounds %y[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, f32
    %x_i = llvm.load %x_at : !llvm.ptr<1> -> f32
    %y_i = llvm.load %y_at : !llvm.ptr<1> -> f32
    %sum = llvm.intr.fma(%a, %x_i, %y_i) : (f32, f32, f32) -> f32
    llvm.store %sum, %y_at : f32, !llvm.ptr<1>
    llvm.return
  }
}
