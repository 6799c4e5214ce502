//! Arguments, images, work-item functions, reflection data, and what is refused.

use serde_json::json;
use spirula::run::channel_order::{R, RGBA};
use spirula::run::channel_type::{FLOAT, SIGNED_INT8, SIGNED_INT64, UNSIGNED_INT64};

use super::{Shader, lavapipe, narrow_target};
use crate::support::{Argument, HEADER, Image, Launch, clang, compile, refusal, run_all};

const SOURCE: &str = include_str!("../../inputs/vulkan/interface.cl");

fn image<T: bytemuck::Pod>(size: [usize; 2], channel_order: u32, channel_type: u32, texels: &[T]) -> Argument {
    let size = [size[0], size[1], 1];
    Argument::Image(Image { size, channel_order, channel_type, texels: bytemuck::cast_slice(texels).into() })
}

#[test]
fn arguments_images_and_work_items_are_as_on_opencl() {
    let texels: Vec<f32> = (0..4 * 4 * 4).map(|index| (index * 16) as f32).collect();
    let bytes: Vec<i8> = (0..4 * 4 * 4).map(|index| index - 30).collect();
    let small =
        Launch::new("small").buffer(&[0_u32; 16]).value(-3_i8).value(-300_i16).value([7_u8, 9]).value(1_u64 << 40 | 5);
    let pictures = Launch::new("pictures").global_size(&[4, 4]).local_size(&[2, 2]).buffer(&[0_u32; 4]);
    let launches = [
        small.value([1_u8, 2, 3]).value([1.5_f32, 2.5, 3.5, 0.0]).value([1_u32, 2, 3, 4, 5, 6]).value(2),
        Launch::new("large")
            .buffer(&[0_u32; 4])
            .value(std::array::from_fn::<u32, 32, _>(|i| i as u32 * 3))
            .value([9_u64; 8])
            .value(17),
        Launch::new("work_items").global_size(&[8, 6]).local_size(&[4, 2]).buffer(&[0_u32; 48 * 12]),
        pictures
            .argument(image([4, 4], RGBA, FLOAT, &texels))
            .argument(Argument::Sampler(Default::default()))
            .argument(image([4, 4], RGBA, SIGNED_INT8, &bytes))
            .argument(image([4, 4], RGBA, FLOAT, &[0_f32; 64])),
    ];
    let [plain, optimized] = ["-O0", "-O2"].map(|level| clang(SOURCE, &[level]));
    let expected = run_all(&compile(&optimized).bytes(), &launches);
    for (target, bitcode) in [(lavapipe(), plain), (narrow_target(), optimized)] {
        for ((launch, got), expected) in
            launches.iter().zip(Shader::new(&target, bitcode).dispatch(&launches)).zip(&expected)
        {
            assert_eq!(got.contents, expected.contents, "{}", launch.kernel);
        }
    }
}

#[test]
fn reflection_gives_the_documented_layout() {
    let source =
        "kernel void k(char flag, global float *out, read_only image2d_t picture, local int *scratch, float4 scale) {
        const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        scratch[flag] = get_work_dim();
        out[*scratch] = read_imagef(picture, edge, scale.xy).x * scale.z;
    }";
    let expected = json!({
        "name": "k",
        "workgroup_size_spec_ids": [0, 1, 2],
        "argument_block": {"kind": "push_constants", "size": 32},
        "arguments": [
            {"name": "flag", "kind": "value", "offset": 0, "size": 1},
            {"name": "out", "kind": "buffer", "offset": 8, "size": 8},
            {"name": "picture", "kind": "sampled_image", "set": 0, "binding": 0},
            {"name": "scratch", "kind": "local", "spec_id": 3},
            {"name": "scale", "kind": "value", "offset": 16, "size": 16},
        ],
        "samplers": [{"set": 0, "binding": 1, "address_mode": "clamp_to_edge", "coordinates": "unnormalized", "filter": "linear"}],
        "spec_constants": [{"spec_id": 4, "meaning": "work_dimensions"}],
    });
    let reflection = Shader::new(&lavapipe(), clang(source, &["-O2", "-cl-kernel-arg-info"])).reflection;
    assert_eq!(reflection["kernels"], json!([expected]));
    for feature in ["bufferDeviceAddress", "maintenance4", "shaderInt64", "shaderSignedZeroInfNanPreserveFloat32"] {
        assert!(reflection["features"].as_array().unwrap().contains(&feature.into()), "{feature}");
    }
}

/// Each invocation adds its operand to texel 0, takes the greatest into texel 1, and copies one of the second row.
fn wide_image_kernel(name: &str, format: u32, maximum: &str) -> String {
    let image = format!("target(\"spirv.Image\", i64, 1, 0, 0, 0, 2, {format}, 2)");
    format!(
        "{HEADER}declare spir_func i64 @_Z13get_global_idj(i32)
        declare spir_func ptr addrspace(1) @__spirv_ImageTexelPointer(ptr, <2 x i32>, i32)
        declare spir_func <4 x i64> @__spirv_ImageRead({image}, <2 x i32>)
        declare spir_func void @__spirv_ImageWrite({image}, <2 x i32>, <4 x i64>)
        define spir_kernel void @{name}({image} %image, ptr addrspace(1) %operands) {{
          %slot = alloca {image}
          store {image} %image, ptr %slot
          %id = call spir_func i64 @_Z13get_global_idj(i32 0)
          %place = getelementptr i64, ptr addrspace(1) %operands, i64 %id
          %operand = load i64, ptr addrspace(1) %place
          %sum = call spir_func ptr addrspace(1) @__spirv_ImageTexelPointer(ptr %slot, <2 x i32> zeroinitializer, i32 0)
          atomicrmw add ptr addrspace(1) %sum, i64 %operand monotonic
          %greatest = call spir_func ptr addrspace(1) @__spirv_ImageTexelPointer(ptr %slot, <2 x i32> <i32 1, i32 0>, i32 0)
          atomicrmw {maximum} ptr addrspace(1) %greatest, i64 %operand seq_cst
          %texel = call spir_func <4 x i64> @__spirv_ImageRead({image} %image, <2 x i32> <i32 0, i32 1>)
          call spir_func void @__spirv_ImageWrite({image} %image, <2 x i32> <i32 1, i32 1>, <4 x i64> %texel)
          ret void
        }}"
    )
}

#[test]
fn images_of_64_bits_are_read_written_and_updated_atomically() {
    let operands: Vec<i64> = (-20..44).map(|index| index << 35 | 1).collect();
    let (sum, kept) = (operands.iter().sum::<i64>(), -0x1234_5678_9abc);
    for (format, channel, maximum, greatest) in
        [(40, UNSIGNED_INT64, "umax", -1 << 35 | 1), (41, SIGNED_INT64, "max", 43 << 35 | 1)]
    {
        let shader = Shader::new(&lavapipe(), wide_image_kernel("k", format, maximum));
        let launch = Launch::new("k").global_size(&[64]).local_size(&[16]).argument(image(
            [2, 2],
            R,
            channel,
            &[0_i64, 0, kept, 0],
        ));
        assert_eq!(shader.dispatch(&[launch.buffer(&operands)])[0].get::<i64>(0), [sum, greatest, kept, kept]);
        assert!(shader.reflection["features"].as_array().unwrap().contains(&"shaderImageInt64Atomics".into()));
    }
}

#[test]
fn what_has_no_form_is_refused_with_its_place() {
    let cases = [
        ("kernel void k(constant char *format) {\nprintf(format, 1); }", "format of `printf`"),
        ("int elsewhere(int); kernel void k(global int *p) {\n*p = elsewhere(1); }", "no linking"),
    ];
    for (source, cause) in cases {
        let error = refusal(&lavapipe(), clang(source, &["-gline-tables-only"]));
        assert!(error.message().contains(cause) && error.help().is_some(), "{error}");
        assert_eq!(error.place().map(|place| place.line), Some(2), "{error}");
    }
    let cases = [
        ("define void @f() { ret void }", "no kernel"),
        (
            "define spir_kernel void @k(i32 %n) { %p = alloca i32, i32 %n store volatile i32 0, ptr %p ret void }",
            "length",
        ),
        (
            "define spir_kernel void @k(i64 %n) { %p = inttoptr i64 %n to ptr addrspace(3) store i32 0, ptr addrspace(3) %p ret void }",
            "no variable",
        ),
        (
            "target triple = \"spir\" define spir_kernel void @k(ptr addrspace(1) %p) { store ptr addrspace(1) %p, ptr addrspace(1) %p ret void }",
            "32 bits",
        ),
    ];
    for (text, cause) in cases {
        let error = refusal(&lavapipe(), text);
        assert!(error.message().contains(cause), "{error}");
    }
}
