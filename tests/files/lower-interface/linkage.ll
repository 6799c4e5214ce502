; Linkage follows the symbols, and what nothing uses goes.
; RUN: spirula compile %s -o %t && spirv-val %t && spirula dis %t | FileCheck %s --implicit-check-not='= OpFunction {{.}}'
; RUN: spirula compile --spirv-ext=+SPV_KHR_linkonce_odr %s -o %t && spirv-val %t && spirula dis %t | FileCheck %s --check-prefix=ONCE
; CHECK-DAG: "imported" Import
; CHECK-DAG: "shared" Export
; CHECK-DAG: "exported" Export
; CHECK-COUNT-3: = OpFunction %
; ONCE: "shared" LinkOnceODR
target triple = "spir64"
declare spir_func void @imported()
declare spir_func void @unused()
define linkonce_odr spir_func void @shared() {
  call spir_func void @imported()
  ret void
}
define internal spir_func void @hidden() {
  ret void
}
define spir_func void @exported() {
  call spir_func void @shared()
  ret void
}
