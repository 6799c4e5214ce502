//! What a driver would get wrong if the shader left it free to, and what the device must have.

use serde_json::json;
use spirula::Target;

use super::{Shader, lavapipe, narrow_target};
use crate::support::{Assembly, HEADER, Launch, clang, compile, refusal, run_all};

/// The kernel `k`, whose `body` finds its buffer in `%data`.
fn kernel(outside: &str, body: &str) -> String {
    format!("{HEADER}{outside}\ndefine spir_kernel void @k(ptr addrspace(1) %data) {{\n{body}\nret void }}")
}

fn assembly(input: impl AsRef<[u8]>) -> Assembly {
    Assembly::of(&Shader::new(&lavapipe(), input).output)
}

#[test]
fn conversions_and_contractible_operations_still_round() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global float *x, global int *n, global double *wide) {
            n[0] = (int)(float)n[0];
            n[1] = (uint)(float)(uint)n[1];
            x[0] = (half)x[0];
            x[1] = (x[1] + 12582912.0f) - 12582912.0f;
            x[2] = ((x[2] + x[3]) - x[2]) - x[3];
            x[3] = (int)x[4];
            *wide = (float)*wide;
        }";
    let launch = Launch::new("k").buffer(&[1.0001_f32, 2.7, 1e8, 1.0, -3.5]).buffer(&[(1 << 24) + 1; 2]);
    let shader = Shader::new(&lavapipe(), clang(source, &["-O2", "-ffp-contract=fast"]));
    let results = &shader.dispatch(&[launch.buffer(&[0.1_f64])])[0];
    assert_eq!(results.get::<f32>(0)[..4], [1.0, 3.0, -1.0, -3.0]);
    assert_eq!(results.get::<i32>(1), [1 << 24; 2]);
    assert_eq!(results.get::<f64>(2), [f64::from(0.1_f32)]);
}

#[test]
fn contract_fuses_and_only_reassoc_frees_the_driver() {
    let source = "kernel void k(global float *x) { x[0] = x[1] * x[2] + x[3]; x[4] -= x[5]; }";
    let contracted = assembly(clang(source, &["-O2", "-ffp-contract=fast"]));
    let counts = ["OpExtInst Fma", "OpFMul", "OpDecorate NoContraction"].map(|pattern| contracted.count(pattern));
    assert_eq!(counts, [1, 0, 2]);
    let fast = assembly(clang(source, &["-O2", "-cl-fast-relaxed-math", "-ffp-contract=fast"]));
    assert!(!fast.has("NoContraction") && !fast.has("SignedZeroInfNanPreserve"), "{fast}");
}

#[test]
fn any_float_computation_keeps_the_special_values() {
    let computations =
        ["dot(*(global float4 *)x, *(global float4 *)x)", "sub_group_reduce_add(*x)", "sub_group_reduce_min(*x)"];
    for computation in computations {
        let source = format!("kernel void k(global float *x) {{ *x = {computation}; }}");
        assert!(assembly(clang(&source, &["-O2"])).has("OpExecutionMode SignedZeroInfNanPreserve 32"), "{computation}");
    }
}

#[test]
fn a_plain_pointer_reaches_whatever_it_was_made_from() {
    // Each way makes `%other`, which points to the first word of the buffer, or else to a 7 in work-group memory.
    let ways = [
        ("%n = ptrtoint ptr addrspace(1) %data to i64  %other = inttoptr i64 %n to ptr", 8),
        ("store volatile ptr addrspace(1) %data, ptr %slot  %other = load volatile ptr, ptr %slot", 8),
        ("%other = addrspacecast ptr addrspace(1) %data to ptr", 8),
        ("store i32 7, ptr addrspace(3) @shared  %other = addrspacecast ptr addrspace(3) @shared to ptr", 7),
    ];
    for (way, first) in ways {
        let body = format!(
            "%own = alloca i32  %slot = alloca ptr
            store i32 5, ptr %own
            {way}
            %second = getelementptr i32, ptr addrspace(1) %data, i32 1
            %choice = load i32, ptr addrspace(1) %second
            %is_own = icmp eq i32 %choice, 0
            %chosen = select i1 %is_own, ptr %own, ptr %other
            %old = load i32, ptr %chosen
            store i32 %old, ptr addrspace(1) %second"
        );
        let shader = Shader::new(&lavapipe(), kernel("@shared = addrspace(3) global i32 undef", &body));
        let results = shader.dispatch(&[0, 1].map(|choice| Launch::new("k").buffer(&[8, choice])));
        assert_eq!([results[0].get::<i32>(0), results[1].get(0)], [[8, 5], [8, first]], "{way}");
    }
}

#[test]
fn a_global_in_the_private_address_space_may_only_be_read() {
    let table = "@table = global [2 x i32] [i32 3, i32 4]";
    let read = "%index = load i32, ptr addrspace(1) %data
        %place = getelementptr i32, ptr @table, i32 %index
        %entry = load i32, ptr %place
        store i32 %entry, ptr addrspace(1) %data";
    let shader = Shader::new(&lavapipe(), kernel(table, read));
    assert_eq!(shader.dispatch(&[Launch::new("k").buffer(&[1])])[0].get::<i32>(0), [4]);
    for write in ["store i32 1, ptr @table", "atomicrmw add ptr @table, i32 1 seq_cst"] {
        let error = refusal(&lavapipe(), kernel(table, write));
        assert!(error.message().contains("`@table` is a writable variable"), "{error}");
    }
}

#[test]
fn buffer_accesses_are_coherent_where_something_orders_them() {
    let cases = [
        ("", false),
        ("barrier(CLK_LOCAL_MEM_FENCE)", false),
        ("atomic_inc(words)", false),
        ("barrier(CLK_GLOBAL_MEM_FENCE)", true),
        ("fence()", true),
        ("atomic_store_explicit((global atomic_int *)words, 1, memory_order_release)", true),
    ];
    for (between, is_coherent) in cases {
        let source = format!(
            "__attribute__((noinline)) int get(global short *from) {{ return *from; }}
            __attribute__((noinline)) void fence(void) {{ mem_fence(CLK_GLOBAL_MEM_FENCE); }}
            kernel void k(global int *words, constant float *table) {{
                words[1] = 6;
                {between};
                words[2] = get((global short *)&words[1]) + *table;
            }}"
        );
        let shader = Shader::new(&lavapipe(), clang(&source, &["-O2"]));
        // A block for the kernel's words and one for its callee's shorts, but none for the constant floats.
        let blocks = Assembly::of(&shader.output).count("OpMemberDecorate Coherent");
        assert_eq!(blocks, if is_coherent { 2 } else { 0 }, "{between}");
        if between == "fence()" {
            assert_eq!(
                shader.dispatch(&[Launch::new("k").buffer(&[0; 3]).buffer(&[1_f32])])[0].get::<i32>(0),
                [0, 6, 7]
            );
        }
    }
}

#[test]
fn bit_fields_of_every_width_are_as_on_opencl() {
    let source = "#define FIELDS(T, i) \\
            out[i] = bitfield_insert((T)in[0], (T)in[1], offset, count); \\
            out[i + 1] = bitfield_extract_signed((T)in[0], offset, count); \\
            out[i + 2] = bitfield_extract_unsigned((T)in[0], offset, count);
        kernel void k(global ulong *in, global long *out, uint offset, uint count) {
            FIELDS(uchar, 0) FIELDS(ushort, 3) FIELDS(uint, 6) FIELDS(ulong, 9)
            out[12] = bitfield_extract_signed(vload2(0, in), offset, count).y;
        }";
    let launch = Launch::new("k").buffer(&[0x1234_5678_9abc_def5_u64, !0x40]).buffer(&[0_u64; 13]);
    let launches = [(0, 8), (3, 4), (8, 0)].map(|(offset, count)| launch.clone().value(offset).value(count));
    let bitcode = clang(source, &["-O2"]);
    let expected = run_all(&compile(&bitcode).bytes(), &launches);
    for target in [lavapipe(), narrow_target()] {
        let shader = Shader::new(&target, &bitcode);
        assert_eq!(Assembly::of(&shader.output).count("OpBitFieldInsert"), 1);
        for (got, expected) in shader.dispatch(&launches).iter().zip(&expected) {
            assert_eq!(got.get::<u64>(1), expected.get::<u64>(1));
        }
    }
}

#[test]
fn reflection_names_the_features_that_depend_on_operands() {
    let mut target = Target::new(spirula::Environment::Vulkan);
    target.allow_extensions("+SPV_KHR_subgroup_rotate,+SPV_KHR_shader_clock").unwrap();
    let cases = [
        ("sub_group_broadcast(*x, 1)", None),
        ("sub_group_broadcast(*x, x[1])", Some("subgroupBroadcastDynamicId")),
        ("sub_group_rotate(*x, 1)", None),
        ("sub_group_rotate((long)*x, 1)", Some("shaderSubgroupExtendedTypes")),
        ("sub_group_clustered_rotate(*x, 1, 4)", Some("shaderSubgroupRotateClustered")),
        ("clock_read_sub_group()", Some("shaderSubgroupClock")),
        ("clock_read_hilo_device().x", Some("shaderDeviceClock")),
    ];
    for (expression, expected) in cases {
        let source = format!("kernel void k(global int *x) {{ *x = {expression}; }}");
        let features = &Shader::new(&target, clang(&source, &["-O2", "-cl-std=CL3.0"])).reflection["features"];
        let is_listed = |name: &&str| features.as_array().unwrap().contains(&json!(name));
        assert_eq!(Vec::from_iter(cases.iter().filter_map(|case| case.1).filter(is_listed)), expected.as_slice());
    }
}
