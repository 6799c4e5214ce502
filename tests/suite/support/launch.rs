//! One run of a kernel: its sizes, its arguments, and what it left in them.

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

/// A two-dimensional image, with OpenCL's numbers for its format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub size: [usize; 2],
    pub channel_order: u32,
    pub channel_type: u32,
    pub texels: Vec<u8>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Argument {
    Buffer(Vec<u8>),
    Value(Vec<u8>),
    /// This many bytes of work-group memory.
    Local(usize),
    Image(Image),
    /// Unnormalised coordinates, clamped to the edge, and the nearest texel.
    Sampler,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    pub kernel: String,
    pub global_size: Vec<usize>,
    pub local_size: Option<Vec<usize>>,
    pub arguments: Vec<Argument>,
}

impl Launch {
    /// One work-item, without arguments.
    pub fn new(kernel: &str) -> Launch {
        Launch { kernel: kernel.into(), global_size: vec![1], local_size: None, arguments: Vec::new() }
    }

    pub fn global_size(self, size: &[usize]) -> Launch {
        Launch { global_size: size.into(), ..self }
    }

    pub fn local_size(self, size: &[usize]) -> Launch {
        Launch { local_size: Some(size.into()), ..self }
    }

    pub fn argument(mut self, argument: Argument) -> Launch {
        self.arguments.push(argument);
        self
    }

    pub fn buffer<T: Pod>(self, content: &[T]) -> Launch {
        self.argument(Argument::Buffer(bytemuck::cast_slice(content).into()))
    }

    pub fn value<T: Pod>(self, value: T) -> Launch {
        self.argument(Argument::Value(bytemuck::bytes_of(&value).into()))
    }
}

/// For each argument, the bytes of its buffer or image afterwards.
#[derive(Serialize, Deserialize)]
pub struct Results(pub Vec<Vec<u8>>);

impl Results {
    /// The content of argument `index`.
    pub fn get<T: Pod>(&self, index: usize) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.0[index])
    }
}
