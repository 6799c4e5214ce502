; The source of opencl.txt and vulkan.txt, which are what release 0.1.0 printed with `--print-after all`.
target triple = "spirv64-unknown-unknown"

@counter = internal addrspace(3) global i32 undef

declare spir_func i64 @_Z13get_global_idj(i32)
declare spir_func void @_Z7barrierj(i32)

define internal spir_func void @bump(ptr %p, i32 %by) {
  %old = load i32, ptr %p
  %new = add i32 %old, %by
  store i32 %new, ptr %p
  ret void
}

define spir_kernel void @k(ptr addrspace(1) %data) !reqd_work_group_size !0 {
entry:
  %sum = alloca i32
  store i32 0, ptr %sum
  store i32 0, ptr addrspace(3) @counter
  call spir_func void @_Z7barrierj(i32 1)
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %at = getelementptr i32, ptr addrspace(1) %data, i64 %id
  %x = load i32, ptr addrspace(1) %at
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %least = call i32 @llvm.umin.i32(i32 %x, i32 %i)
  call spir_func void @bump(ptr %sum, i32 %least)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 4
  br i1 %again, label %loop, label %done
done:
  %before = atomicrmw add ptr addrspace(3) @counter, i32 1 monotonic
  call spir_func void @_Z7barrierj(i32 1)
  %items = load i32, ptr addrspace(3) @counter
  %wide = zext i32 %x to i96
  %shifted = mul i96 %wide, 18446744073709551617
  %top = lshr i96 %shifted, 64
  %same = trunc i96 %top to i32
  %frozen = freeze i32 %same
  %total = load i32, ptr %sum
  %a = add i32 %total, %frozen
  %b = add i32 %a, %items
  store i32 %b, ptr addrspace(1) %at
  ret void
}

!0 = !{i32 2, i32 1, i32 1}
