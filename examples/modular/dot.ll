; data[i] takes 1,000 steps of x = (x * x + x * k) mod (2^61 - 1), written as the mathematics has it. See dot.rules.
target triple = "spirv64-unknown-unknown"

declare spir_func i64 @_Z13get_global_idj(i32)

define spir_kernel void @iterate(ptr addrspace(1) %data, i64 %k) {
entry:
  %i = call spir_func i64 @_Z13get_global_idj(i32 0)
  %at = getelementptr inbounds i64, ptr addrspace(1) %data, i64 %i
  %first = load i64, ptr addrspace(1) %at
  %k.short = and i64 %k, u0x1fffffffffffffff
  %k.wide = zext i64 %k.short to i128
  br label %step

step:
  %x = phi i64 [ %first, %entry ], [ %next, %step ]
  %done = phi i32 [ 0, %entry ], [ %count, %step ]
  %x.short = and i64 %x, u0x1fffffffffffffff
  %x.wide = zext i64 %x.short to i128
  %square = mul i128 %x.wide, %x.wide
  %product = mul i128 %x.wide, %k.wide
  %square.rest = urem i128 %square, u0x1fffffffffffffff
  %product.rest = urem i128 %product, u0x1fffffffffffffff
  %sum = add i128 %square.rest, %product.rest
  %sum.rest = urem i128 %sum, u0x1fffffffffffffff
  %next = trunc i128 %sum.rest to i64
  %count = add i32 %done, 1
  %again = icmp ult i32 %count, 1000
  br i1 %again, label %step, label %end

end:
  store i64 %next, ptr addrspace(1) %at
  ret void
}
