; What has no form in SPIR-V is refused by its own name, and only if a kernel reaches it.
; RUN: not spirula compile %s -o %t 2>&1 | FileCheck --check-prefix=NONE %s
; NONE: has no kernel
; RUN: spirula compile --kernel harmless %s -o %t
; RUN: not spirula compile --kernel assembly %s -o %t 2>&1 | FileCheck --check-prefix=PTX %s
; PTX: inline PTX is not supported: `mov.u32`
; RUN: not spirula compile --kernel texture %s -o %t 2>&1 | FileCheck --check-prefix=TEXTURE %s
; TEXTURE: textures and surfaces are not supported
; RUN: not spirula compile --kernel misdeclared %s -o %t 2>&1 | FileCheck --check-prefix=TYPES %s
; TYPES: `__nv_sqrtf` is called with the wrong arguments or result
target triple = "nvptx64-nvidia-cuda"

declare i32 @__nv_sqrtf(i32)

define void @harmless() {
  ret void
}

define void @assembly() {
  %id = call i32 asm "mov.u32 $0, %smid;", "=r"()
  ret void
}

define void @texture(i64 %handle) {
  %texel = call { float, float, float, float } @llvm.nvvm.tex.unified.1d.v4f32.s32(i64 %handle, i32 0)
  ret void
}

define void @misdeclared() {
  %root = call i32 @__nv_sqrtf(i32 4)
  ret void
}
