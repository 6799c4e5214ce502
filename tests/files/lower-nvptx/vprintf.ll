; `vprintf` takes its arguments from a buffer, each at its own alignment.
; RUN: spirula run %s -O1 --global 1 --arg 3 | FileCheck %s
; CHECK: hi 3 -5000000000 2.50
target triple = "nvptx64-nvidia-cuda"

@format = private constant [17 x i8] c"%s %d %lld %.2f\0A\00"
@word = private constant [3 x i8] c"hi\00"

declare i32 @vprintf(ptr, ptr)

define ptx_kernel void @k(i32 %n) {
  %buffer = alloca { ptr, i32, i64, double }
  %third = getelementptr i8, ptr %buffer, i64 16
  store i64 -5000000000, ptr %third
  br label %print
print:
  %second = getelementptr i8, ptr %buffer, i64 8
  %fourth = getelementptr i8, ptr %buffer, i64 24
  store ptr @word, ptr %buffer
  store i32 %n, ptr %second
  store double 2.5, ptr %fourth
  call i32 @vprintf(ptr @format, ptr %buffer)
  ret void
}
