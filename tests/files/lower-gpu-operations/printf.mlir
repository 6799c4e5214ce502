// Each conversion gets the length of its argument. A function's second launch is a kernel of its own.
// RUN: spirula run %s -O1 --kernel main_kernel_0 --global 1 --arg=-3 --arg 1.5 | FileCheck %s
// CHECK: 0: -3 1.5
func.func @main(%byte: i8, %half: f16) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    gpu.printf "%d: %lld %g\n", %x, %byte, %half : index, i8, f16
    gpu.terminator
  }
  return
}
