; A builtin has no address.
; RUN: split-file %s %t

;--- variable.ll
; RUN: not spirula compile %t/variable.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=VARIABLE
; VARIABLE: builtin variable
target triple = "spir64"
@__spirv_BuiltInWorkDim = external addrspace(1) constant i32
define ptr addrspace(1) @f() {
  ret ptr addrspace(1) @__spirv_BuiltInWorkDim
}

;--- table.ll
; RUN: not spirula compile %t/table.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=TABLE
; TABLE: `sin` is an instruction
target triple = "spir64"
declare float @_Z3sinf(float)
@table = global ptr @_Z3sinf

;--- returned.ll
; RUN: not spirula compile %t/returned.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=RETURNED
; RETURNED: `sin` is an instruction
target triple = "spir64"
declare float @_Z3sinf(float)
define ptr @f() {
  ret ptr @_Z3sinf
}
