; Each `=>` is a piece of the printed IR, in order, with the numbers of values left out.
; MLIR keeps those after `=>` too, but not those after `=>>`.
target triple = "spir64"

%s = type <{ i8, [2 x i16] }>
%o = type opaque

; => llvm.metadata = {
; => spirv.ExecutionMode = [[const(@init:ptr<0>), 33]]
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @init, ptr null }]
@llvm.used = appending global [1 x ptr] [ptr @g], section "llvm.metadata"
; => global @a : i32 at ptr<1> = 5:i32 {align = 4}
@a = addrspace(1) global i32 5, align 4
; => global internal @z : array<40, i8> at ptr<1> = null:
@z = internal addrspace(1) global [40 x i8] zeroinitializer
; => global internal @u : array<4, f32> at ptr<3> = undef:
@u = internal addrspace(3) global [4 x float] undef
; => global @e : struct{name = "o"}<> at ptr<1>
@e = external addrspace(1) global %o
; => constant internal @text : array<3, i8> at ptr<2> = [104:i8, 255:i8, 0:i8]
@text = private addrspace(2) constant [3 x i8] c"h\FF\00"
; => constant linkonce @m
; => 0x7c01:f16]:array<2, f16>, null:array<2, f16>]
@m = linkonce_odr addrspace(2) constant [2 x [2 x half]] [[2 x half] [half 1.0, half 0xH7C01], [2 x half] zeroinitializer]
; => global @w : array<2, i128> at ptr<1> = [340282366920938463463374607431768211455:i128, 18446744073709551616:i128]
@w = weak addrspace(1) global [2 x i128] [i128 -1, i128 18446744073709551616]
; => [[1:i24, 2:i24]:vector<2, i24>, [3:i24, 16777215:i24]:vector<2, i24>]
@v = addrspace(1) global [2 x <2 x i24>] [<2 x i24> <i24 1, i24 2>, <2 x i24> <i24 3, i24 -1>]
; => [0:i1, 1:i1, 1:i1]
@bits = addrspace(1) global <3 x i1> <i1 false, i1 true, i1 true>
; => (@z:ptr<1>, 3:i64) {element = i8}:ptr<1>, [1:i8, [1:i16, 2:i16]
@t = addrspace(1) global { ptr addrspace(1), %s } { ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @z, i64 3), %s <{ i8 1, [2 x i16] [i16 1, i16 2] }> }
@other = internal alias void (ptr), ptr @g

; => kernel @init
define spir_kernel void @init() {
  ret void
}

; => function @printf : fn(ptr<2> ...) -> i32
declare i32 @printf(ptr addrspace(2), ...)

; => function linkonce @g : fn(ptr<0>) -> void {alwaysinline = unit, llvm.attributes = {foo = "bar"}, parameters = [{align = 2, byval = packed{name = "s"}<i8, array<2, i16>>
; =>> name = "p"
; => readonly = unit}
define linkonce_odr void @g(ptr byval(%s) align 2 %p) alwaysinline memory(read) "foo"="bar" {
  ret void
}

; => fn(!spirv.Image<void, 1, 0, 0, 0, 0, 0, 2>, ptr<0>, i8) -> i8
; => [{}, {dereferenceable = 4, noalias = unit, nocapture = unit, readonly = unit}, {signext = unit}], readnone = unit, result = {zeroext = unit}
declare zeroext i8 @h(target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 2), ptr noalias captures(none) readonly dereferenceable(4), i8 signext) memory(none)

; => intel_reqd_sub_group_size = [8], reqd_work_group_size = [1, 2, 3], vec_type_hint = [const(undef:vector<4, i32>), 1]
define spir_kernel void @k(ptr addrspace(1) %p, i128 %x, float %f, <4 x float> %v, <4 x i1> %mask) !reqd_work_group_size !0 !intel_reqd_sub_group_size !1 !vec_type_hint !2 {
entry:
  ; => llvm.alloca(1:i32) {align = 4, element = packed
  %local = alloca %s, align 4
  ; =>> llvm.add nsw nuw
  ; => (%, 340282366920938463463374607431768211451:i128)
  %a = add nsw nuw i128 %x, -5
  ; => llvm.lshr exact(
  %b = lshr exact i128 %a, 3
  ; => llvm.or disjoint(
  %c = or disjoint i128 %b, 1
  %d = trunc i128 %c to i32
  ; => llvm.zext nneg(
  %e = zext nneg i32 %d to i64
  ; =>> llvm.getelementptr inbounds
  ; => (%, %, 1:i32, 1:i64)
  %g = getelementptr inbounds %s, ptr addrspace(1) %p, i64 %e, i32 1, i64 1
  ; => {align = 4, ordering = "acquire", syncscope = "workgroup", volatile = unit}
  %l = load atomic volatile i32, ptr addrspace(1) %g syncscope("workgroup") acquire, align 4
  ; => llvm.store(%, 9:i32) {align = 2, nontemporal = unit}
  store i32 9, ptr addrspace(1) %p, align 2, !nontemporal !6
  ; => (%, 1:i32, 2:i32) {align = 4, failure_ordering = "monotonic", ordering = "seq_cst", weak = unit}
  %pair = cmpxchg weak ptr addrspace(1) %p, i32 1, i32 2 seq_cst monotonic, align 4
  ; => {indices = [1]}
  %matched = extractvalue { i32, i1 } %pair, 1
  ; => llvm.fence() {ordering = "release", syncscope = "singlethread"}
  fence syncscope("singlethread") release
  ; => llvm.fadd nnan contract(%, 0x7fa00000:f32)
  %sum = fadd nnan contract float %f, 0x7FF4000000000000
  ; => llvm.fdiv ninf arcp(
  %quotient = fdiv ninf arcp float %f, %sum
  ; => llvm.select nsz afn(%, %, poison:f32)
  %chosen = select nsz afn i1 %matched, float %sum, float poison
  ; => {mask = [-1, 5]}
  %lanes = shufflevector <4 x float> %v, <4 x float> %v, <2 x i32> <i32 poison, i32 5>
  ; => llvm.intrinsic reassoc(%, %) {name = "vector.reduce.fadd"}
  %total = call reassoc float @llvm.vector.reduce.fadd.v4f32(float %f, <4 x float> %v)
  ; => (%) {metadata = ["round.upward", "fpexcept.strict"], name = "experimental.constrained.fptrunc"}
  %short = call half @llvm.experimental.constrained.fptrunc.f16.f32(float %f, metadata !"round.upward", metadata !"fpexcept.strict")
  ; => (%, 1:i1) {name = "ctlz"}
  %zeros = call i32 @llvm.ctlz.i32(i32 %d, i1 true)
  ; => (%, 3:i32) {name = "is.fpclass"}
  %class = call i1 @llvm.is.fpclass.f32(float %f, i32 3)
  ; => (%) {name = "fptosi.sat"}
  %whole = call i32 @llvm.fptosi.sat.i32.f32(float %f)
  ; => (%, %, %) {name = "masked.store", parameters = [{}, {align = 4}, {}]}
  call void @llvm.masked.store.v4f32.p1(<4 x float> %v, ptr addrspace(1) align 4 %p, <4 x i1> %mask)
  ; => (%, 0:i8, 5:i64, 1:i1) {name = "memset.inline", parameters = [{align = 4}, {}, {}, {}]}
  call void @llvm.memset.inline.p0.i64(ptr align 4 %local, i8 0, i64 5, i1 true)
  ; => (4:i64, %) {name = "invariant.start"}
  %token = call ptr @llvm.invariant.start.p0(i64 4, ptr %local)
  ; => llvm.intrinsic(1:i1) {name = "assume"}
  call void @llvm.assume(i1 true) [ "align"(ptr %local, i32 4) ]
  ; => llvm.call(@printf:ptr<0>, @text:ptr<2>, %) : i32
  %printed = call i32 (ptr addrspace(2), ...) @printf(ptr addrspace(2) @text, i32 %d)
  ; => llvm.call(@g:ptr<0>, %) {parameters = [{byval = packed
  call void @other(ptr byval(%s) %local)
  ; => llvm.switch(%, 18446744073709551616:i128, 7:i128) [^1(1:i32), ^2(), ^1(1:i32)]
  switch i128 %x, label %loop [ i128 18446744073709551616, label %end  i128 7, label %loop ]
loop:
  %carried = phi i32 [ 1, %entry ], [ 1, %entry ], [ %d, %loop ]
  ; => [^1(%), ^2()] {llvm.metadata = {llvm.loop = [unit, ["llvm.loop.unroll.count", 4]], prof = ["branch_weights", 1, 2]}}
  br i1 %class, label %loop, label %end, !llvm.loop !3, !prof !5
end:
  unreachable
}

!0 = !{i32 1, i32 2, i32 3}
!1 = !{i32 8}
!2 = !{<4 x i32> undef, i32 1}
!3 = distinct !{!3, !4}
!4 = !{!"llvm.loop.unroll.count", i32 4}
!5 = !{!"branch_weights", i32 1, i32 2}
!6 = !{i32 1}
