; A kernel whose helper shuffles asks for warps, and another does not. Vulkan needs a profile that has them.
; RUN: spirula compile %s -S -o - | grep -c "SubgroupSize 32" | grep -x 1
; RUN: not spirula compile --target vulkan %s -o %t 2>&1 | FileCheck --check-prefix=REFUSED %s
; REFUSED: assumes sub-groups of 32 work items
; REFUSED: sub-group-sizes = [32]
; RUN: printf 'environment = "vulkan"\nsub-group-sizes = [16, 32]' > %t.toml
; RUN: spirula compile --profile %t.toml %s -o %t --reflect %t.json && grep -c '"subgroup_size": 32' %t.json | grep -x 1
target triple = "nvptx64-nvidia-cuda"

define i32 @swap(i32 %x) {
  %y = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %x, i32 1, i32 31)
  ret i32 %y
}

define void @shuffles(ptr %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %other = call i32 @swap(i32 %thread)
  %at = getelementptr i32, ptr %out, i32 %thread
  store i32 %other, ptr %at
  ret void
}

define ptx_kernel void @plain(ptr %out) {
  store i32 0, ptr %out
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{ptr @shuffles, !"kernel", i32 1}
