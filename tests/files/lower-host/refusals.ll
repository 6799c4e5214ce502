; RUN: not spirula compile %s -o %t 2>&1 | FileCheck --check-prefix=NONE %s
; NONE: give `--kernel NAME`
; RUN: not spirula compile --kernel result %s -o %t 2>&1 | FileCheck --check-prefix=RESULT %s
; RESULT: a kernel cannot return a value
; RUN: not spirula compile --kernel constructed %s -o %t 2>&1 | FileCheck --check-prefix=CONSTRUCTED %s
; CONSTRUCTED: a constructor may set this variable
; RUN: not spirula compile --kernel heap %s -o %t 2>&1 | FileCheck --check-prefix=HEAP %s
; HEAP: memory from a heap is not supported: `malloc`
target triple = "x86_64-unknown-linux-gnu"

@seed = global i32 0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @start, ptr null }]

declare ptr @malloc(i64)

define internal void @start() {
  store i32 7, ptr @seed
  ret void
}

define i32 @result() {
  ret i32 0
}

define void @constructed(ptr %out) {
  %seed = load i32, ptr @seed
  store i32 %seed, ptr %out
  ret void
}

define void @heap() {
  %memory = call ptr @malloc(i64 4)
  ret void
}
