; Memory that SPIR-V lacks.
; RUN: split-file %s %t

;--- carried.ll
; RUN: not spirula compile %t/carried.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=CARRIED
; CARRIED: may outlive its iteration
target triple = "spir64"
define spir_kernel void @k() {
  br label %loop
loop:
  %old = phi ptr [ null, %0 ], [ %new, %loop ]
  %new = alloca i32
  store volatile i32 1, ptr %old
  br label %loop
}

;--- constant.ll
; RUN: not spirula compile %t/constant.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=CONSTANT
; CONSTANT: read-only
target triple = "spir64"
define spir_func void @f(ptr addrspace(2) %p) {
  store i32 1, ptr addrspace(2) %p
  ret void
}

;--- cycle.ll
; RUN: not spirula compile %t/cycle.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=CYCLE
; CYCLE: its own address
target triple = "spir64"
@g = addrspace(1) global ptr addrspace(1) @g

;--- private.ll
; RUN: not spirula compile %t/private.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=PRIVATE
; PRIVATE: address space 0
target triple = "spir64"
@g = global i32 0
define spir_func ptr @f() {
  ret ptr @g
}

;--- space.ll
; RUN: not spirula compile %t/space.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=SPACE
; SPACE: address space 77
target triple = "spir64"
define spir_func void @f(ptr addrspace(77) %p) {
  ret void
}

;--- function.ll
; RUN: not spirula compile %t/function.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=FUNCTION
; FUNCTION: SPV_INTEL_function_pointers
target triple = "spir64"
define spir_func ptr @f() {
  ret ptr @f
}
