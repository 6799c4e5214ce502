//! Images and the other handles, with their types and as bare pointers.

use spirula::Target;

use super::{assembly_of, front_end};
use crate::support::{Argument, Assembly, HEADER, Image, Launch, clang, compile, refusal, run};

/// `text` as LLVM reads the older spelling: each target type is a pointer.
fn without_types(text: &[u8]) -> String {
    let text = std::str::from_utf8(text).unwrap();
    let mut pieces = text.split("target(\"spirv.");
    let start = pieces.next().unwrap().to_owned();
    let text = pieces.fold(start, |text, piece| text + "ptr addrspace(1)" + piece.split_once(')').unwrap().1);
    text.replace("ptr addrspace(1) zeroinitializer", "ptr addrspace(1) null")
}

fn check_images(input: impl AsRef<[u8]>) {
    const RGBA: u32 = 0x10b5;
    const SIGNED_INT8: u32 = 0x10d7;
    let texels = |first: i8| (0..24).map(|index| (first - index) as u8).collect::<Vec<_>>();
    let image =
        |texels| Argument::Image(Image { size: [3, 2, 1], channel_order: RGBA, channel_type: SIGNED_INT8, texels });
    let launch = Launch::new("check").buffer(&[0_i32; 2]).argument(image(texels(0))).argument(image(vec![0; 24]));
    let results = run(&compile(input), launch.argument(Argument::Sampler(Default::default())));
    assert_eq!(results.get::<i32>(0)[0], 0, "the check on this line of images.cl failed");
    assert_eq!(results.get::<u8>(2), texels(-1));
}

#[test]
fn images_are_read_written_and_measured() {
    check_images(front_end("images", &["-O2"]));
}

#[test]
fn bare_pointers_become_images_with_metadata_or_without() {
    let text = without_types(&front_end("images", &["-S"]));
    check_images(text.replace("!kernel_arg_", "!other_"));
    check_images(text);
}

#[test]
fn events_queues_and_pipes_are_recovered_too() {
    for name in ["pipes_and_enqueue", "memory"] {
        for level in ["-O0", "-O2"] {
            let typed = front_end(name, &["-S", level]);
            let [recovered, stated] = [without_types(&typed).into(), typed].map(|text| Assembly::of(&compile(text)));
            for opcode in ["OpTypePipe", "OpTypeEvent", "OpTypeDeviceEvent", "OpTypeQueue", "OpTypeReserveId"] {
                assert_eq!(recovered.count(opcode), stated.count(opcode), "{opcode} in {name} with {level}");
            }
        }
    }
}

#[test]
fn sizes_follow_the_shape_of_the_image() {
    let source = "kernel void k(global int4 *out, image3d_t a, image1d_array_t b, image1d_buffer_t c) {
        out[0] = get_image_dim(a); out[1].x = get_image_array_size(b); out[2].x = get_image_width(c); }";
    let assembly = Assembly::of(&compile(clang(source, &[])));
    assert_eq!([assembly.count("OpImageQuerySizeLod"), assembly.count("OpImageQuerySize")], [2, 1]);
    assert!(assembly.has("OpVectorShuffle 0 1 2 3") && assembly.has("OpCompositeExtract 1"), "{assembly}");
}

#[test]
fn spir_1_2_has_integer_samplers_and_its_access_qualifiers_in_metadata() {
    let assembly = assembly_of(
        "@sampler = internal addrspace(2) constant i32 39
        declare <4 x float> @_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f(ptr addrspace(1), i32, <2 x float>)
        declare void @_Z12write_imagef11ocl_image2dDv2_iDv4_f(ptr addrspace(1), <2 x i32>, <4 x float>)
        define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) !kernel_arg_type !0 !kernel_arg_access_qual !1 {
          %s = load i32, ptr addrspace(2) @sampler
          %a = call <4 x float> @_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f(ptr addrspace(1) %in, i32 %s, <2 x float> zeroinitializer)
          %b = call <4 x float> @_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f(ptr addrspace(1) %in, i32 18, <2 x float> zeroinitializer)
          %sum = fadd <4 x float> %a, %b
          call void @_Z12write_imagef11ocl_image2dDv2_iDv4_f(ptr addrspace(1) %out, <2 x i32> zeroinitializer, <4 x float> %sum)
          ret void
        }
        !0 = !{!\"image2d_t\", !\"image2d_t\"}
        !1 = !{!\"read_only\", !\"write_only\"}",
    );
    for pattern in
        ["OpConstantSampler Repeat 1 Linear", "OpConstantSampler ClampToEdge 0 Nearest", "OpTypeImage WriteOnly"]
    {
        assert!(assembly.has(pattern), "{pattern} in\n{assembly}");
    }
}

#[test]
fn a_struct_that_is_named_like_a_handle_stays_a_struct() {
    let source = "typedef struct { int first; } queue_t; typedef struct { int width; } image2d_size_t;
        kernel void k(global int *out, queue_t queue, image2d_size_t size) { *out = queue.first + size.width; }";
    let output = compile(clang(source, &["-cl-std=CL1.2"]));
    assert_eq!(run(&output, Launch::new("k").buffer(&[0_i32]).value(3_i32).value(4_i32)).get::<i32>(0), [7]);
}

#[test]
fn a_handle_with_two_meanings_is_refused() {
    let with = |other_use: &str| {
        let text = format!(
            "{HEADER}declare i32 @_Z15get_image_width14ocl_image2d_ro(ptr addrspace(1))
            declare i32 @_Z15get_image_width14ocl_image3d_ro(ptr addrspace(1))
            define i32 @f(ptr addrspace(1) %p) {{
              %a = call i32 @_Z15get_image_width14ocl_image2d_ro(ptr addrspace(1) %p)
              %b = {other_use}
              ret i32 %b
            }}"
        );
        refusal(&Target::default(), text).to_string()
    };
    assert!(with("call i32 @_Z15get_image_width14ocl_image3d_ro(ptr addrspace(1) %p)").contains("two kinds"));
    assert!(with("load i32, ptr addrspace(1) %p").contains("used as an address"));
}
