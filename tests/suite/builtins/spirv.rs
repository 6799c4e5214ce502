//! The `__spirv_*` builtins.

use crate::support::{Assembly, HEADER, Launch, compile, run};

#[test]
fn instructions_variables_and_constants_compute() {
    let text = "%pair = type { i32, i32 }
        @__spirv_BuiltInGlobalSize = external addrspace(1) constant <3 x i64>
        declare void @_Z17__spirv_IAddCarryjj(ptr addrspace(1) sret(%pair), i32, i32)
        declare void @_Z18__spirv_ISubBorrowjj(ptr addrspace(1) sret(%pair), i32, i32)
        declare void @_Z20__spirv_SMulExtendedii(ptr addrspace(1) sret(%pair), i32, i32)
        declare i32 @_Z33__spirv_ConvertFToU_Ruint_sat_rtpf(float)
        declare i32 @__spirv_ocl_s_max(i32, i32)
        declare i32 @_Z20__spirv_SpecConstantii(i32, i32)
        declare i64 @_Z25__spirv_BuiltInGlobalSizei(i32)
        declare <2 x i32> @__spirv_IsNan(<2 x float>)
        define spir_kernel void @k(ptr addrspace(1) %out, i32 %minus_two, i32 %one) {
          call void @_Z17__spirv_IAddCarryjj(ptr addrspace(1) sret(%pair) %out, i32 %minus_two, i32 5)
          %p1 = getelementptr %pair, ptr addrspace(1) %out, i64 1
          call void @_Z18__spirv_ISubBorrowjj(ptr addrspace(1) %p1, i32 %one, i32 3)
          %p2 = getelementptr %pair, ptr addrspace(1) %out, i64 2
          call void @_Z20__spirv_SMulExtendedii(ptr addrspace(1) sret(%pair) %p2, i32 %minus_two, i32 4)
          %up = call i32 @_Z33__spirv_ConvertFToU_Ruint_sat_rtpf(float 2.25)
          %least = call i32 @_Z33__spirv_ConvertFToU_Ruint_sat_rtpf(float -9.0)
          %default = call i32 @_Z20__spirv_SpecConstantii(i32 4, i32 11)
          %greater = call i32 @__spirv_ocl_s_max(i32 %minus_two, i32 %default)
          %generic = addrspacecast ptr addrspace(1) @__spirv_BuiltInGlobalSize to ptr addrspace(4)
          %at_y = getelementptr i8, ptr addrspace(4) %generic, i64 8
          %y = load i32, ptr addrspace(4) %at_y
          %at_z = getelementptr i64, ptr addrspace(4) %at_y, i32 %one
          %z = load i64, ptr addrspace(4) %at_z
          %x = call i64 @_Z25__spirv_BuiltInGlobalSizei(i32 0)
          %xz = mul i64 %x, %z
          %narrow = trunc i64 %xz to i32
          %nans = call <2 x i32> @__spirv_IsNan(<2 x float> <float 1.0, float 0x7FF8000000000000>)
          %nan = extractelement <2 x i32> %nans, i32 1
          %a = insertvalue [6 x i32] poison, i32 %up, 0
          %b = insertvalue [6 x i32] %a, i32 %least, 1
          %c = insertvalue [6 x i32] %b, i32 %greater, 2
          %d = insertvalue [6 x i32] %c, i32 %y, 3
          %e = insertvalue [6 x i32] %d, i32 %narrow, 4
          %f = insertvalue [6 x i32] %e, i32 %nan, 5
          %p3 = getelementptr %pair, ptr addrspace(1) %out, i64 3
          store [6 x i32] %f, ptr addrspace(1) %p3
          ret void
        }";
    let output = compile(format!("{HEADER}{text}"));
    assert_eq!(Assembly::of(&output).count("OpDecorate BuiltIn GlobalSize"), 1);
    assert!(Assembly::of(&output).has("OpDecorate SpecId 4"));
    let launch = Launch::new("k").global_size(&[2, 3, 5]).buffer(&[0_i32; 12]).value(-2_i32).value(1_i32);
    assert_eq!(run(&output, launch).get::<i32>(0), [3, 1, -2, 1, -8, -1, 3, 0, 11, 3, 10, -1]);
}
