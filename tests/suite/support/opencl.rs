//! Runs kernels on Intel's OpenCL runtime for CPUs.
//!
//! The runtime needs a newer C++ library than the one that LLVM has brought into this process, and a wrong kernel can
//! crash it. So each module runs in a child: this binary again, with that library preloaded and only one test chosen.

#![allow(unsafe_code)]

use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::Kernel;
use opencl3::memory::{self, Buffer, CL_MEM_COPY_HOST_PTR, Sampler};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_FALSE, cl_image_desc, cl_image_format};
use spirula::Output;

use super::{Argument, Image, Launch, Results, output_of, tool};

/// Names the folder through which a child gets its module and launches, and gives its results.
const JOB: &str = "SPIRULA_OPENCL_JOB";

#[track_caller]
pub fn run(output: &Output, launch: Launch) -> Results {
    run_all(&output.bytes(), &[launch]).remove(0)
}

/// Builds `module` once, and runs each launch with buffers of its own.
#[track_caller]
pub fn run_all(module: &[u8], launches: &[Launch]) -> Vec<Results> {
    let job = tempfile::tempdir().unwrap();
    std::fs::write(job.path().join("module"), module).unwrap();
    std::fs::write(job.path().join("launches"), serde_json::to_vec(launches).unwrap()).unwrap();
    output_of(
        Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "support::opencl::the_runtime_runs_a_kernel", "--nocapture"])
            .env(JOB, job.path())
            .env("OCL_ICD_VENDORS", tool("opencl/etc/OpenCL/vendors"))
            .env("LD_PRELOAD", tool("opencl/lib/libstdc++.so.6")),
    );
    serde_json::from_slice(&std::fs::read(job.path().join("results")).unwrap()).unwrap()
}

#[test]
fn the_runtime_runs_a_kernel() {
    if let Some(job) = std::env::var_os(JOB) {
        return serve(Path::new(&job));
    }
    let kernel = "spirula.ir 1
        kernel @k : fn(ptr<1>) -> void body {
        ^entry(%out: ptr<1>):
          llvm.store(%out, 7:i32)
          llvm.return()
        }";
    assert_eq!(run(&super::compile(kernel), Launch::new("k").buffer(&[0_u32])).get::<u32>(0), [7]);
}

fn serve(job: &Path) {
    let launches: Vec<Launch> = serde_json::from_slice(&std::fs::read(job.join("launches")).unwrap()).unwrap();
    let devices = get_all_devices(CL_DEVICE_TYPE_ALL).expect("an OpenCL runtime");
    let context = Context::from_device(&Device::new(devices[0])).unwrap();
    let mut program = Program::create_from_il(&context, &std::fs::read(job.join("module")).unwrap()).unwrap();
    if let Err(error) = program.build(&devices[..1], "") {
        panic!("the driver refused the module: {error}\n{}", program.get_build_log(devices[0]).unwrap());
    }
    let queue = CommandQueue::create_default(&context, 0).unwrap();
    let results: Vec<Results> =
        launches.into_iter().map(|launch| execute(&context, &queue, &program, launch)).collect();
    std::fs::write(job.join("results"), serde_json::to_vec(&results).unwrap()).unwrap();
}

enum Object {
    None,
    Buffer(Buffer<u8>, usize),
    Image(memory::Image, Image),
    Sampler(Sampler),
}

fn execute(context: &Context, queue: &CommandQueue, program: &Program, launch: Launch) -> Results {
    let kernel = Kernel::create(program, &launch.kernel).unwrap();
    let bind = |(index, argument)| bind(context, &kernel, index, argument);
    let objects: Vec<Object> = (0..).zip(launch.arguments).map(bind).collect();
    let (global, local) = (&launch.global_size, launch.local_size.as_ref().map_or(null(), |size| size.as_ptr()));
    // SAFETY: every argument is bound, and both lists of sizes have one entry for each dimension.
    unsafe { queue.enqueue_nd_range_kernel(kernel.get(), global.len() as u32, null(), global.as_ptr(), local, &[]) }
        .unwrap();
    queue.finish().unwrap();
    Results(objects.into_iter().map(|object| read_back(queue, object)).collect())
}

fn bind(context: &Context, kernel: &Kernel, index: u32, argument: Argument) -> Object {
    // SAFETY: the runtime copies from each pointer, as many bytes as it is told, before the call returns.
    unsafe {
        let object = match argument {
            Argument::Value(bytes) => {
                opencl3::kernel::set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast()).unwrap();
                Object::None
            }
            Argument::Local(size) => {
                kernel.set_arg_local_buffer(index, size).unwrap();
                Object::None
            }
            Argument::Buffer(mut bytes) => {
                let buffer = Buffer::create(context, CL_MEM_COPY_HOST_PTR, bytes.len(), bytes.as_mut_ptr().cast());
                Object::Buffer(buffer.unwrap(), bytes.len())
            }
            Argument::Image(mut image) => {
                let format = cl_image_format {
                    image_channel_order: image.channel_order,
                    image_channel_data_type: image.channel_type,
                };
                let [image_width, image_height] = image.size;
                let description = cl_image_desc {
                    image_type: memory::CL_MEM_OBJECT_IMAGE2D,
                    image_width,
                    image_height,
                    image_depth: 1,
                    image_array_size: 1,
                    image_row_pitch: 0,
                    image_slice_pitch: 0,
                    num_mip_levels: 0,
                    num_samples: 0,
                    buffer: null_mut(),
                };
                let texels = image.texels.as_mut_ptr().cast();
                Object::Image(
                    memory::Image::create(context, CL_MEM_COPY_HOST_PTR, &format, &description, texels).unwrap(),
                    image,
                )
            }
            Argument::Sampler => Object::Sampler(
                Sampler::create(context, CL_FALSE, memory::CL_ADDRESS_CLAMP_TO_EDGE, memory::CL_FILTER_NEAREST)
                    .unwrap(),
            ),
        };
        match &object {
            Object::None => Ok(()),
            Object::Buffer(buffer, _) => kernel.set_arg(index, &memory::ClMem::get(buffer)),
            Object::Image(image, _) => kernel.set_arg(index, &memory::ClMem::get(image)),
            Object::Sampler(sampler) => kernel.set_arg(index, &sampler.get()),
        }
        .unwrap();
        object
    }
}

fn read_back(queue: &CommandQueue, object: Object) -> Vec<u8> {
    match object {
        Object::Buffer(buffer, size) => {
            let mut bytes = vec![0; size];
            // SAFETY: the read blocks, and `bytes` is as long as the buffer.
            unsafe { queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, &mut bytes, &[]) }.unwrap();
            bytes
        }
        Object::Image(image, Image { size, mut texels, .. }) => {
            let (origin, region) = ([0; 3], [size[0], size[1], 1]);
            // SAFETY: the read blocks, and `texels` is what the image was made from.
            unsafe {
                queue.enqueue_read_image(
                    &image,
                    CL_BLOCKING,
                    origin.as_ptr(),
                    region.as_ptr(),
                    0,
                    0,
                    texels.as_mut_ptr().cast(),
                    &[],
                )
            }
            .unwrap();
            texels
        }
        Object::None | Object::Sampler(_) => Vec::new(),
    }
}
