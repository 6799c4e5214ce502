; Float operations use their extensions, and otherwise loop.
; RUN: spirula compile %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s --check-prefix=LOOPS --implicit-check-not=OpAtomicF
; LOOPS-COUNT-4: OpAtomicCompareExchange
; RUN: spirula compile --spirv-ext=+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s
; CHECK-COUNT-2: OpAtomicFAddEXT
; CHECK: OpAtomicFMinEXT
; CHECK: OpAtomicCompareExchange
; CHECK-NOT: OpAtomic
target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %out) {
  %a = atomicrmw fadd ptr addrspace(1) %out, float 1.0 seq_cst
  %b = atomicrmw fsub ptr addrspace(1) %out, float %a seq_cst
  %c = atomicrmw fmin ptr addrspace(1) %out, float %b seq_cst
  %d = atomicrmw fminimum ptr addrspace(1) %out, float %c seq_cst
  ret void
}
