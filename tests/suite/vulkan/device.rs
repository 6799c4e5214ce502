//! A Vulkan host that knows nothing of a module but its reflection data. It runs in a short-lived process, so it frees
//! nothing, and it relies on lavapipe's one memory type, which the host can map.

#![allow(unsafe_code)]

use std::ffi::CString;

use ash::vk;
use serde_json::{Value as Json, json};

use crate::support::{Argument, Image, Launch, Results};

/// OpenCL's numbers for image formats. It has none for 64-bit channels.
pub(super) const R: u32 = 0x10b0;
pub(super) const RGBA: u32 = 0x10b5;
pub(super) const SIGNED_INT8: u32 = 0x10d7;
pub(super) const FLOAT: u32 = 0x10de;
pub(super) const UNSIGNED_INT64: u32 = 0;
pub(super) const SIGNED_INT64: u32 = 1;

const FORMATS: &[(u32, u32, vk::Format)] = &[
    (RGBA, FLOAT, vk::Format::R32G32B32A32_SFLOAT),
    (RGBA, SIGNED_INT8, vk::Format::R8G8B8A8_SINT),
    (R, UNSIGNED_INT64, vk::Format::R64_UINT),
    (R, SIGNED_INT64, vk::Format::R64_SINT),
];

const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

pub(super) fn run(module: &[u8], reflection: &Json, launches: &[Launch]) -> Vec<Results> {
    // SAFETY: the loader is the system's, and stays loaded until the process ends.
    let entry = Box::leak(Box::new(unsafe { ash::Entry::load() }.expect("the Vulkan loader")));
    let device = open(entry);
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(module);
    // SAFETY: the module has been validated.
    let module =
        unsafe { device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None) }.unwrap();
    let run = |launch: &Launch| {
        let kernel = list(&reflection["kernels"]).iter().find(|kernel| kernel["name"] == launch.kernel).unwrap();
        Dispatch { device: &device, descriptors: Vec::new(), images: Vec::new() }.run(module, kernel, launch)
    };
    launches.iter().map(run).collect()
}

fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn number(json: &Json) -> u32 {
    json.as_u64().unwrap().try_into().unwrap()
}

/// The first device, with every feature that it has.
fn open(entry: &ash::Entry) -> ash::Device {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let mut vulkan_11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut vulkan_12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut vulkan_13 = vk::PhysicalDeviceVulkan13Features::default();
    let mut wide_images = vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT::default();
    let features = vk::PhysicalDeviceFeatures2::default().push_next(&mut vulkan_11).push_next(&mut vulkan_12);
    let mut features = features.push_next(&mut vulkan_13).push_next(&mut wide_images);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let extensions = [ash::ext::shader_image_atomic_int64::NAME.as_ptr()];
    // SAFETY: each structure outlives the call that reads it.
    unsafe {
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).unwrap();
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        instance.get_physical_device_features2(physical, &mut features);
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        instance.create_device(physical, &info.push_next(&mut features), None).unwrap()
    }
}

/// Mapped memory that holds an argument, in rows.
#[derive(Default)]
struct Rows(Vec<(*mut u8, usize)>);

impl Rows {
    /// Copies `bytes` into `count` rows that start `pitch` apart.
    unsafe fn fill(start: *mut u8, pitch: usize, count: usize, bytes: &[u8]) -> Rows {
        // SAFETY: the caller has mapped that much.
        let fill = |(index, row): (usize, &[u8])| unsafe {
            start.add(index * pitch).copy_from(row.as_ptr(), row.len());
            (start.add(index * pitch), row.len())
        };
        Rows(bytes.chunks(bytes.len() / count).enumerate().map(fill).collect())
    }

    fn read(&self) -> Vec<u8> {
        // SAFETY: the memory is never unmapped, and the device is idle.
        self.0
            .iter()
            .flat_map(|&(start, length)| unsafe { std::slice::from_raw_parts(start, length) })
            .copied()
            .collect()
    }
}

struct Descriptor {
    binding: u32,
    kind: vk::DescriptorType,
    image: [vk::DescriptorImageInfo; 1],
    buffer: [vk::DescriptorBufferInfo; 1],
}

struct Dispatch<'a> {
    device: &'a ash::Device,
    descriptors: Vec<Descriptor>,
    images: Vec<vk::Image>,
}

impl Dispatch<'_> {
    fn run(mut self, module: vk::ShaderModule, kernel: &Json, launch: &Launch) -> Results {
        let size = |sizes: &[usize], axis: usize| sizes.get(axis).map_or(1, |&size| size as u32);
        let local = [0, 1, 2].map(|axis| size(launch.local_size.as_deref().unwrap_or_default(), axis));
        let mut constants: Vec<(u32, u32)> =
            list(&kernel["workgroup_size_spec_ids"]).iter().map(number).zip(local).collect();
        assert!(!constants.is_empty() || kernel["workgroup_size"] == json!(local));
        let mut block = vec![0; kernel["argument_block"]["size"].as_u64().unwrap_or(0) as usize];
        assert_eq!(list(&kernel["arguments"]).len(), launch.arguments.len());
        let bind = |(described, argument)| self.bind(described, argument, &mut block, &mut constants);
        let contents: Vec<Rows> = list(&kernel["arguments"]).iter().zip(&launch.arguments).map(bind).collect();
        list(&kernel["samplers"]).iter().for_each(|sampler| self.add_sampler(sampler, sampler));
        for asked in list(&kernel["spec_constants"]) {
            let about = asked["argument"].as_u64().map(|index| &launch.arguments[index as usize]);
            let answer = match (asked["meaning"].as_str().unwrap(), about) {
                ("work_dimensions", None) => launch.global_size.len() as u32,
                ("channel_order", Some(Argument::Image(image))) => image.channel_order - R,
                ("channel_data_type", Some(Argument::Image(image))) => image.channel_type - 0x10d0,
                _ => panic!("an unknown question: {asked}"),
            };
            constants.push((number(&asked["spec_id"]), answer));
        }
        if kernel["argument_block"]["kind"] == "uniform_buffer" {
            let buffer = self.buffer(&std::mem::take(&mut block)).0;
            let (binding, kind) = (number(&kernel["argument_block"]["binding"]), vk::DescriptorType::UNIFORM_BUFFER);
            let buffer = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
            self.descriptors.push(Descriptor { binding, kind, image: Default::default(), buffer });
        }
        assert!(block.len() <= 128);
        let groups = [0, 1, 2].map(|axis| size(&launch.global_size, axis) / local[axis]);
        self.submit(module, &launch.kernel, &constants, &block, groups);
        Results(contents.iter().map(Rows::read).collect())
    }

    fn bind(
        &mut self,
        described: &Json,
        argument: &Argument,
        block: &mut [u8],
        constants: &mut Vec<(u32, u32)>,
    ) -> Rows {
        let mut put = |bytes: &[u8]| {
            block[number(&described["offset"]) as usize..][..number(&described["size"]) as usize]
                .copy_from_slice(bytes);
        };
        match (described["kind"].as_str().unwrap(), argument) {
            ("value", Argument::Value(bytes)) => put(bytes),
            ("local", Argument::Local(size)) => constants.push((number(&described["spec_id"]), *size as u32)),
            ("buffer", Argument::Buffer(bytes)) => {
                let (buffer, rows) = self.buffer(bytes);
                // SAFETY: the buffer is bound to memory that has an address.
                put(&unsafe {
                    self.device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer))
                }
                .to_le_bytes());
                return rows;
            }
            ("sampler", Argument::Sampler) => {
                self.add_sampler(described, &json!({"address_mode": "clamp_to_edge", "coordinates": "unnormalized"}));
            }
            ("sampled_image", Argument::Image(image)) => {
                return self.add_image(described, image, vk::DescriptorType::SAMPLED_IMAGE);
            }
            ("storage_image", Argument::Image(image)) => {
                return self.add_image(described, image, vk::DescriptorType::STORAGE_IMAGE);
            }
            _ => panic!("the argument does not fit {described}"),
        }
        Rows::default()
    }

    fn allocate(&self, size: u64) -> (vk::DeviceMemory, *mut u8) {
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        // SAFETY: the memory is new, and of a type that the host can map.
        unsafe {
            let info = vk::MemoryAllocateInfo::default().allocation_size(size).push_next(&mut flags);
            let memory = self.device.allocate_memory(&info, None).unwrap();
            (memory, self.device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()).unwrap().cast())
        }
    }

    fn buffer(&self, bytes: &[u8]) -> (vk::Buffer, Rows) {
        let usage = vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS | vk::BufferUsageFlags::UNIFORM_BUFFER;
        let size = bytes.len().next_multiple_of(4) as u64;
        // SAFETY: the memory is as large as the buffer needs.
        unsafe {
            let buffer =
                self.device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None).unwrap();
            let (memory, start) = self.allocate(self.device.get_buffer_memory_requirements(buffer).size);
            self.device.bind_buffer_memory(buffer, memory, 0).unwrap();
            (buffer, Rows::fill(start, 0, 1, bytes))
        }
    }

    fn add_image(&mut self, described: &Json, content: &Image, kind: vk::DescriptorType) -> Rows {
        let format =
            FORMATS.iter().find(|row| (row.0, row.1) == (content.channel_order, content.channel_type)).unwrap().2;
        let is_storage = kind == vk::DescriptorType::STORAGE_IMAGE;
        let info = vk::ImageCreateInfo {
            image_type: vk::ImageType::TYPE_2D,
            format,
            extent: vk::Extent3D { width: content.size[0] as u32, height: content.size[1] as u32, depth: 1 },
            mip_levels: 1,
            array_layers: 1,
            samples: vk::SampleCountFlags::TYPE_1,
            tiling: vk::ImageTiling::LINEAR,
            usage: if is_storage { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED },
            initial_layout: vk::ImageLayout::PREINITIALIZED,
            ..Default::default()
        };
        // SAFETY: the memory is as large as the image needs, and its rows are where the driver says.
        unsafe {
            let image = self.device.create_image(&info, None).unwrap();
            let (memory, start) = self.allocate(self.device.get_image_memory_requirements(image).size);
            self.device.bind_image_memory(image, memory, 0).unwrap();
            let view = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
            let view =
                self.device.create_image_view(&view.format(format).subresource_range(WHOLE_IMAGE), None).unwrap();
            let bound = [vk::DescriptorImageInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL)];
            self.descriptors.push(Descriptor {
                binding: number(&described["binding"]),
                kind,
                image: bound,
                buffer: Default::default(),
            });
            self.images.push(image);
            let layout = self.device.get_image_subresource_layout(
                image,
                vk::ImageSubresource::default().aspect_mask(WHOLE_IMAGE.aspect_mask),
            );
            Rows::fill(start.add(layout.offset as usize), layout.row_pitch as usize, content.size[1], &content.texels)
        }
    }

    fn add_sampler(&mut self, described: &Json, settings: &Json) {
        let filter = if settings["filter"] == "linear" { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let modes = ["repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border"];
        let mode = vk::SamplerAddressMode::from_raw(
            modes.iter().position(|&mode| settings["address_mode"] == mode).unwrap() as i32,
        );
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .address_mode_u(mode)
            .address_mode_v(mode);
        // SAFETY: the structure is complete.
        let sampler = unsafe {
            self.device.create_sampler(&info.unnormalized_coordinates(settings["coordinates"] == "unnormalized"), None)
        };
        let (binding, image) =
            (number(&described["binding"]), [vk::DescriptorImageInfo::default().sampler(sampler.unwrap())]);
        self.descriptors.push(Descriptor {
            binding,
            kind: vk::DescriptorType::SAMPLER,
            image,
            buffer: Default::default(),
        });
    }

    fn descriptor_set(&self) -> (vk::DescriptorSetLayout, vk::DescriptorSet) {
        let binding = |each: &Descriptor| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(each.binding).descriptor_type(each.kind);
            binding.descriptor_count(1).stage_flags(vk::ShaderStageFlags::COMPUTE)
        };
        let bindings: Vec<_> = self.descriptors.iter().map(binding).collect();
        let sizes: Vec<_> =
            self.descriptors.iter().map(|each| vk::DescriptorPoolSize { ty: each.kind, descriptor_count: 1 }).collect();
        // SAFETY: the pool has room for exactly these descriptors, and each is written with its own type.
        unsafe {
            let layout = [self
                .device
                .create_descriptor_set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings), None)
                .unwrap()];
            let pool = self
                .device
                .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)
                .unwrap();
            let set = self
                .device
                .allocate_descriptor_sets(
                    &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layout),
                )
                .unwrap()[0];
            for each in &self.descriptors {
                let write =
                    vk::WriteDescriptorSet::default().dst_set(set).dst_binding(each.binding).descriptor_type(each.kind);
                self.device.update_descriptor_sets(&[write.image_info(&each.image).buffer_info(&each.buffer)], &[]);
            }
            (layout[0], set)
        }
    }

    fn submit(
        &self,
        module: vk::ShaderModule,
        name: &str,
        constants: &[(u32, u32)],
        pushed: &[u8],
        [x, y, z]: [u32; 3],
    ) {
        let (device, (set_layout, set), name) = (self.device, self.descriptor_set(), CString::new(name).unwrap());
        let entry = |(index, &(constant_id, _)): (u32, &(u32, u32))| vk::SpecializationMapEntry {
            constant_id,
            offset: 4 * index,
            size: 4,
        };
        let entries: Vec<_> = (0..).zip(constants).map(entry).collect();
        let data: Vec<u8> = constants.iter().flat_map(|constant| constant.1.to_le_bytes()).collect();
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let (stage, point) = (vk::ShaderStageFlags::COMPUTE, vk::PipelineBindPoint::COMPUTE);
        let shader = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module)
            .name(&name)
            .specialization_info(&specialization);
        let (set_layouts, ranges) =
            ([set_layout], [vk::PushConstantRange { stage_flags: stage, offset: 0, size: 128 }]);
        let transition = |&image| {
            let barrier = vk::ImageMemoryBarrier::default().image(image).subresource_range(WHOLE_IMAGE);
            barrier.old_layout(vk::ImageLayout::PREINITIALIZED).new_layout(vk::ImageLayout::GENERAL)
        };
        let (transitions, all): (Vec<_>, _) =
            (self.images.iter().map(transition).collect(), vk::PipelineStageFlags::ALL_COMMANDS);
        // SAFETY: the layout is the one that the reflection data gives, and the queue is idle before anything is read.
        unsafe {
            let layout =
                vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&ranges);
            let layout = device.create_pipeline_layout(&layout, None).unwrap();
            let info = [vk::ComputePipelineCreateInfo::default().stage(shader).layout(layout)];
            let pipeline = device.create_compute_pipelines(vk::PipelineCache::null(), &info, None).unwrap()[0];
            let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None).unwrap();
            let buffers = device
                .allocate_command_buffers(
                    &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
                )
                .unwrap();
            let commands = buffers[0];
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default()).unwrap();
            device.cmd_pipeline_barrier(commands, all, all, vk::DependencyFlags::empty(), &[], &[], &transitions);
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
            if !pushed.is_empty() {
                device.cmd_push_constants(commands, layout, stage, 0, pushed);
            }
            device.cmd_dispatch(commands, x, y, z);
            device.end_command_buffer(commands).unwrap();
            let queue = device.get_device_queue(0, 0);
            device
                .queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&buffers)], vk::Fence::null())
                .unwrap();
            device.queue_wait_idle(queue).unwrap();
        }
    }
}
