; SPIR 1.2 has integer samplers, and its access qualifiers in metadata.
; RUN: spirula compile %s -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s
; CHECK-DAG: OpConstantSampler {{.*}} Repeat 1 Linear
; CHECK-DAG: OpConstantSampler {{.*}} ClampToEdge 0 Nearest
; CHECK-DAG: OpTypeImage {{.*}} WriteOnly
target triple = "spir64"
@sampler = internal addrspace(2) constant i32 39
declare <4 x float> @_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f(ptr addrspace(1), i32, <2 x float>)
declare void @_Z12write_imagef11ocl_image2dDv2_iDv4_f(ptr addrspace(1), <2 x i32>, <4 x float>)

define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) !kernel_arg_type !0 !kernel_arg_access_qual !1 {
  %s = load i32, ptr addrspace(2) @sampler
  %a = call <4 x float> @_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f(ptr addrspace(1) %in, i32 %s, <2 x float> zeroinitializer)
  %b = call <4 x float> @_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f(ptr addrspace(1) %in, i32 18, <2 x float> zeroinitializer)
  %sum = fadd <4 x float> %a, %b
  call void @_Z12write_imagef11ocl_image2dDv2_iDv4_f(ptr addrspace(1) %out, <2 x i32> zeroinitializer, <4 x float> %sum)
  ret void
}

!0 = !{!"image2d_t", !"image2d_t"}
!1 = !{!"read_only", !"write_only"}
