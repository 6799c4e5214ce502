; A profile chooses the spelling of an extension.
; RUN: spirula compile --profile pocl --spirv-ext=all %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s -DVENDOR=INTEL
; RUN: spirula compile --spirv-ext=all %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s -DVENDOR=ALTERA
; CHECK: OpExtension "SPV_[[VENDOR]]_arbitrary_precision_integers"
; CHECK: OpTypeInt 24
target triple = "spir64"
define spir_func i24 @f(i24 %x) {
  ret i24 %x
}
