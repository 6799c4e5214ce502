; Calls that SPIR-V lacks.
; RUN: split-file %s %t

;--- mutual.ll
; RUN: not spirula compile %t/mutual.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=MUTUAL
; MUTUAL: recursive
; MUTUAL: llvm.call
target triple = "spir64"
define spir_func void @a() {
  call spir_func void @b()
  ret void
}
define spir_func void @b() {
  call spir_func void @a()
  fence acquire
  ret void
}

;--- variadic.ll
; RUN: not spirula compile %t/variadic.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=VARIADIC
; VARIADIC: variable arguments
; VARIADIC: llvm.call
target triple = "spir64"
declare spir_func void @v(i32, ...)
define spir_func void @f() {
  call spir_func void (i32, ...) @v(i32 1, i32 2)
  ret void
}

;--- mismatched.ll
; RUN: not spirula compile %t/mismatched.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=MISMATCHED
; MISMATCHED: does not fit
; MISMATCHED: llvm.call
target triple = "spir64"
declare spir_func void @g(i32)
define spir_func void @f() {
  call spir_func void @g(i64 1)
  ret void
}

;--- indirect.ll
; RUN: not spirula compile %t/indirect.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=INDIRECT
; INDIRECT: indirect
; INDIRECT: llvm.call
target triple = "spir64"
define spir_func void @f(ptr %p) {
  call spir_func void %p()
  ret void
}
