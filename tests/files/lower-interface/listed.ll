; Decorations and execution modes that metadata lists are kept or refused.
; RUN: spirula compile %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s
; CHECK-DAG: Volatile
; CHECK-DAG: MaxByteOffset 64
; CHECK-DAG: FPRoundingMode RTP
; CHECK-DAG: DenormPreserve 32
; RUN: sed 's/i32 4459, i32 32/i32 5894, i32 3/' %s | not spirula compile - -o %t 2>&1 | FileCheck %s --check-prefix=VENDOR
; VENDOR: --spirv-ext=+SPV_INTEL_kernel_attributes
; RUN: sed 's/i32 4459, i32 32/i32 17, i32 1/' %s | not spirula compile - -o %t 2>&1 | FileCheck %s --check-prefix=SHORT
; SHORT: fewer operands
; RUN: sed 's/i32 4459, i32 32/i32 99999/' %s | not spirula compile - -o %t 2>&1 | FileCheck %s --check-prefix=UNKNOWN
; UNKNOWN: there is no ExecutionMode 99999
target triple = "spir64"
@g = addrspace(1) global i32 0, !spirv.Decorations !{!{i32 21}}

define spir_kernel void @k(ptr addrspace(1) %p, float %x) !spirv.ParameterDecorations !{!{!{i32 45, i32 64}}, !{}} {
  %n = fptosi float %x to i32, !spirv.Decorations !{!{i32 39, i32 2}}
  store i32 %n, ptr addrspace(1) %p
  ret void
}

!spirv.ExecutionMode = !{!0}
!0 = !{ptr @k, i32 4459, i32 32}
