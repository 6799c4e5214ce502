//! One launch on an OpenCL device: its memory objects, and its runs.

use std::ptr::{null, null_mut};
use std::time::Duration;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::{Kernel as DriverKernel, set_kernel_arg};
use opencl3::memory::{self, Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format, cl_mem};

use super::{Built, failure};
use crate::Result;
use crate::run::device::Bound;
use crate::run::{Addressing, Argument, Image, ImageShape, Kernel, Launch, ParameterKind, Results, Sampler};

const ORIGIN: [usize; 3] = [0; 3];

/// What the driver holds for an argument, with the content that it starts from.
enum Object<'a> {
    None,
    Buffer(Buffer<u8>, &'a [u8]),
    Image {
        image: memory::Image,
        content: &'a Image,
        /// The memory of a buffer of texels.
        _storage: Option<Buffer<u8>>,
    },
    Sampler(memory::Sampler),
}

pub(super) struct Enqueued<'a> {
    kernel: DriverKernel,
    objects: Vec<Object<'a>>,
    queue: CommandQueue,
    launch: &'a Launch,
}

impl<'a> Enqueued<'a> {
    pub(super) fn new(built: &Built, described: &Kernel, launch: &'a Launch) -> Result<Enqueued<'a>> {
        let kernel = DriverKernel::create(&built.program, &launch.kernel).map_err(failure("find the kernel"))?;
        let queue =
            CommandQueue::create_default(&built.context, CL_QUEUE_PROFILING_ENABLE).map_err(failure("make a queue"))?;
        let mut enqueued = Enqueued { kernel, objects: Vec::new(), queue, launch };
        for ((parameter, kind), argument) in described.slots().into_iter().zip(&launch.arguments) {
            let added = create(&built.context, &kind, argument).and_then(|object| enqueued.pass(argument, object));
            added.map_err(failure(&format!("take the argument for {}", described.describe_parameter(parameter))))?;
        }
        Ok(enqueued)
    }

    /// Sets the kernel's next argument.
    fn pass(&mut self, argument: &Argument, object: Object<'a>) -> Result<(), ClError> {
        let (kernel, index) = (&self.kernel, self.objects.len() as u32);
        // SAFETY: the driver copies as many bytes as it is told, and the objects live as long as the kernel.
        unsafe {
            match (argument, &object) {
                (Argument::Value(bytes), _) => set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast())?,
                (Argument::Local(size), _) => kernel.set_arg_local_buffer(index, *size)?,
                (Argument::SameBuffer(other), _) => kernel.set_arg(index, &self.objects[*other].memory())?,
                (_, Object::Sampler(sampler)) => kernel.set_arg(index, &sampler.get())?,
                _ => kernel.set_arg(index, &object.memory())?,
            }
        }
        self.objects.push(object);
        Ok(())
    }
}

impl Bound for Enqueued<'_> {
    fn execute(&mut self) -> Result<Duration> {
        self.objects.iter_mut().try_for_each(|object| object.fill(&self.queue)).map_err(failure("fill the memory"))?;
        let grid = self.launch.grid();
        let local = if self.launch.local_size.is_some() { grid.local_size.as_ptr() } else { null() };
        let (offset, global) = (grid.global_offset.as_ptr(), grid.global_size.as_ptr());
        let run = || {
            // SAFETY: every argument is set, and each list of sizes has three entries.
            let event = unsafe {
                self.queue.enqueue_nd_range_kernel(
                    self.kernel.get(),
                    grid.dimensions as u32,
                    offset,
                    global,
                    local,
                    &[],
                )
            }?;
            self.queue.finish()?;
            event.wait()?;
            Ok(event.profiling_command_end()?.saturating_sub(event.profiling_command_start()?))
        };
        run().map(Duration::from_nanos).map_err(failure("run the kernel"))
    }

    fn results(self: Box<Self>) -> Result<Results> {
        let contents = self.objects.iter().map(|object| object.read(&self.queue)).collect::<Result<_, _>>();
        Ok(Results { contents: contents.map_err(failure("read the results"))?, ..Results::default() })
    }
}

impl Object<'_> {
    /// Null for an empty buffer.
    fn memory(&self) -> cl_mem {
        match self {
            Object::Buffer(buffer, _) => buffer.get(),
            Object::Image { image, .. } => image.get(),
            Object::None | Object::Sampler(_) => null_mut(),
        }
    }

    fn fill(&mut self, queue: &CommandQueue) -> Result<(), ClError> {
        // SAFETY: the writes block, and each object was made to the size of its content, which is only read.
        unsafe {
            match self {
                Object::Buffer(buffer, bytes) => {
                    queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, bytes, &[]).map(drop)
                }
                Object::Image { image, content, .. } => {
                    let (size, texels) = (content.size.as_ptr(), content.texels.as_ptr().cast_mut().cast());
                    queue.enqueue_write_image(image, CL_BLOCKING, ORIGIN.as_ptr(), size, 0, 0, texels, &[]).map(drop)
                }
                Object::None | Object::Sampler(_) => Ok(()),
            }
        }
    }

    fn read(&self, queue: &CommandQueue) -> Result<Vec<u8>, ClError> {
        let mut bytes = Vec::new();
        // SAFETY: the reads block, and `bytes` is as long as the content that each object was made for.
        unsafe {
            match self {
                Object::Buffer(buffer, content) => {
                    bytes.resize(content.len(), 0);
                    queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut bytes, &[])?;
                }
                Object::Image { image, content, .. } => {
                    bytes.resize(content.texels.len(), 0);
                    let (size, texels) = (content.size.as_ptr(), bytes.as_mut_ptr().cast());
                    queue.enqueue_read_image(image, CL_BLOCKING, ORIGIN.as_ptr(), size, 0, 0, texels, &[])?;
                }
                Object::None | Object::Sampler(_) => {}
            }
        }
        Ok(bytes)
    }
}

fn create<'a>(context: &Context, kind: &ParameterKind, argument: &'a Argument) -> Result<Object<'a>, ClError> {
    match (kind, argument) {
        (_, Argument::Buffer(bytes)) if !bytes.is_empty() => Ok(Object::Buffer(buffer(context, bytes.len())?, bytes)),
        (ParameterKind::Image(shape), Argument::Image(content)) => image(context, *shape, content),
        (_, Argument::Sampler(settings)) => sampler(context, *settings).map(Object::Sampler),
        _ => Ok(Object::None),
    }
}

fn buffer(context: &Context, size: usize) -> Result<Buffer<u8>, ClError> {
    // SAFETY: no memory of the host's is involved.
    unsafe { Buffer::create(context, CL_MEM_READ_WRITE, size, null_mut()) }
}

fn image<'a>(context: &Context, shape: ImageShape, content: &'a Image) -> Result<Object<'a>, ClError> {
    let storage = shape.is_buffer.then(|| buffer(context, content.texels.len())).transpose()?;
    let image_type = match (shape.dimensions, shape.is_arrayed) {
        _ if shape.is_buffer => memory::CL_MEM_OBJECT_IMAGE1D_BUFFER,
        (1, false) => memory::CL_MEM_OBJECT_IMAGE1D,
        (1, true) => memory::CL_MEM_OBJECT_IMAGE1D_ARRAY,
        (2, false) => memory::CL_MEM_OBJECT_IMAGE2D,
        (2, true) => memory::CL_MEM_OBJECT_IMAGE2D_ARRAY,
        _ => memory::CL_MEM_OBJECT_IMAGE3D,
    };
    let ([image_width, image_height, image_depth], image_array_size) = shape.extent_and_layers(content.size);
    let description = cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: storage.as_ref().map_or(null_mut(), ClMem::get),
    };
    let format =
        cl_image_format { image_channel_order: content.channel_order, image_channel_data_type: content.channel_type };
    // SAFETY: no memory of the host's is involved.
    let image = unsafe { memory::Image::create(context, CL_MEM_READ_WRITE, &format, &description, null_mut()) }?;
    Ok(Object::Image { image, content, _storage: storage })
}

fn sampler(context: &Context, settings: Sampler) -> Result<memory::Sampler, ClError> {
    let addressing = match settings.addressing {
        Addressing::None => memory::CL_ADDRESS_NONE,
        Addressing::ClampToEdge => memory::CL_ADDRESS_CLAMP_TO_EDGE,
        Addressing::Clamp => memory::CL_ADDRESS_CLAMP,
        Addressing::Repeat => memory::CL_ADDRESS_REPEAT,
        Addressing::MirroredRepeat => memory::CL_ADDRESS_MIRRORED_REPEAT,
    };
    let filter = if settings.is_linear { memory::CL_FILTER_LINEAR } else { memory::CL_FILTER_NEAREST };
    memory::Sampler::create(context, settings.is_normalized.into(), addressing, filter)
}
