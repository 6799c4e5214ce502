//! Images and the other handles, with their types and as bare pointers.

use super::front_end;
use crate::support::{Argument, Assembly, Image, Launch, clang, compile, run};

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
fn a_struct_that_is_named_like_a_handle_stays_a_struct() {
    let source = "typedef struct { int first; } queue_t; typedef struct { int width; } image2d_size_t;
        kernel void k(global int *out, queue_t queue, image2d_size_t size) { *out = queue.first + size.width; }";
    let output = compile(clang(source, &["-cl-std=CL1.2"]));
    assert_eq!(run(&output, Launch::new("k").buffer(&[0_i32]).value(3_i32).value(4_i32)).get::<i32>(0), [7]);
}
