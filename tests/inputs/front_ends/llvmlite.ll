; What llvmlite writes unless it is given a triple: quoted names, typed pointers, a variable for every value, and libm.
; flags: --kernel k
; in: 9.0 -2.5
; out: 3.0 2.5 20
target triple = "unknown-unknown-unknown"
target datalayout = ""

@"table" = internal constant [2 x i32] [i32 10, i32 20]

declare float @"sqrtf"(float %".1")
declare float @"llvm.fabs.f32"(float %".1")

define void @"put"(float* %"to", float %"x") {
entry:
  store float %"x", float* %"to"
  ret void
}

define void @"k"(float* %"in", float* %"out") {
entry:
  %"slot" = alloca float*
  %"mine" = alloca float
  store float* %"out", float** %"slot"
  %".5" = load float, float* %"in"
  %".6" = call float @"sqrtf"(float %".5")
  %".7" = load float*, float** %"slot"
  call void @"put"(float* %".7", float %".6")
  %".9" = getelementptr float, float* %"in", i32 1
  %".10" = load float, float* %".9"
  call void @"put"(float* %"mine", float %".10")
  %".11" = load float, float* %"mine"
  %".12" = call float @"llvm.fabs.f32"(float %".11")
  %".13" = getelementptr float, float* %"out", i32 1
  store float %".12", float* %".13"
  %".14" = fcmp olt float %".10", 0.0
  %".15" = zext i1 %".14" to i32
  %".16" = getelementptr [2 x i32], [2 x i32]* @"table", i32 0, i32 %".15"
  %".17" = load i32, i32* %".16"
  %".18" = getelementptr float, float* %"out", i32 2
  %".19" = bitcast float* %".18" to i32*
  store i32 %".17", i32* %".19"
  ret void
}
