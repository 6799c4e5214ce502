; An intrinsic without a form is refused by its name.
; RUN: not spirula compile %s -o %t 2>&1 | FileCheck %s
; CHECK: error: the intrinsic `llvm.set.rounding` has no form in SPIR-V
target triple = "spir64"
define spir_kernel void @k() {
  call void @llvm.set.rounding(i32 0)
  ret void
}
