; `--explain` names the operation behind each requirement.
; RUN: spirula compile --explain --spirv-ext=+SPV_KHR_fma %s -o %t 2>&1 | FileCheck %s
; CHECK-DAG: version 1.4{{.*}}NoSignedWrap
; CHECK-DAG: capability Int64Atomics{{.*}}spv.AtomicExchange
; CHECK-DAG: capability FMAKHR{{.*}}spv.FmaKHR
; CHECK-DAG: extension SPV_KHR_fma{{.*}}spv.FmaKHR
target triple = "spir64"
define spir_func float @f(float %x, ptr addrspace(1) %p, i64 %n) {
  %m = add nsw i64 %n, %n
  %old = atomicrmw xchg ptr addrspace(1) %p, i64 %m monotonic
  %r = call float @llvm.fma.f32(float %x, float %x, float %x)
  ret float %r
}
