//! Whole kernels, against the host's answers or OpenCL's.

use spirula::Compiler;
use spirula_core::Module;

use super::{Shader, lavapipe, narrow_target};
use crate::support::{Argument, Assembly, HEADER, Launch, clang, compile, run_all};

fn random_words(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(3);
    (0..count).map(|_| random.u32(..)).collect()
}

#[test]
fn classic_kernels_give_the_hosts_answers() {
    const SIDE: usize = 16;
    let words = random_words(2 * SIDE * SIDE);
    let numbers: Vec<f32> = words.iter().map(|word| (word % 19) as f32).collect();
    let (left, right) = numbers.split_at(SIDE * SIDE);
    let cell = |at: usize| (0..SIDE).map(|k| left[at / SIDE * SIDE + k] * right[k * SIDE + at % SIDE]).sum::<f32>();
    let sums: Vec<u32> =
        words.chunks(64).map(|group| group.iter().fold(0, |sum, &word| word.wrapping_add(sum))).collect();
    let mut counts = [0_u32; 16];
    bytemuck::cast_slice::<_, u8>(&words).iter().for_each(|&byte| counts[usize::from(byte >> 4)] += 1);
    let multiply = Launch::new("multiply").global_size(&[SIDE, SIDE]).local_size(&[8, 8]);
    let launches = [
        multiply.buffer(left).buffer(right).buffer(&[0_f32; SIDE * SIDE]).value(SIDE as u32),
        Launch::new("reduce")
            .global_size(&[512])
            .local_size(&[64])
            .buffer(&words)
            .buffer(&[0_u32; 8])
            .argument(Argument::Local(256)),
        Launch::new("histogram").global_size(&[2048]).local_size(&[32]).buffer(&words).buffer(&[0_u32; 16]),
        Launch::new("scan_sub_groups").global_size(&[32]).local_size(&[32]).buffer(&[[0_u32; 4]; 32]),
    ];
    for level in ["-O0", "-O2"] {
        let bitcode = clang(include_str!("../../inputs/vulkan/classic.cl"), &[level]);
        let results = Shader::new(&lavapipe(), bitcode).dispatch(&launches);
        assert_eq!(results[0].get::<f32>(2), (0..SIDE * SIDE).map(cell).collect::<Vec<_>>());
        assert_eq!(results[1].get::<u32>(1), sums);
        assert_eq!(results[2].get::<u32>(1), counts);
        for (id, [size, total, before, first]) in (0..).zip(results[3].get::<[u32; 4]>(0)) {
            let start = id / size * size;
            assert_eq!([total, before, first], [(start..start + size).sum(), (start..id).sum(), start]);
        }
    }
}

#[test]
fn memory_of_every_kind_behaves_as_on_opencl() {
    let words = random_words(64);
    let launch = |name| Launch::new(name).global_size(&[32]).local_size(&[16]).buffer(&words).buffer(&[0_u32; 32 * 8]);
    let mut launches = ["puns", "choices", "generics", "bytes", "linked", "collectives"].map(launch).to_vec();
    launches.extend(["same_generic_for_all", "same_atomic_for_all"].map(launch));
    launches.push(launch("ping_pong").argument(Argument::Local(64)).argument(Argument::Local(68)));
    let source = include_str!("../../inputs/vulkan/memory.cl");
    let [plain, optimized] = ["-O0", "-O2"].map(|level| clang(source, &[level]));
    let expected = run_all(&compile(clang(source, &["-O2", "-DREFERENCE"])).bytes(), &launches);
    for (target, bitcode) in [(lavapipe(), &plain), (lavapipe(), &optimized), (narrow_target(), &optimized)] {
        let shader = Shader::new(&target, bitcode);
        for ((launch, got), expected) in launches.iter().zip(shader.dispatch(&launches)).zip(&expected) {
            assert_eq!(
                got.get::<u32>(1),
                expected.get::<u32>(1),
                "{} without {:?}",
                launch.kernel,
                target.missing_capabilities
            );
        }
        let features = shader.reflection["features"].to_string();
        assert_eq!(features.contains("shaderInt"), target.missing_capabilities.is_empty(), "{features}");
    }
}

#[test]
fn printed_ir_resumes_to_the_same_shader_after_each_vulkan_pass() {
    for source in [include_str!("../../inputs/vulkan/memory.cl"), include_str!("../../inputs/vulkan/interface.cl")] {
        let (sender, stages) = std::sync::mpsc::channel();
        let observer = move |pass: &str, module: &Module| {
            if pass.starts_with("vulkan") {
                sender.send((pass.to_owned(), module.to_string())).unwrap();
            }
        };
        let compiler = Compiler::new(lavapipe()).with_reflection(true);
        let whole = compiler.clone().with_observer(observer).compile("input", &clang(source, &["-O1"])).unwrap();
        let stages: Vec<_> = stages.try_iter().collect();
        assert!(stages.len() > 5);
        for (pass, text) in stages {
            let resumed = compiler.compile("input", text.as_bytes()).unwrap();
            assert!(resumed.bytes() == whole.bytes() && resumed.reflection() == whole.reflection(), "after {pass}");
        }
    }
}

#[test]
fn variables_keep_the_type_that_their_accesses_agree_on() {
    let source = "kernel void k(global float4 *data, int n) {
        local float4 tile[4][8];
        tile[n][get_local_id(0)] = data[0];
        barrier(CLK_LOCAL_MEM_FENCE);
        data[1] = tile[1][n];
    }";
    let assembly = Assembly::of(&Shader::new(&lavapipe(), clang(source, &[])).output);
    assert_eq!([assembly.count("OpBitcast"), assembly.count("OpStore"), assembly.count("OpTypeArray")], [0, 2, 1]);
}

#[test]
fn functions_of_values_and_buffers_stay_calls() {
    let text = "define i32 @twice(ptr addrspace(1) %p, ptr addrspace(1) %other) {
          %x = load i32, ptr addrspace(1) %p
          %is_same = icmp eq ptr addrspace(1) %p, %other
          %factor = select i1 %is_same, i32 2, i32 3
          %y = mul i32 %x, %factor
          ret i32 %y
        }
        define void @bump(ptr %p) { %x = load i32, ptr %p  %y = add i32 %x, 1  store i32 %y, ptr %p  ret void }
        define spir_kernel void @k(ptr addrspace(1) %data) {
          %p = alloca i32
          %x = call i32 @twice(ptr addrspace(1) %data, ptr addrspace(1) %data)
          store i32 %x, ptr %p
          call void @bump(ptr %p)
          %y = load i32, ptr %p
          %second = getelementptr i32, ptr addrspace(1) %data, i32 1
          store i32 %y, ptr addrspace(1) %second
          ret void
        }";
    let shader = Shader::new(&lavapipe(), text);
    assert_eq!(Assembly::of(&shader.output).count("OpFunctionCall"), 1);
    assert_eq!(shader.dispatch(&[Launch::new("k").buffer(&[20, 0])])[0].get::<i32>(0), [20, 41]);
}

/// Only validated: lavapipe would copy the table for each invocation.
#[test]
fn a_table_too_long_for_one_instruction_becomes_rows() {
    let text = format!(
        "{HEADER}@table = addrspace(2) constant [70000 x i8] c\"{}\"
        define spir_kernel void @k(ptr addrspace(1) %out, i32 %index) {{
          %place = getelementptr i8, ptr addrspace(2) @table, i32 %index
          %byte = load i8, ptr addrspace(2) %place
          store i8 %byte, ptr addrspace(1) %out
          ret void
        }}",
        "abcdefg".repeat(10_000)
    );
    assert_eq!(Assembly::of(&Shader::new(&lavapipe(), text).output).count("OpTypeArray"), 2);
}

#[test]
fn a_parameter_may_have_no_members() {
    let text = "define internal i32 @f(i32 %x, [0 x i8] %none) noinline { ret i32 %x }
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %x = call i32 @f(i32 7, [0 x i8] zeroinitializer)
          store i32 %x, ptr addrspace(1) %out
          ret void
        }";
    assert_eq!(Shader::new(&lavapipe(), text).dispatch(&[Launch::new("k").buffer(&[0_u32])])[0].get::<u32>(0), [7]);
}
