; One instruction with two results is chosen for both of their users.
; RUN: split-file %s %t
; RUN: spirula compile --rules %t/test.rules --profile %t/profile.toml --cost spv.UMulExtended=5 %t/input.ll -o %t.spv && spirv-val %t.spv && spirula dis %t.spv | FileCheck %s --implicit-check-not=OpIMul --implicit-check-not='OpExtInst %'
; CHECK: OpUMulExtended
; CHECK-NOT: OpUMulExtended

;--- test.rules
(rule low (spv.IMul ?x ?y) (spv.CompositeExtract (spv.UMulExtended ?x ?y) 0))
(rule high (ocl.u_mul_hi ?x ?y) (spv.CompositeExtract (spv.UMulExtended ?x ?y) 1))
(rule look (spv.BitwiseXor ?x ?y) (spv.BitwiseXor ?y ?x))

;--- profile.toml
avoid = []

;--- input.ll
target triple = "spir64"
declare spir_func i32 @_Z6mul_hijj(i32, i32)

define spir_func i32 @f(i32 %a, i32 %b) {
  %l = mul i32 %a, %b
  %h = call spir_func i32 @_Z6mul_hijj(i32 %a, i32 %b)
  %r = xor i32 %l, %h
  ret i32 %r
}
