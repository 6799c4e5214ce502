//! Finds and opens a Vulkan device, keeps the objects made on it, and submits commands to it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ash::prelude::VkResult;
use ash::vk;

use super::failure;
use super::features::{self, Request};
use crate::run::device::{choose, no_device};
use crate::{Error, Result};

/// The host asks for the address of every buffer, whether or not the module uses one.
const ALWAYS_NEEDED: &str = "bufferDeviceAddress";

/// The loader and the instance. Both stay until the process ends, because drivers do not survive being unloaded.
fn instance() -> Result<&'static ash::Instance> {
    static LOADED: OnceLock<Result<(ash::Entry, ash::Instance)>> = OnceLock::new();
    let load = || {
        let application = vk::ApplicationInfo::default().application_name(c"spirula").api_version(vk::API_VERSION_1_3);
        // SAFETY: the loader is the system's, and outlives the instance.
        unsafe {
            let entry =
                ash::Entry::load().map_err(|_| no_device("Vulkan", "the library libvulkan cannot be loaded"))?;
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None);
            Ok((entry, instance.map_err(|_| no_device("Vulkan", "no driver can be loaded"))?))
        }
    };
    LOADED.get_or_init(load).as_ref().map(|loaded| &loaded.1).map_err(Error::clone)
}

/// A device that has not been opened.
#[derive(Clone, Copy)]
pub(super) struct Adapter {
    pub(super) instance: &'static ash::Instance,
    pub(super) handle: vk::PhysicalDevice,
    pub(super) properties: vk::PhysicalDeviceProperties,
}

impl Adapter {
    /// The least and the greatest size of a sub-group.
    pub(super) fn subgroup_size_range(&self) -> (u32, u32) {
        let mut control = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut control);
        // SAFETY: the handle is the instance's.
        unsafe { self.instance.get_physical_device_properties2(self.handle, &mut properties) };
        (control.min_subgroup_size, control.max_subgroup_size)
    }

    pub(super) fn all() -> Result<Vec<Adapter>> {
        let instance = instance()?;
        // SAFETY: the handles are the instance's.
        unsafe {
            let handles = instance.enumerate_physical_devices().unwrap_or_default();
            let adapter =
                |handle| Adapter { instance, handle, properties: instance.get_physical_device_properties(handle) };
            Ok(handles.into_iter().map(adapter).collect())
        }
    }

    /// Device `number`, if it has Vulkan 1.3.
    pub(super) fn find(number: usize) -> Result<Adapter> {
        let adapter = choose("Vulkan", &Adapter::all()?, number)?;
        if adapter.properties.api_version < vk::API_VERSION_1_3 {
            return Err(Error::unsupported(format!("the device `{}` lacks Vulkan 1.3", adapter.name())));
        }
        Ok(adapter)
    }

    pub(super) fn name(&self) -> String {
        self.properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into()
    }

    pub(super) fn features(&self) -> BTreeSet<&'static str> {
        features::offered(self.instance, self.handle)
    }

    /// Opens it with exactly the features that are `needed`.
    pub(super) fn open(self, needed: &[String]) -> Result<Gpu> {
        let needed: Vec<&str> = needed.iter().map(String::as_str).chain([ALWAYS_NEEDED]).collect();
        let offered = self.features();
        if let Some(lacking) = needed.iter().find(|&name| !offered.contains(name)) {
            return Err(Error::unsupported(format!("the module needs `{lacking}`, which `{}` lacks", self.name()))
                .with_help("compile for the profile that `spirula devices --profile` prints"));
        }
        // SAFETY: the handle is the instance's.
        let families = unsafe { self.instance.get_physical_device_queue_family_properties(self.handle) };
        let (family, properties) = (0..)
            .zip(families)
            .find(|(_, properties)| properties.queue_flags.contains(vk::QueueFlags::COMPUTE))
            .ok_or_else(|| Error::unsupported(format!("the device `{}` cannot compute", self.name())))?;
        let mut request = Request::enabling(&needed);
        let extensions: Vec<_> = request.extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        info.p_next = request.chain();
        // SAFETY: each structure outlives the call, and the family has a queue.
        unsafe {
            let device = self.instance.create_device(self.handle, &info, None).map_err(failure("open the device"))?;
            let queue = Mutex::new(device.get_device_queue(family, 0));
            let memory = self.instance.get_physical_device_memory_properties(self.handle);
            Ok(Gpu { adapter: self, device, queue, family, timestamp_bits: properties.timestamp_valid_bits, memory })
        }
    }
}

/// An open device, with one queue.
pub(super) struct Gpu {
    pub(super) adapter: Adapter,
    pub(super) device: ash::Device,
    /// 0 if the queue cannot tell the time.
    pub(super) timestamp_bits: u32,
    queue: Mutex<vk::Queue>,
    family: u32,
    memory: vk::PhysicalDeviceMemoryProperties,
}

impl Gpu {
    pub(super) fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.adapter.properties.limits
    }

    /// The first type of memory among the bits of `allowed` that has the `wanted` properties.
    pub(super) fn memory_type(&self, allowed: u32, wanted: vk::MemoryPropertyFlags) -> Option<u32> {
        let mut types = (0..).zip(self.memory.memory_types_as_slice());
        types
            .find(|(index, each)| allowed >> index & 1 != 0 && each.property_flags.contains(wanted))
            .map(|found| found.0)
    }

    /// Runs the commands that `record` writes, and waits for them. The host then sees all that they wrote.
    pub(super) fn submit(self: &Arc<Self>, record: impl FnOnce(vk::CommandBuffer)) -> VkResult<()> {
        let (device, mut objects) = (&self.device, Objects::new(self));
        // SAFETY: the pool is this call's own, the queue is locked, and it is idle before the pool is destroyed.
        unsafe {
            let pool =
                device.create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(self.family), None);
            let pool = objects.keep(pool?, ash::Device::destroy_command_pool);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let buffers = device.allocate_command_buffers(&info)?;
            device.begin_command_buffer(buffers[0], &vk::CommandBufferBeginInfo::default())?;
            self.barrier(buffers[0], &[]);
            record(buffers[0]);
            self.barrier(buffers[0], &[]);
            device.end_command_buffer(buffers[0])?;
            let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
            device.queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&buffers)], vk::Fence::null())?;
            device.queue_wait_idle(*queue)
        }
    }

    /// Makes everything after it wait for everything before it, and changes the layouts of `images`.
    pub(super) fn barrier(&self, commands: vk::CommandBuffer, images: &[vk::ImageMemoryBarrier<'_>]) {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::HOST_READ);
        let (before, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        let after = before | vk::PipelineStageFlags::HOST;
        // SAFETY: the commands are being recorded.
        unsafe { self.device.cmd_pipeline_barrier(commands, before, after, flags, &[memory], &[], images) }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: all `Objects` hold the device, so they are gone, and every submission has been waited for.
        unsafe { self.device.destroy_device(None) }
    }
}

type Destructor = Box<dyn FnOnce(&ash::Device) + Send + Sync>;

/// Objects that are destroyed together, the last made first.
pub(super) struct Objects {
    pub(super) gpu: Arc<Gpu>,
    destructors: Vec<Destructor>,
}

impl Objects {
    pub(super) fn new(gpu: &Arc<Gpu>) -> Objects {
        Objects { gpu: Arc::clone(gpu), destructors: Vec::new() }
    }

    /// Takes over `handle`.
    ///
    /// # Safety
    /// It is this device's, `destroy` is its destructor, and nothing uses it once `self` is dropped.
    pub(super) unsafe fn keep<H: Copy + Send + Sync + 'static>(
        &mut self,
        handle: H,
        destroy: unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks<'_>>),
    ) -> H {
        // SAFETY: the caller's promise.
        self.destructors.push(Box::new(move |device| unsafe { destroy(device, handle, None) }));
        handle
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        self.destructors.drain(..).rev().for_each(|destroy| destroy(&self.gpu.device));
    }
}
