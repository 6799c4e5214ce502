//! What stands for OpenCL's runtime: `printf`, global variables, copies and offsets, against an OpenCL driver.

use std::process::Command;

use serde_json::json;
use spirula::reflection::{Globals, Printf};
use spirula::run::Device;
use spirula::{Compiler, Target};

use super::{Shader, lavapipe, narrow_target};
use crate::support::{HEADER, Launch, Results, clang, compile, output_of, refusal, run_all, with_driver};

const PRINTF: &str = include_str!("../../inputs/vulkan/printf.cl");
const RUNTIME: &str = include_str!("../../inputs/vulkan/runtime.cl");

/// `source` unoptimised, optimised, and for a device with 32-bit integers only.
fn shaders(source: &str) -> [Shader; 3] {
    let [plain, optimized] = ["-O0", "-O2"].map(|level| clang(source, &[level]));
    [Shader::new(&lavapipe(), plain), Shader::new(&lavapipe(), &optimized), Shader::new(&narrow_target(), &optimized)]
}

/// What `spirula run` prints for the kernel `formats`.
fn printed_by_command(device: Device, name: &str) -> String {
    let file = tempfile::Builder::new().suffix(".bc").tempfile().unwrap();
    std::fs::write(&file, clang(PRINTF, &["-O2"])).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirula"));
    command.arg("run").arg(file.path()).args(["--device", name, "--kernel", "formats", "--global", "1"]);
    String::from_utf8(output_of(with_driver(command.args(["--arg", "3", "--arg", "2.5"]), device))).unwrap()
}

#[test]
fn printf_prints_what_opencl_prints() {
    let expected = printed_by_command(Device::OpenCl(0), "opencl");
    assert!(expected.starts_with("plain text") && expected.ends_with("small 3\n"), "{expected}");
    assert_eq!(printed_by_command(Device::Vulkan(0), "vulkan"), expected);
    let launches = [
        Launch::new("formats").value(3).value(2.5_f32),
        Launch::new("chosen_strings").value(1),
        Launch::new("vectors").value(3),
    ];
    for shader in shaders(PRINTF) {
        let results = shader.dispatch(&launches);
        assert_eq!(results[0].printed, expected);
        assert_eq!(results[1].printed, "[] 0 [other]\n[two and a bit] 1 [é]\n[zero] 2 [other]\n");
        assert_eq!(results[2].printed, "3,1,2,3,4,5,6,ff 3,1099511627776");
    }
}

#[test]
fn a_full_buffer_drops_whole_calls_and_counts_them() {
    let shader = Shader::new(&lavapipe(), clang(PRINTF, &["-O2"]));
    // The header, ten records of two words, and one word more.
    let launch = Launch::new("flood").global_size(&[64]).local_size(&[16]).buffer(&[1; 64]).printf_buffer(16 + 84);
    let results = &shader.dispatch(&[launch])[0];
    let outcomes = results.get::<i32>(0);
    let mut printed: Vec<usize> = results.printed.split_terminator('.').map(|id| id.trim().parse().unwrap()).collect();
    printed.sort_unstable();
    assert_eq!(printed, Vec::from_iter((0..64).filter(|&id| outcomes[id] == 0)));
    assert_eq!((printed.len(), results.dropped_prints), (10, 54));
    assert_eq!(outcomes.iter().sum::<i32>(), -54);
}

#[test]
fn globals_copies_blocks_and_offsets_are_as_on_opencl() {
    let with_out = |name| Launch::new(name).buffer(&[0_i64; 3]);
    let numbers: Vec<i32> = (0..64).map(|index| index * 0x0101_0103).collect();
    let copies = Launch::new("copies").global_size(&[8, 2]).local_size(&[4, 2]).buffer(&numbers).buffer(&[0; 44]);
    let copies = copies.buffer(&[[0_i16; 4]; 10]).buffer(&[0_u8; 16]);
    let launches = [
        with_out("advance"),
        with_out("count").global_size(&[65]),
        with_out("advance"),
        with_out("inspect"),
        copies.clone().value(1),
        copies.value(3),
        Launch::new("blocks").buffer(&[5, 100, 0]),
        Launch::new("offsets").global_size(&[4, 2]).global_offset(&[10, 300]).buffer(&[[0_u32; 4]; 8]),
    ];
    let expected: Vec<Results> = run_all(&compile(clang(RUNTIME, &["-O2"])).bytes(), &launches);
    assert_eq!(expected[3].get::<i64>(0), [74, 480, 3]);
    for shader in shaders(RUNTIME) {
        for ((launch, got), expected) in launches.iter().zip(shader.dispatch(&launches)).zip(&expected) {
            assert_eq!(got.contents, expected.contents, "{}", launch.kernel);
        }
    }
}

#[test]
fn a_generic_pointer_tells_its_memory() {
    let source =
        "int describe(int *p) { return get_fence(p) * 10 + !!to_global(p) + 2 * !!to_local(p) + 4 * !!to_private(p); }
        kernel void k(global int *out) {
            local int shared;
            int own;
            for (int i = 0; i < 3; i++) out[i] = describe(out[3] == i ? (int *)&shared : i == 1 ? &own : (int *)out);
            out[3] = get_fence((int *)&shared);
        }";
    for shader in shaders(source) {
        assert_eq!(shader.dispatch(&[Launch::new("k").buffer(&[0; 4])])[0].get::<i32>(0), [12, 24, 21, 1]);
    }
}

#[test]
fn arrays_of_no_length_are_one_memory_that_the_host_sizes() {
    let text = format!(
        "{HEADER}@words = external addrspace(3) global [0 x i32]
        @pairs = internal addrspace(3) global [0 x [2 x i32]] undef
        declare spir_func i64 @_Z12get_local_idj(i32)
        declare spir_func void @_Z7barrierj(i32)
        define spir_kernel void @k(ptr addrspace(1) %out) {{
          %id = call spir_func i64 @_Z12get_local_idj(i32 0)
          %value = trunc i64 %id to i32
          %own = getelementptr i32, ptr addrspace(3) @words, i64 %id
          store i32 %value, ptr addrspace(3) %own
          call spir_func void @_Z7barrierj(i32 1)
          %last = load i32, ptr addrspace(3) getelementptr ([2 x i32], ptr addrspace(3) @pairs, i64 31, i64 1)
          %sum = add i32 %last, %value
          %place = getelementptr i32, ptr addrspace(1) %out, i64 %id
          store i32 %sum, ptr addrspace(1) %place
          ret void
        }}"
    );
    let shader = Shader::new(&lavapipe(), text);
    assert_eq!(shader.reflection["kernels"][0]["unsized_local"], json!({"spec_id": 3}));
    let launch = Launch::new("k").global_size(&[64]).local_size(&[64]).buffer(&[0; 64]).unsized_local(256);
    assert_eq!(shader.dispatch(&[launch])[0].get::<i32>(0), Vec::from_iter(63..127));
}

#[test]
fn reflection_gives_the_documented_buffers() {
    let source = "global int count = 7; global int *global cursor = &count;
        kernel void k(global float2 *size, char flag) { printf(\"%s: %v2hlf %f\", \"size\", *size, size->x); *cursor++ = flag; }
        kernel void plain(global int *out) { *out = get_global_id(0); }";
    let shader = Shader::new(&lavapipe(), clang(source, &["-O2"]));
    let (reflection, [k, plain]) = (&shader.reflection, [0, 1].map(|index| &shader.reflection["kernels"][index]));
    assert_eq!(
        [&k["printf_buffer"], &k["globals_buffer"]],
        [16, 24].map(|at| json!({"offset": at, "size": 8})).each_ref()
    );
    let keys = ["argument_block", "arguments", "name", "samplers", "spec_constants", "workgroup_size_spec_ids"];
    assert_eq!(Vec::from_iter(plain.as_object().unwrap().keys()), keys);
    assert_eq!([&k["argument_block"]["size"], &plain["argument_block"]["size"]], [32, 8]);
    let float = |lanes| json!({"kind": "float", "bits": 32, "lanes": lanes});
    let arguments = json!([{"kind": "string", "text": "size"}, float(2), float(1)]);
    assert_eq!(reflection["printf"], json!({"formats": [{"text": "%s: %v2hlf %f", "arguments": arguments}]}));
    assert!(!reflection["features"].to_string().contains("shaderFloat64"));
    let variables = json!([
        {"name": "count", "offset": 0, "size": 4, "initial_bytes": "07", "pointers": []},
        {"name": "cursor", "offset": 8, "size": 8, "initial_bytes": "", "pointers": [0]},
    ]);
    assert_eq!(reflection["globals"], json!({"size": 16, "alignment": 8, "variables": variables}));

    let json = shader.output.reflection().unwrap();
    let (globals, printf) =
        (Globals::from_reflection(json).unwrap().unwrap(), Printf::from_reflection(json).unwrap().unwrap());
    assert_eq!(globals.initial_bytes(1 << 40).unwrap(), bytemuck::bytes_of(&[7_u64, 1 << 40]));
    assert!(globals.initial_bytes(4).is_err());
    for damaged in [&[9_u32, 0, 0, 0][..], &[1, 0, 0, 0, 2], &[2, 0, 0, 0, 1, 0], &[]] {
        assert!(printf.decode(bytemuck::cast_slice(damaged)).is_err(), "{damaged:?}");
    }
}

#[test]
fn only_what_needs_a_buffer_or_an_offset_gets_one() {
    let source = "global int table[3] = {4, 5, 6};
        kernel void k(global int *out) { for (global int *p = table; p != table + *out; p++) out[get_global_id(0)] += *p; }";
    let bitcode = clang(source, &[]);
    let shader = Shader::new(&lavapipe(), &bitcode);
    assert!(!["globals", "offset_spec", "printf"].iter().any(|key| shader.reflection.to_string().contains(key)));
    let target = Target::from_toml("profile", "base = 'lavapipe'\nglobal-offset = true").unwrap();
    let launch = Launch::new("k").global_offset(&[1]).buffer(&[3, 0]);
    assert_eq!(Shader::new(&target, &bitcode).dispatch(&[launch])[0].get::<i32>(0), [3, 15]);
}

#[test]
fn initial_bytes_follow_the_data_layout() {
    let module = |globals: &str| {
        format!("{HEADER}{globals}\ndefine spir_kernel void @k() {{ store i8 0, ptr addrspace(1) @a  ret void }}")
    };
    let odd = "@a = addrspace(1) global <{ i24, <10 x i1>, i72, i64 }> <{ i24 -2, <10 x i1> splat (i1 true), i72 -1,
        i64 add (i64 ptrtoint (ptr addrspace(1) @a to i64), i64 5) }>, align 64";
    let output = Compiler::new(lavapipe()).with_reflection(true).compile("input", module(odd).as_bytes()).unwrap();
    let globals = Globals::from_reflection(output.reflection().unwrap()).unwrap().unwrap();
    let expected = [&[0xfe, 0xff, 0xff, 0, 0xff, 3][..], &[0xff; 9], &[0; 7], &[0x45, 0, 0, 0, 0, 0, 0, 0], &[0; 2]];
    assert_eq!((globals.alignment, globals.initial_bytes(0x40).unwrap()), (64, expected.concat()));
    let refused = [
        ("@a = addrspace(1) global i32 ptrtoint (ptr addrspace(1) @a to i32)", "cannot keep"),
        ("@a = addrspace(1) global [5000000000 x i8] zeroinitializer", "take more than"),
    ];
    for (globals, cause) in refused {
        let error = refusal(&lavapipe(), module(globals));
        assert!(error.message().contains(cause), "{error}");
    }
}
