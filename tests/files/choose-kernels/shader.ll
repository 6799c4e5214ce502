; RUN: not spirula compile %s -o %t 2>&1 | FileCheck %s
; CHECK: HLSL's shader stages are not supported, and this is a pixel shader
target triple = "spirv-unknown-vulkan1.3-pixel"

define void @main() "hlsl.shader"="pixel" {
  ret void
}
