//! Puts a launch's arguments where the reflection data says: in the argument block, in descriptors and in
//! specialisation constants.

use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk::{self, DescriptorType};

use super::failure;
use super::gpu::{Gpu, Objects};
use super::memory::Resource;
use super::pipeline::Constants;
use crate::run::reflection::{ArgumentBlock, Passing, Shader};
use crate::run::{Addressing, Argument, Image, Kernel, Launch, ParameterKind, Sampler};
use crate::{Error, Result};

/// Vulkan's names for what a read outside an image gives.
const ADDRESS_MODES: &[(Addressing, vk::SamplerAddressMode)] = &[
    (Addressing::ClampToEdge, vk::SamplerAddressMode::CLAMP_TO_EDGE),
    (Addressing::Clamp, vk::SamplerAddressMode::CLAMP_TO_BORDER),
    (Addressing::Repeat, vk::SamplerAddressMode::REPEAT),
    (Addressing::MirroredRepeat, vk::SamplerAddressMode::MIRRORED_REPEAT),
];

pub(super) struct Descriptor {
    pub(super) binding: u32,
    pub(super) kind: DescriptorType,
    target: Described,
}

enum Described {
    Image([vk::DescriptorImageInfo; 1]),
    Buffer([vk::DescriptorBufferInfo; 1]),
    Texels([vk::BufferView; 1]),
}

impl Descriptor {
    pub(super) fn write(&self, set: vk::DescriptorSet) -> vk::WriteDescriptorSet<'_> {
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(self.binding).descriptor_type(self.kind);
        match &self.target {
            Described::Image(info) => write.image_info(info),
            Described::Buffer(info) => write.buffer_info(info),
            Described::Texels(view) => write.texel_buffer_view(view),
        }
    }
}

pub(super) struct Arguments {
    /// The argument block, if it is pushed.
    pub(super) block: Vec<u8>,
    pub(super) descriptors: Vec<Descriptor>,
    pub(super) constants: Constants,
    /// Each with the argument whose content it holds, if there is one.
    pub(super) resources: Vec<(Option<usize>, Resource)>,
    /// The device address of each argument so far, or 0.
    addresses: Vec<u64>,
    pub(super) objects: Objects,
}

impl Arguments {
    pub(super) fn new(gpu: &Arc<Gpu>, shader: &Shader, kernel: &Kernel, launch: &Launch) -> Result<Arguments> {
        let block = vec![0; block_size(gpu, shader)?];
        let (descriptors, constants, resources, addresses) = Default::default();
        let mut all = Arguments { block, descriptors, constants, resources, addresses, objects: Objects::new(gpu) };
        if shader.arguments.len() != launch.arguments.len() {
            return Err(mismatch());
        }
        for (index, (parameter, kind)) in kernel.slots().into_iter().enumerate() {
            let action = format!("take the argument for {}", kernel.describe_parameter(parameter));
            all.add(shader.arguments[index].passing, &kind, &launch.arguments[index], &action)?;
        }
        for sampler in &shader.samplers {
            all.add_sampler(sampler.binding, sampler.sampler()?).map_err(failure("make a sampler"))?;
        }
        all.constants = shader.specialization(launch)?;
        Ok(all)
    }

    fn add(&mut self, passing: Passing, kind: &ParameterKind, argument: &Argument, action: &str) -> Result<()> {
        let (index, mut address) = (self.addresses.len(), 0);
        match (passing, argument) {
            (Passing::Value { offset, size }, Argument::Value(bytes)) if size == bytes.len() => {
                self.put(offset, bytes)?
            }
            (Passing::Buffer { .. }, Argument::Buffer(bytes)) if bytes.is_empty() => {}
            (Passing::Buffer { offset }, Argument::Buffer(bytes)) => {
                address = self.add_buffer(Some(index), bytes).map_err(failure(action))?;
                self.put(offset, &address.to_le_bytes())?;
            }
            (Passing::Buffer { offset }, Argument::SameBuffer(other)) => {
                self.put(offset, &self.addresses[*other].to_le_bytes())?
            }
            (Passing::Local { .. }, Argument::Local(_)) => {}
            (Passing::Sampler { binding }, Argument::Sampler(sampler)) => {
                self.add_sampler(binding, *sampler).map_err(failure(action))?;
            }
            (_, Argument::Image(image)) => {
                let (binding, descriptor) = image_descriptor(passing).ok_or_else(mismatch)?;
                self.add_image(binding, descriptor, kind, image).map_err(failure(action))?;
            }
            _ => return Err(mismatch()),
        }
        self.addresses.push(address);
        Ok(())
    }

    /// Writes into the argument block.
    pub(super) fn put(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let field = self.block.get_mut(offset..).and_then(|rest| rest.get_mut(..bytes.len()));
        field.ok_or_else(mismatch)?.copy_from_slice(bytes);
        Ok(())
    }

    /// Adds a buffer that starts each run with `content`, and gives its address.
    pub(super) fn add_buffer(&mut self, argument: Option<usize>, content: &[u8]) -> VkResult<u64> {
        let (resource, address) = Resource::addressed(&mut self.objects, content.len())?;
        self.hold(argument, resource, content);
        Ok(address)
    }

    fn hold(&mut self, argument: Option<usize>, mut resource: Resource, content: &[u8]) {
        resource.bytes().copy_from_slice(content);
        self.resources.push((argument, resource));
    }

    fn add_image(
        &mut self,
        binding: u32,
        kind: DescriptorType,
        parameter: &ParameterKind,
        image: &Image,
    ) -> VkResult<()> {
        let is_storage = [DescriptorType::STORAGE_IMAGE, DescriptorType::STORAGE_TEXEL_BUFFER].contains(&kind);
        let (resource, target) = match parameter {
            ParameterKind::Image(shape) if !shape.is_buffer => {
                let (resource, view) = Resource::image(&mut self.objects, *shape, image, is_storage)?;
                let info = vk::DescriptorImageInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL);
                (resource, Described::Image([info]))
            }
            _ => {
                let (resource, view) = Resource::texel_buffer(&mut self.objects, image, is_storage)?;
                (resource, Described::Texels([view]))
            }
        };
        self.hold(Some(self.addresses.len()), resource, &image.texels);
        self.descriptors.push(Descriptor { binding, kind, target });
        Ok(())
    }

    fn add_sampler(&mut self, binding: u32, settings: Sampler) -> VkResult<()> {
        let filter = if settings.is_linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let mode = ADDRESS_MODES.iter().find(|row| row.0 == settings.addressing).unwrap_or(&ADDRESS_MODES[0]).1;
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .address_mode_u(mode)
            .address_mode_v(mode)
            .address_mode_w(mode)
            .unnormalized_coordinates(!settings.is_normalized);
        // SAFETY: the structure is complete.
        let sampler = unsafe {
            let sampler = self.objects.gpu.device.create_sampler(&info, None)?;
            self.objects.keep(sampler, ash::Device::destroy_sampler)
        };
        let target = Described::Image([vk::DescriptorImageInfo::default().sampler(sampler)]);
        self.descriptors.push(Descriptor { binding, kind: DescriptorType::SAMPLER, target });
        Ok(())
    }

    /// Moves the finished argument block into a uniform buffer, if that is where the shader reads it.
    pub(super) fn close_block(&mut self, shader: &Shader) -> VkResult<()> {
        let Some(ArgumentBlock::UniformBuffer { binding, .. }) = shader.argument_block else { return Ok(()) };
        let block = std::mem::take(&mut self.block);
        let (resource, buffer) =
            Resource::buffer(&mut self.objects, block.len(), vk::BufferUsageFlags::UNIFORM_BUFFER)?;
        self.hold(None, resource, &block);
        let target = Described::Buffer([vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }]);
        self.descriptors.push(Descriptor { binding, kind: DescriptorType::UNIFORM_BUFFER, target });
        Ok(())
    }
}

pub(super) fn mismatch() -> Error {
    Error::invalid("the reflection data does not fit the kernel")
}

fn block_size(gpu: &Gpu, shader: &Shader) -> Result<usize> {
    let (size, limit, name) = match shader.argument_block {
        None => return Ok(0),
        Some(ArgumentBlock::PushConstants { size }) => {
            (size, gpu.limits().max_push_constants_size, "maxPushConstantsSize")
        }
        Some(ArgumentBlock::UniformBuffer { size, .. }) => {
            (size, gpu.limits().max_uniform_buffer_range, "maxUniformBufferRange")
        }
    };
    if size > limit as usize {
        return Err(Error::limit(format!("the arguments take {size} bytes, and the device's `{name}` is {limit}")));
    }
    if size == 0 || !size.is_multiple_of(4) { Err(mismatch()) } else { Ok(size) }
}

fn image_descriptor(passing: Passing) -> Option<(u32, DescriptorType)> {
    match passing {
        Passing::SampledImage(image) => Some((image.binding, DescriptorType::SAMPLED_IMAGE)),
        Passing::StorageImage(image) => Some((image.binding, DescriptorType::STORAGE_IMAGE)),
        Passing::UniformTexelBuffer { binding } => Some((binding, DescriptorType::UNIFORM_TEXEL_BUFFER)),
        Passing::StorageTexelBuffer { binding } => Some((binding, DescriptorType::STORAGE_TEXEL_BUFFER)),
        _ => None,
    }
}
