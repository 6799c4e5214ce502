// Kernels without a `gpu.module`. Each takes one buffer of 16 floats.
memref.global "private" constant @weights : memref<2x2xf32, 2> = dense<[[1.0, 2.0], [3.0, 4.0]]>

func.func @vectors(%data: memref<16xf32>) attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = index.add %c4, %c4
  %zero = arith.constant 0.0 : f32
  %rows = memref.expand_shape %data [[0, 1]] output_shape [4, 4] : memref<16xf32> into memref<4x4xf32>
  %tile = vector.transfer_read %rows[%c0, %c0], %zero {in_bounds = [true, true]} : memref<4x4xf32>, vector<2x4xf32>
  %squares = arith.mulf %tile, %tile : vector<2x4xf32>
  %start = vector.broadcast %zero : f32 to vector<4xf32>
  %columns = vector.multi_reduction <add>, %squares, %start [0] : vector<2x4xf32> to vector<4xf32>
  vector.store %columns, %data[%c8] : memref<16xf32>, vector<4xf32>
  %total = vector.reduction <add>, %columns : vector<4xf32> into f32
  memref.store %total, %data[%c4] : memref<16xf32>
  return
}

func.func @memory(%data: memref<16xf32>) attributes {gpu.kernel} {
  %weights = memref.get_global @weights : memref<2x2xf32, 2>
  %plain = memref.alloca() : memref<4xf32>
  %private = memref.alloca() : memref<4xf32, #gpu.address_space<private>>
  affine.for %i = 0 to 4 {
    %weight = affine.load %weights[%i floordiv 2, %i mod 2] : memref<2x2xf32, 2>
    affine.store %weight, %plain[3 - %i] : memref<4xf32>
    affine.store %weight, %private[%i] : memref<4xf32, #gpu.address_space<private>>
  }
  affine.for %i = 0 to 4 {
    %a = affine.load %plain[%i] : memref<4xf32>
    %b = affine.load %private[%i] : memref<4xf32, #gpu.address_space<private>>
    %difference = arith.subf %a, %b : f32
    affine.store %difference, %data[%i] : memref<16xf32>
  }
  return
}

func.func @math(%data: memref<16xf32>) attributes {gpu.kernel} {
  %one = affine.load %data[1] : memref<16xf32>
  %eight = affine.load %data[8] : memref<16xf32>
  %scale = arith.constant 1.0e-10 : f32
  %tiny = arith.mulf %one, %scale : f32
  %0 = math.expm1 %tiny : f32
  %1 = math.log1p %tiny : f32
  %2 = math.cbrt %eight : f32
  %3 = math.erf %one : f32
  %4 = math.sqrt %eight : f32
  %base = arith.fptosi %eight : f32 to i32
  %three = arith.constant 3 : i32
  %power = math.ipowi %base, %three : i32
  %rounded = arith.ceildivsi %power, %three : i32
  %5 = arith.sitofp %rounded : i32 to f32
  %6 = math.clampf %eight to [%tiny, %one] : f32
  %is_normal = math.isnormal %tiny : f32
  %7 = arith.uitofp %is_normal : i1 to f32
  affine.store %0, %data[0] : memref<16xf32>
  affine.store %1, %data[1] : memref<16xf32>
  affine.store %2, %data[2] : memref<16xf32>
  affine.store %3, %data[3] : memref<16xf32>
  affine.store %4, %data[4] : memref<16xf32>
  affine.store %5, %data[5] : memref<16xf32>
  affine.store %6, %data[6] : memref<16xf32>
  affine.store %7, %data[7] : memref<16xf32>
  return
}
