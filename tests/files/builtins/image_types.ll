; An image's type spreads through fields and phis, but not to the field beside it.
; RUN: spirula compile %s -o %t && spirv-val %t && spirula dis %t | FileCheck %s --implicit-check-not=OpConvertPtrToU
; CHECK: OpTypeImage {{.*}} 3D {{.*}} WriteOnly
target triple = "spir64"
declare i32 @_Z15get_image_width14ocl_image3d_wo(ptr addrspace(1))
define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %a, ptr addrspace(1) %b, i32 %n) {
entry:
  %pair = alloca { ptr addrspace(1), ptr addrspace(1) }
  %second = getelementptr i8, ptr %pair, i64 8
  store ptr addrspace(1) %out, ptr %pair
  store ptr addrspace(1) %a, ptr %second
  %field = getelementptr { ptr addrspace(1), ptr addrspace(1) }, ptr %pair, i32 0, i32 1
  %loaded = load ptr addrspace(1), ptr %field
  %zero = icmp eq i32 %n, 0
  br i1 %zero, label %other, label %join
other:
  br label %join
join:
  %image = phi ptr addrspace(1) [ %loaded, %entry ], [ %b, %other ]
  %width = call i32 @_Z15get_image_width14ocl_image3d_wo(ptr addrspace(1) %image)
  %first = load ptr addrspace(1), ptr %pair
  store i32 %width, ptr addrspace(1) %first
  ret void
}
