//! `spirula run` and `spirula devices`.

#![cfg(all(feature = "llvm", feature = "drivers"))]

use spirula::Target;
use spirula::run::{Array, Device, Element};

use super::arrays::{header, npy};
use crate::cli::{Folder, assert_contains};
use crate::support::{clang, output_of, with_driver};

const DRIVERS: [Device; 2] = [Device::OpenCl(0), Device::Vulkan(0)];
const DEVICES: [Device; 3] = [Device::Interpreter, Device::OpenCl(0), Device::Vulkan(0)];

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("k.bc", clang(include_str!("../../inputs/run/parameters.cl"), &["-O1", "-cl-kernel-arg-info"]));
    let record = [3_i32.to_be_bytes(), 4_f32.to_be_bytes()].concat();
    folder.write("record.npy", npy(&header("[('count', '>i4'), ('weight', '>f4')]", false, "()"), &record));
    folder
}

/// What a command prints when `device`'s driver is installed.
#[track_caller]
fn printed_with(folder: &Folder, device: Device, arguments: &str) -> String {
    String::from_utf8(output_of(with_driver(&mut folder.command(arguments), device))).unwrap()
}

#[track_caller]
fn run(folder: &Folder, device: Device, arguments: &str) -> String {
    printed_with(folder, device, &format!("run --device {device} {arguments}"))
}

#[test]
fn every_kind_of_argument_reaches_the_kernel_on_every_device() {
    let folder = folder();
    let launches = [
        (
            "values --global 1 --arg zeros:i64:5 --arg -3 --arg 0x10000000005 --arg 1,2,3 --arg record.npy --arg 5e-324",
            "0 out: i64[5] = [-3, 1099511627781, 321, 12, 1]\n",
        ),
        ("copy --global 2 --offset 3 --arg range:i32:5 --arg same:0", "0 to: i32[5] = [3, 4, 2, 3, 4]\n"),
        ("reverse --global 8 --arg range:i32:2x4 --arg local:16", "0 data: i32[2, 4] = [3, 2, 1, 0, 7, 6, 5, 4]\n"),
        (
            "pictures --global 1 --arg image:bgra,unorm8:range:u8:2x2x4 --arg sampler:normalized,repeat \
             --arg range:f32:2x3x4 --arg range:f32:3x1x2 --arg zeros:f32:1x2x4",
            "4 out: f32[1, 2, 4] = [0.0, 0.0, 0.0, 0.0, 2.0, 0.0, 23.0, 5.0]\n",
        ),
    ];
    for device in DEVICES {
        for (launch, expected) in launches {
            let printed = run(&folder, device, &format!("k.bc --kernel {launch}"));
            assert!(printed.ends_with(expected), "{device}: {printed}");
        }
    }
}

#[test]
fn binaries_run_unchanged_and_timed_runs_start_from_the_arguments() {
    let folder = folder();
    folder.exits(0, "compile k.bc -o opencl.spv");
    folder.exits(0, "compile k.bc --target vulkan --reflect k.json -o vulkan.spv");
    for (device, input) in DRIVERS.into_iter().zip(["opencl.spv", "vulkan.spv --reflection k.json"]) {
        let launch = "--kernel add --global 1 --arg i32:1,2 --arg i32:8 --time --save new/folder";
        assert_contains(&run(&folder, device, &format!("{input} {launch}")), "\ntime: median ");
        let saved = Array::from_npy(&folder.read("new/folder/0.npy")).unwrap();
        assert_eq!(saved, Array::parse(Element::Signed(4), "9,2").unwrap());
    }
}

#[test]
fn a_wrong_argument_is_named() {
    let folder = folder();
    let values = "values --global 1 --arg zeros:i64:5";
    for (launch, message) in [
        ("copy --global 1 --arg i32:1", "parameter 1 (`from`) of `copy` has no argument"),
        ("copy --global 1 --arg i32:1 --arg i32:1 --arg 1", "takes 2 arguments, not 3"),
        ("copy --global 1 --arg i32:1 --arg 3.5", "parameter 1 (`from`) of `copy`: it takes a buffer, not a number"),
        ("cpy --global 1", "did you mean `copy`?"),
        (
            &format!("{values} --arg 256 --arg 0 --arg 1,2,3 --arg record.npy --arg 0"),
            "(`small`) of `values`: 256 does not",
        ),
        (&format!("{values} --arg 1.5 --arg 0 --arg 1,2,3 --arg record.npy --arg 0"), "`1.5` is not an integer"),
        (
            &format!("{values} --arg 1 --arg 0 --arg 1,2 --arg record.npy --arg 0"),
            "(`lanes`) of `values`: it takes one",
        ),
        (&format!("{values} --arg 1 --arg 0 --arg 1,2,3 --arg i32:1 --arg 0"), "it takes 8 bytes, and the array has 4"),
        ("reverse --global 8 --local 2 --arg zeros:i32:8 --arg local:16", "requires work-groups of 4 x 1 x 1"),
        ("reverse --global 6 --arg zeros:i32:8 --arg local:16", "do not divide"),
        ("reverse --global 0 --arg zeros:i32:8 --arg local:16", "size is 0"),
        ("reverse --global 4 --arg zeros:q32:8 --arg local:16", "argument 0, `zeros:q32:8`: there is no element type"),
    ] {
        assert_contains(&folder.messages(2, &format!("run k.bc --kernel {launch}")), message);
    }
}

#[test]
fn the_vulkan_host_names_a_feature_that_the_device_lacks() {
    let folder = folder();
    folder.exits(0, "compile k.bc --target vulkan --reflect k.json -o k.spv");
    let reflection = String::from_utf8(folder.read("k.json")).unwrap();
    folder.write("k.json", reflection.replace("scalarBlockLayout", "shaderBufferFloat16AtomicMinMax"));
    let mut command = folder.command("run k.spv --reflection k.json --device vulkan --kernel copy --global 1");
    let output = with_driver(&mut command, Device::Vulkan(0)).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&output.stderr), "needs `shaderBufferFloat16AtomicMinMax`");
}

#[test]
fn devices_are_listed_with_profiles_that_read_back() {
    let folder = Folder::new();
    for device in DRIVERS {
        assert_contains(&printed_with(&folder, device, "devices"), &format!("\n{device} "));
        let profile = printed_with(&folder, device, &format!("devices --profile {device}"));
        let target = Target::from_toml("profile", &profile).unwrap();
        assert_eq!((Some(target.environment), target.to_toml()), (device.environment(), profile));
    }
    let mut without = folder.command("run scale.ll --device opencl --global 1");
    let output = without.env("OCL_ICD_VENDORS", folder.path("nothing")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&output.stderr), "there is no OpenCL device");
}

#[test]
fn opencl_reflection_lists_what_the_host_sets() {
    let folder = folder();
    folder.exits(0, "compile k.bc --reflect k.json -o k.spv");
    let reflection: serde_json::Value = serde_json::from_slice(&folder.read("k.json")).unwrap();
    let kernel = |name| reflection["kernels"].as_array().unwrap().iter().find(|each| each["name"] == name).unwrap();
    let arguments = serde_json::json!([{"kind": "buffer", "name": "data"}, {"kind": "local", "name": "tile"}]);
    assert_eq!(
        *kernel("reverse"),
        serde_json::json!({"name": "reverse", "workgroup_size": [4, 1, 1], "arguments": arguments})
    );
    let lanes = serde_json::json!({"kind": "value", "name": "lanes", "size": 16, "type": "vector<3, f32>"});
    assert_eq!(kernel("values")["arguments"][3], lanes);
}

#[test]
#[cfg(feature = "mlir")]
fn a_memref_takes_one_array() {
    let folder = Folder::new();
    let transpose = "gpu.module @m { gpu.func @k(%from: memref<2x?xi32>, %to: memref<?x?xi32>) kernel {
          %i = gpu.global_id x
          %j = gpu.global_id y
          %x = memref.load %from[%i, %j] : memref<2x?xi32>
          memref.store %x, %to[%j, %i] : memref<?x?xi32>
          gpu.return
        } }";
    folder.write("k.mlir", transpose);
    for device in DEVICES {
        let printed = run(&folder, device, "k.mlir --global 2,3 --arg range:i32:2x3 --arg zeros:i32:3x2");
        assert!(printed.ends_with("1: i32[3, 2] = [0, 3, 1, 4, 2, 5]\n"), "{device}: {printed}");
    }
    for wrong in ["i32:3x3", "i32:6", "f32:2x3", "i64:2x3"] {
        let message = folder.messages(2, &format!("run k.mlir --global 1 --arg zeros:{wrong} --arg zeros:i32:3x2"));
        assert_contains(&message, "parameter 0 of `k`: it takes `memref<2x?xi32>`");
    }
}

#[test]
fn the_interpreter_reports_faults_misread_arrays_and_wrong_rules() {
    let folder = Folder::new();
    assert_contains(&folder.messages(1, "run scale.ll --global 3 --arg i32:1,2 --save out"), "out of bounds");
    assert!(!folder.path("out").exists());
    assert_contains(
        &folder.messages(0, "run scale.ll --global 1 --arg i64:1"),
        "buffer of i32, and the array holds i64",
    );
    let launch = "run scale.ll --global 2 --arg i32:1,2 --cost spv.IMul=100 --check-each";
    assert_eq!(folder.text(&format!("{launch} --rules nine.rules")), "0 data: i32[2] = [9, 18]\n");
    folder.write("wrong.rules", "(rule times-eight (spv.IMul ?x 9) (spv.ShiftLeftLogical ?x 3))");
    assert_contains(&folder.messages(1, &format!("{launch} --rules wrong.rules")), "`times-eight`");
}
