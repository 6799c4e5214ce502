; data[i] *= 9, with one work item for each i. See times-nine.rules.
target triple = "spirv64-unknown-unknown"

declare spir_func i64 @_Z13get_global_idj(i32)

define spir_kernel void @scale(ptr addrspace(1) %data) {
  %i = call spir_func i64 @_Z13get_global_idj(i32 0)
  %at = getelementptr inbounds i32, ptr addrspace(1) %data, i64 %i
  %old = load i32, ptr addrspace(1) %at
  %new = mul i32 %old, 9
  store i32 %new, ptr addrspace(1) %at
  ret void
}
