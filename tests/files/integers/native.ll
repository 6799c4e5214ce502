; Wide switches and divisions are native only where the target says so.
; RUN: spirula compile --spirv-ext=+SPV_ALTERA_arbitrary_precision_integers %s -o %t.spv 2>&1 | FileCheck %s --check-prefix=WARNING
; WARNING: warning: {{.*}}--profile
; RUN: spirv-val %t.spv && spirula dis %t.spv | FileCheck %s --check-prefix=NATIVE --implicit-check-not=OpFunctionCall
; NATIVE: OpSwitch {{.*}} !0x0 !0x0 !0x1 !0x0
; RUN: spirula compile --profile pocl %s -o %t.spv 2>&1 | count 0
; RUN: spirv-val %t.spv && spirula dis %t.spv | FileCheck %s
; CHECK: OpTypeInt 128
; CHECK-DAG: OpSwitch {{.*}} 5 {{.*}} 3
; CHECK-DAG: OpFunctionCall
target triple = "spir64"
define spir_func i128 @f(i128 %x) {
  switch i128 %x, label %no [ i128 18446744073709551616, label %yes  i128 3, label %yes ]
yes:
  %r = udiv i128 1000000000000000000000, %x
  ret i128 %r
no:
  ret i128 0
}
