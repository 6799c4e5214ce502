//! The Vulkan host. It knows nothing of a module but its reflection data.

#![allow(unsafe_code)]

mod arguments;
mod dispatch;
mod features;
mod gpu;
mod memory;
mod pipeline;
mod profile;
mod runtime;

use std::sync::{Arc, Mutex, PoisonError};

use ash::prelude::VkResult;
use ash::vk;
use rustc_hash::FxHashMap;

use self::arguments::{Arguments, mismatch};
use self::gpu::{Adapter, Gpu, Objects};
use self::pipeline::{Constants, Pipeline};
pub(super) use self::profile::profile;
use super::device::{Bound, Host};
use super::reflection::{Reflection, Shader};
use super::{Kernel, Launch};
use crate::{Error, Result};

/// A module on an open device.
struct Loaded {
    module: vk::ShaderModule,
    reflection: Reflection,
    /// The device address of the variables in global memory, or 0.
    globals: u64,
    /// By the kernel's name, so that a second launch of the same sizes compiles nothing.
    pipelines: Mutex<FxHashMap<(String, Constants), Arc<Pipeline>>>,
    objects: Objects,
}

pub(super) fn device_names() -> Result<Vec<String>> {
    let name = |adapter: &Adapter| {
        let version = adapter.properties.api_version;
        format!("{} (Vulkan {}.{})", adapter.name(), vk::api_version_major(version), vk::api_version_minor(version))
    };
    Ok(Adapter::all()?.iter().map(name).collect())
}

pub(super) fn load(number: usize, words: &[u32], reflection: Reflection) -> Result<Box<dyn Host>> {
    let gpu = Arc::new(Adapter::find(number)?.open(&reflection.features)?);
    let mut objects = Objects::new(&gpu);
    // SAFETY: the device has the features that the module needs.
    let module = unsafe {
        let module = gpu.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None);
        objects.keep(module.map_err(failure("read the module"))?, ash::Device::destroy_shader_module)
    };
    let globals = reflection.globals.as_ref().map_or(Ok(0), |globals| runtime::place_globals(&mut objects, globals))?;
    Ok(Box::new(Loaded { module, reflection, globals, pipelines: Mutex::default(), objects }))
}

impl Loaded {
    fn gpu(&self) -> &Arc<Gpu> {
        &self.objects.gpu
    }

    fn pipeline(&self, shader: &Shader, arguments: &Arguments) -> VkResult<Arc<Pipeline>> {
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (shader.name.clone(), arguments.constants.clone());
        if let Some(known) = pipelines.get(&key) {
            return Ok(Arc::clone(known));
        }
        let descriptors = arguments.descriptors.iter().map(|descriptor| (descriptor.binding, descriptor.kind));
        let pipeline = Arc::new(Pipeline::new(self.gpu(), self.module, shader, descriptors, &key.1)?);
        pipelines.insert(key, Arc::clone(&pipeline));
        Ok(pipeline)
    }
}

impl Host for Loaded {
    fn bind<'a>(&'a self, kernel: &Kernel, launch: &'a Launch) -> Result<Box<dyn Bound + 'a>> {
        let shader = self.reflection.kernels.iter().find(|shader| shader.name == kernel.name).ok_or_else(mismatch)?;
        Ok(Box::new(dispatch::Dispatch::new(self, shader, kernel, launch)?))
    }
}

/// Turns the driver's code into an error that says what it could not do.
fn failure(action: &str) -> impl Fn(vk::Result) -> Error {
    move |error| Error::unsupported(format!("the Vulkan driver could not {action}: {error} (VK_{error:?})"))
}
