; An `alloca` in a loop is refused only if its address may be kept, here by a callee.
; RUN: spirula compile %s -o %t && spirv-val %t
; RUN: spirula compile --target vulkan %s -o %t && spirv-val --target-env vulkan1.3 %t
; RUN: sed 's/store i32 1, ptr %back/store ptr %back, ptr %kept/' %s > %t.ll
; RUN: not spirula compile %t.ll -o %t 2>&1 | FileCheck %s
; RUN: not spirula compile --target vulkan %t.ll -o %t 2>&1 | FileCheck %s
; CHECK: may outlive its iteration
target triple = "spir64"
define internal ptr @same(ptr %p) {
  ret ptr %p
}

define internal i32 @callee(ptr %kept, ptr %p) {
  %own = alloca ptr
  store ptr %p, ptr %own
  %q = load ptr, ptr %own
  %old = load volatile ptr, ptr %kept
  %back = call ptr @same(ptr %q)
  store i32 1, ptr %back
  %r = load i32, ptr %old
  ret i32 %r
}

define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %kept = alloca ptr
  br label %loop
loop:
  %a = alloca i32
  %r = call i32 @callee(ptr %kept, ptr %a)
  store i32 %r, ptr addrspace(1) %out
  %again = icmp eq i32 %r, 0
  br i1 %again, label %loop, label %done
done:
  ret void
}
