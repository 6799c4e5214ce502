; An initializer of work-group memory gets a warning, unless it is undefined.
; RUN: spirula compile %s -o %t 2>&1 | FileCheck %s --implicit-check-not=warning && spirv-val %t
; CHECK: warning: {{.*}}@set{{.*}} may ignore
target triple = "spir64"
@set = addrspace(3) global i32 1
@unset = addrspace(3) global i32 undef
