; A bare pointer stands for one kind of handle.
; RUN: split-file %s %t

;--- kinds.ll
; RUN: not spirula compile %t/kinds.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=KINDS
; KINDS: two kinds
target triple = "spir64"
declare i32 @_Z15get_image_width14ocl_image2d_ro(ptr addrspace(1))
declare i32 @_Z15get_image_width14ocl_image3d_ro(ptr addrspace(1))
define i32 @f(ptr addrspace(1) %p) {
  %a = call i32 @_Z15get_image_width14ocl_image2d_ro(ptr addrspace(1) %p)
  %b = call i32 @_Z15get_image_width14ocl_image3d_ro(ptr addrspace(1) %p)
  ret i32 %b
}

;--- address.ll
; RUN: not spirula compile %t/address.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=ADDRESS
; ADDRESS: used as an address
target triple = "spir64"
declare i32 @_Z15get_image_width14ocl_image2d_ro(ptr addrspace(1))
define i32 @f(ptr addrspace(1) %p) {
  %a = call i32 @_Z15get_image_width14ocl_image2d_ro(ptr addrspace(1) %p)
  %b = load i32, ptr addrspace(1) %p
  ret i32 %b
}
