//! One launch on a Vulkan device: its limits, its descriptor set, and its runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::prelude::VkResult;
use ash::vk;

use super::arguments::Arguments;
use super::gpu::Gpu;
use super::pipeline::{Pipeline, STAGE};
use super::{Loaded, failure, runtime};
use crate::run::device::Bound;
use crate::run::kernel::sizes;
use crate::run::reflection::Shader;
use crate::run::{Argument, Kernel, Launch, Results};
use crate::{Error, Result};

pub(super) struct Dispatch<'a> {
    loaded: &'a Loaded,
    launch: &'a Launch,
    pipeline: Arc<Pipeline>,
    arguments: Arguments,
    /// `None` if the shader has no descriptors.
    set: Option<vk::DescriptorSet>,
    /// For the times before and after the kernel, if the queue can tell them.
    clock: Option<vk::QueryPool>,
    /// Which of the resources is the buffer of `printf`.
    printf: Option<usize>,
}

impl<'a> Dispatch<'a> {
    pub(super) fn new(
        loaded: &'a Loaded,
        shader: &Shader,
        kernel: &Kernel,
        launch: &'a Launch,
    ) -> Result<Dispatch<'a>> {
        check_limits(loaded.gpu(), shader, launch)?;
        let mut arguments = Arguments::new(loaded.gpu(), shader, kernel, launch)?;
        let printf = runtime::pass(&mut arguments, shader, launch, loaded.globals)?;
        arguments.close_block(shader).map_err(failure("take the arguments"))?;
        let pipeline = loaded.pipeline(shader, &arguments).map_err(failure("compile the shader"))?;
        let set = descriptor_set(&pipeline, &mut arguments).map_err(failure("make the descriptors"))?;
        let clock = clock(&mut arguments).map_err(failure("make a timer"))?;
        Ok(Dispatch { loaded, launch, pipeline, arguments, set, clock, printf })
    }

    fn record(&self, commands: vk::CommandBuffer) {
        let (gpu, layout, point) = (self.loaded.gpu(), self.pipeline.layout, vk::PipelineBindPoint::COMPUTE);
        let [x, y, z] = self.launch.grid().groups().map(|count| count as u32);
        self.arguments.resources.iter().for_each(|(_, resource)| resource.upload(gpu, commands));
        gpu.barrier(commands, &[]);
        // SAFETY: the set and the block have the pipeline's layout, and the sizes are within the device's limits.
        unsafe {
            let device = &gpu.device;
            let stamp = |index| {
                if let Some(pool) = self.clock {
                    device.cmd_reset_query_pool(commands, pool, index, 1);
                    device.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool, index);
                }
            };
            device.cmd_bind_pipeline(commands, point, self.pipeline.handle);
            if let Some(set) = self.set {
                device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
            }
            if !self.arguments.block.is_empty() {
                device.cmd_push_constants(commands, layout, STAGE, 0, &self.arguments.block);
            }
            stamp(0);
            device.cmd_dispatch(commands, x, y, z);
            stamp(1);
        }
    }

    fn measured(&self, pool: vk::QueryPool) -> VkResult<Duration> {
        let (gpu, mut ticks) = (self.loaded.gpu(), [0_u64; 2]);
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: both times have been written.
        unsafe { gpu.device.get_query_pool_results(pool, 0, &mut ticks, flags) }?;
        let elapsed = ticks[1].wrapping_sub(ticks[0]) & u64::MAX >> (64 - gpu.timestamp_bits);
        Ok(Duration::from_nanos((elapsed as f64 * f64::from(gpu.limits().timestamp_period)) as u64))
    }
}

impl Bound for Dispatch<'_> {
    fn execute(&mut self) -> Result<Duration> {
        let start = Instant::now();
        self.loaded.gpu().submit(|commands| self.record(commands)).map_err(failure("run the kernel"))?;
        self.clock.map_or(Ok(start.elapsed()), |pool| self.measured(pool)).map_err(failure("tell the time"))
    }

    fn results(mut self: Box<Self>) -> Result<Results> {
        let (gpu, resources) = (self.loaded.gpu(), &mut self.arguments.resources);
        let download = |commands| resources.iter().for_each(|(_, resource)| resource.download(gpu, commands));
        gpu.submit(download).map_err(failure("read the results"))?;
        let mut results = Results { contents: vec![Vec::new(); self.launch.arguments.len()], ..Results::default() };
        if let Some(position) = self.printf {
            runtime::read_printed(self.loaded.reflection.printf.as_ref(), resources[position].1.bytes(), &mut results)?;
        }
        for (argument, resource) in resources {
            if let Some(index) = *argument {
                results.contents[index] = resource.bytes().to_vec();
            }
        }
        Ok(results)
    }
}

/// Vulkan leaves it to the host not to pass its limits.
fn check_limits(gpu: &Gpu, shader: &Shader, launch: &Launch) -> Result<()> {
    let (grid, limits) = (launch.grid(), gpu.limits());
    let within = |what: &str, asked: &[usize], name: &str, limit: &[u32]| {
        let limit: Vec<usize> = limit.iter().map(|&each| each as usize).collect();
        if asked.iter().zip(&limit).all(|(asked, limit)| asked <= limit) {
            return Ok(());
        }
        Err(Error::limit(format!("{what} is {}, and the device's `{name}` is {}", sizes(asked), sizes(&limit))))
    };
    let local_bytes = |argument: &Argument| if let Argument::Local(size) = argument { *size } else { 0 };
    let local_memory =
        launch.arguments.iter().map(local_bytes).fold(launch.unsized_local.unwrap_or(0), usize::saturating_add);
    let items = grid.local_size.iter().product();
    within("the local size", &grid.local_size, "maxComputeWorkGroupSize", &limits.max_compute_work_group_size)?;
    within(
        "a work-group's size",
        &[items],
        "maxComputeWorkGroupInvocations",
        &[limits.max_compute_work_group_invocations],
    )?;
    within(
        "the number of work-groups",
        &grid.groups(),
        "maxComputeWorkGroupCount",
        &limits.max_compute_work_group_count,
    )?;
    within(
        "the work-group memory",
        &[local_memory],
        "maxComputeSharedMemorySize",
        &[limits.max_compute_shared_memory_size],
    )?;
    if (0..3).any(|axis| grid.global_offset[axis] + grid.global_size[axis] > 1 << 32) {
        return Err(Error::limit("a global id passes 32 bits, which are all that Vulkan has"));
    }
    if grid.global_offset != [0; 3] && shader.global_offset_spec_ids.is_none() {
        return Err(Error::unsupported("the shader was compiled to have no global offset")
            .with_help("set `global-offset = true` in the profile"));
    }
    shader.subgroup_size.map_or(Ok(()), |size| check_subgroup_size(gpu, size))
}

fn check_subgroup_size(gpu: &Gpu, size: u32) -> Result<()> {
    let (least, most) = gpu.adapter.subgroup_size_range();
    if size.is_power_of_two() && (least..=most).contains(&size) {
        return Ok(());
    }
    Err(Error::unsupported(format!("the kernel requires sub-groups of {size}, and the device has {least} to {most}")))
}

fn descriptor_set(pipeline: &Pipeline, arguments: &mut Arguments) -> VkResult<Option<vk::DescriptorSet>> {
    let Arguments { descriptors, objects, .. } = arguments;
    if descriptors.is_empty() {
        return Ok(None);
    }
    let counts: Vec<_> =
        descriptors.iter().map(|each| vk::DescriptorPoolSize { ty: each.kind, descriptor_count: 1 }).collect();
    let (gpu, layouts) = (objects.gpu.clone(), [pipeline.set_layout]);
    // SAFETY: the pool has room for exactly these descriptors, and each is written with its own type.
    unsafe {
        let pool = gpu
            .device
            .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&counts), None)?;
        let pool = objects.keep(pool, ash::Device::destroy_descriptor_pool);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        let set = gpu.device.allocate_descriptor_sets(&info)?[0];
        gpu.device.update_descriptor_sets(&descriptors.iter().map(|each| each.write(set)).collect::<Vec<_>>(), &[]);
        Ok(Some(set))
    }
}

fn clock(Arguments { objects, .. }: &mut Arguments) -> VkResult<Option<vk::QueryPool>> {
    if objects.gpu.timestamp_bits == 0 {
        return Ok(None);
    }
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
    // SAFETY: the structure is complete.
    unsafe {
        let pool = objects.gpu.device.create_query_pool(&info, None)?;
        Ok(Some(objects.keep(pool, ash::Device::destroy_query_pool)))
    }
}
