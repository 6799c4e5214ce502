//! One run of a kernel: its sizes, its arguments, and what it left in them.

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::{Image, Sampler};

/// What is passed for one parameter of a kernel. All bytes are little-endian.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Argument {
    /// The content of a buffer in global or constant memory. An empty one is a null pointer.
    Buffer(Vec<u8>),
    /// The very buffer that the earlier argument of this index is.
    SameBuffer(usize),
    /// The bytes of a number, a vector or a struct, with the padding that the data layout gives it.
    Value(Vec<u8>),
    /// This many bytes of work-group memory.
    Local(usize),
    /// An image.
    Image(Image),
    /// A sampler.
    Sampler(Sampler),
}

/// One run of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's name.
    pub kernel: String,
    /// The number of work items in each of one, two or three dimensions.
    pub global_size: Vec<usize>,
    /// The size of a work-group. Without it, the size that the kernel requires, or one that divides the global size.
    pub local_size: Option<Vec<usize>>,
    /// The global id of the first work item. Missing dimensions are 0.
    pub global_offset: Vec<usize>,
    /// One for each parameter, in order.
    pub arguments: Vec<Argument>,
    /// Vulkan: the bytes that the calls of `printf` may fill, 1 MiB at first.
    pub printf_buffer_size: usize,
    /// Vulkan: the bytes of the work-group memory that the module declares without a length.
    pub unsized_local: Option<usize>,
}

/// The sizes of a [`Launch`] in all three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grid {
    /// How many dimensions the launch states.
    pub dimensions: usize,
    /// The number of work items.
    pub global_size: [usize; 3],
    /// The size of a work-group: 1 in each dimension for which the launch states none.
    pub local_size: [usize; 3],
    /// The global id of the first work item.
    pub global_offset: [usize; 3],
}

impl Grid {
    /// The number of work-groups.
    pub fn groups(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.global_size[axis].div_ceil(self.local_size[axis].max(1)))
    }
}

impl Launch {
    /// One work item, without arguments.
    pub fn new(kernel: &str) -> Launch {
        let (global_size, global_offset, arguments) = (vec![1], Vec::new(), Vec::new());
        Launch {
            kernel: kernel.into(),
            global_size,
            local_size: None,
            global_offset,
            arguments,
            printf_buffer_size: 1 << 20,
            unsized_local: None,
        }
    }

    /// Sets the number of work items.
    #[must_use]
    pub fn global_size(self, size: &[usize]) -> Launch {
        Launch { global_size: size.into(), ..self }
    }

    /// Sets the size of a work-group.
    #[must_use]
    pub fn local_size(self, size: &[usize]) -> Launch {
        Launch { local_size: Some(size.into()), ..self }
    }

    /// Sets the global id of the first work item.
    #[must_use]
    pub fn global_offset(self, offset: &[usize]) -> Launch {
        Launch { global_offset: offset.into(), ..self }
    }

    /// Sets the bytes that the calls of `printf` may fill on Vulkan.
    #[must_use]
    pub fn printf_buffer(self, bytes: usize) -> Launch {
        Launch { printf_buffer_size: bytes, ..self }
    }

    /// Sets the bytes of the work-group memory that a Vulkan module declares without a length.
    #[must_use]
    pub fn unsized_local(self, bytes: usize) -> Launch {
        Launch { unsized_local: Some(bytes), ..self }
    }

    /// Adds an argument.
    #[must_use]
    pub fn argument(mut self, argument: Argument) -> Launch {
        self.arguments.push(argument);
        self
    }

    /// Adds a buffer that holds a copy of `content`.
    #[must_use]
    pub fn buffer<T: Pod>(self, content: &[T]) -> Launch {
        self.argument(Argument::Buffer(bytemuck::cast_slice(content).into()))
    }

    /// Adds a value.
    #[must_use]
    pub fn value<T: Pod>(self, value: T) -> Launch {
        self.argument(Argument::Value(bytemuck::bytes_of(&value).into()))
    }

    /// Its sizes in all three dimensions.
    pub fn grid(&self) -> Grid {
        let padded = |sizes: &[usize], missing| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(missing));
        Grid {
            dimensions: self.global_size.len(),
            global_size: padded(&self.global_size, 1),
            local_size: padded(self.local_size.as_deref().unwrap_or_default(), 1),
            global_offset: padded(&self.global_offset, 0),
        }
    }
}

/// What a run left behind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Results {
    /// For each argument, the bytes of its [`Argument::Buffer`] or its image. Other arguments have none.
    pub contents: Vec<Vec<u8>>,
    /// What the kernel wrote with `printf`. An OpenCL driver writes to the process's standard output instead.
    pub printed: String,
    /// Vulkan: how many calls of `printf` found its buffer full, and printed nothing.
    pub dropped_prints: u32,
}

impl Results {
    /// The content of argument `index`, as elements of `T`.
    ///
    /// # Panics
    /// If the launch had no such argument.
    pub fn get<T: Pod>(&self, index: usize) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.contents[index])
    }
}
