; Definitions, and overloads that OpenCL C does not have, are the user's.
; RUN: spirula compile %s -o %t && spirv-val %t && spirula dis %t | FileCheck %s --implicit-check-not=OpFunctionCall --implicit-check-not='OpExtInst {{.}}'
; CHECK-COUNT-6: OpFunctionCall
target triple = "spir64"
define float @_Z3sinf(float %x) noinline { ret float %x }
declare float @cos(float)
declare float @_Z3tan5Angle(float)
declare float @_ZN4mine3expEf(float)
declare float @_Z17convert_float_oddf(float)
declare float @_Z15__spirv_my_ownsf(float)
define float @f(float %x) {
  %a = call float @_Z3sinf(float %x)
  %b = call float @cos(float %a)
  %c = call float @_Z3tan5Angle(float %b)
  %d = call float @_ZN4mine3expEf(float %c)
  %e = call float @_Z17convert_float_oddf(float %d)
  %f = call float @_Z15__spirv_my_ownsf(float %e)
  ret float %f
}
