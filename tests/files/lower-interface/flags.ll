; Flags become decorations where the target has them.
; RUN: spirula compile %s -o %t && spirv-val %t && spirula dis %t | FileCheck %s
; RUN: spirula compile --spirv-max-version 1.3 %s -o %t && spirv-val %t && spirula dis %t | FileCheck %s --check-prefix=OLD
; RUN: spirula compile --spirv-max-version 1.3 --spirv-ext=+SPV_KHR_no_integer_wrap_decoration %s -o %t && spirv-val %t && spirula dis %t | FileCheck %s --check-prefixes=EXTENSION,CHECK
; EXTENSION: OpExtension "SPV_KHR_no_integer_wrap_decoration"
; CHECK: FPFastMathMode NotNaN|NSZ
; CHECK: NoSignedWrap
; OLD-NOT: NoSignedWrap
target triple = "spir64"
define spir_func i32 @f(i32 %a, float %x) {
  %y = fdiv nnan nsz float %x, 3.0
  %b = fptosi float %y to i32
  %c = sub nsw i32 %a, %b
  ret i32 %c
}
