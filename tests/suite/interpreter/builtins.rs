//! The interpreter computes the builtins as the OpenCL driver does.

use spirula::Compiler;
use spirula::run::{Argument, Image, Launch, Program, channel_order, channel_type};

use crate::support::{clang, compile, run_all};

#[test]
fn builtins_agree_with_the_driver() {
    let bitcode = clang(include_str!("../../inputs/interpreter/builtins.cl"), &["-O1"]);
    let launch = |kernel| Launch::new(kernel).global_size(&[8]).local_size(&[8]).buffer(&[0_f32; 1024]);
    let image = |size, channel_order, texels| {
        Argument::Image(Image { size, channel_order, channel_type: channel_type::UNORM_INT8, texels })
    };
    let picture = image([3, 2, 1], channel_order::RGBA, (0..24).map(|index| index * 10).collect());
    let images = launch("images").argument(picture).argument(image([4, 2, 1], channel_order::BGRA, vec![0; 32]));
    let launches = [launch("maths"), launch("integers"), launch("groups"), images];
    let program = Program::interpret(Compiler::default().import("builtins.bc", &bitcode).unwrap()).unwrap();
    for (launch, expected) in launches.iter().zip(run_all(&compile(&bitcode).bytes(), &launches)) {
        let results = program.run(launch).unwrap();
        for (index, (found, expected)) in results.get::<f32>(0).into_iter().zip(expected.get::<f32>(0)).enumerate() {
            let is_near = (found - expected).abs() <= 1e-5 * expected.abs().max(1.0);
            assert!(
                is_near,
                "{}: value {} of row {} is {found}, not {expected}",
                launch.kernel,
                index % 128,
                index / 128
            );
        }
        assert_eq!(results.contents[1..], expected.contents[1..]);
    }
}
