; What cannot be atomic.
; RUN: echo 'missing-capabilities = ["Int64Atomics"]' > %t.toml
; RUN: split-file %s %t

;--- wide.ll
; RUN: not spirula compile %t/wide.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=WIDE
; WIDE: 128 bits
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %out) {
  %old = atomicrmw add ptr addrspace(1) %out, i128 1 seq_cst
  ret void
}

;--- misaligned.ll
; RUN: not spirula compile %t/misaligned.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=MISALIGNED
; MISALIGNED: error: {{.*}}aligned
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %out) {
  %old = atomicrmw add ptr addrspace(1) %out, i32 1 seq_cst, align 2
  ret void
}

;--- lacking.ll
; RUN: not spirula compile --profile %t.toml %t/lacking.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=LACKING
; LACKING: Int64Atomics
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %out) {
  %old = atomicrmw add ptr addrspace(1) %out, i64 1 seq_cst
  ret void
}
