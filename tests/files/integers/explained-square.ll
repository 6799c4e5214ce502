; Both sides of the explanation call one value by one name.
; RUN: spirula compile --explain %s -o %t.spv 2>&1 | FileCheck %s
; CHECK: from: (spv.IMul a:i128 a:i128)
; CHECK-NEXT: to: (pseudo.WideMulAdd a:i128 a:i128
target triple = "spir64"
define spir_func i128 @square(i128 %x) {
  %y = mul i128 %x, %x
  ret i128 %y
}
