; Every block stands before the one that defines its operands. out[0] becomes 3 * (1 + 2 + … + out[0]).
target triple = "spir64"

@0 = internal addrspace(2) constant i32 3
@factor = internal alias i32, ptr addrspace(2) @0
@exported = alias i32 (i32), ptr @triple

define internal spir_func i32 @triple(i32 %x) {
  %factor = load i32, ptr addrspace(2) @factor
  %product = mul i32 %x, %factor
  ret i32 %product
}

define spir_kernel void @k(ptr addrspace(1) %out) {
entry:
  br label %start
end:
  %result = call spir_func i32 @exported(i32 %next_sum)
  store i32 %result, ptr addrspace(1) %out
  ret void
loop:
  %i = phi i32 [ %n, %start ], [ %next, %loop ], [ %next, %loop ]
  %sum = phi i32 [ %next_sum, %loop ], [ 0, %start ], [ %next_sum, %loop ]
  %next_sum = add i32 %sum, %i
  %next = sub i32 %i, 1
  switch i32 %next, label %loop [ i32 0, label %end  i32 2, label %loop ]
start:
  %n = load i32, ptr addrspace(1) %out
  br label %loop
}
