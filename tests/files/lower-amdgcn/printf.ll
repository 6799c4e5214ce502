; HIP prints with a chain of calls, which pass every number as 64 bits.
; RUN: spirula run %s -O1 --global 1 --arg 3 | FileCheck %s
; CHECK: 3 2.5
target triple = "amdgcn-amd-amdhsa"

@format = private addrspace(4) constant [7 x i8] c"%d %g\0A\00"

declare i64 @__ockl_printf_begin(i64)
declare i64 @__ockl_printf_append_string_n(i64, ptr, i64, i32)
declare i64 @__ockl_printf_append_args(i64, i32, i64, i64, i64, i64, i64, i64, i64, i32)

define amdgpu_kernel void @k(i32 %n) {
  %wide = zext i32 %n to i64
  %begun = call i64 @__ockl_printf_begin(i64 0)
  %text = call i64 @__ockl_printf_append_string_n(i64 %begun, ptr addrspacecast (ptr addrspace(4) @format to ptr), i64 7, i32 0)
  call i64 @__ockl_printf_append_args(i64 %text, i32 2, i64 %wide, i64 u0x4004000000000000, i64 0, i64 0, i64 0, i64 0, i64 0, i32 1)
  ret void
}
